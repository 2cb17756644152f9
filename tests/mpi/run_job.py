"""Runs an MPI job and checks from its statistics lines that plumb carried the operations."""

import argparse
import collections
import operator
import re
import subprocess
import sys

# Not anchored: a launcher may put another rank's unfinished line in front.
STATISTICS = re.compile(r"plumb stats: rank=(\d+)((?: \w+=\d+)+)")
RELATIONS = {"=": operator.eq, ">": operator.gt}


def condition(text):
    match = re.fullmatch(r"(\w+)([=>])(\d+)", text)
    if not match:
        raise ValueError(text)
    return match[1], match[2], int(match[3])


def run(command, seconds):
    """Returns the job's output and its exit status, which is None if it had to be ended."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace") as job:
        try:
            output, _ = job.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            job.terminate()
            return job.communicate()[0], None
    return output, job.returncode


def statistics_faults(output, ranks, conditions):
    lines = STATISTICS.findall(output)
    reported = sorted(int(rank) for rank, _ in lines)
    if reported != list(range(ranks)):
        return [f"expected one statistics line from each of {ranks} ranks, but got {reported}"]
    totals = collections.Counter()
    for _, fields in lines:
        totals.update({name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", fields)})
    return [f"expected {name}{relation}{bound} over all ranks, but got {totals.get(name)}"
            for name, relation, bound in conditions
            if name not in totals or not RELATIONS[relation](totals[name], bound)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, required=True)
    parser.add_argument("--timeout", type=float, required=True, help="in seconds")
    parser.add_argument("--count", type=condition, action="append", default=[],
                        help="a condition on a field's sum over all ranks: tcp>0, shm=0")
    parser.add_argument("--prints", action="append", default=[],
                        help="a regular expression that the output must match")
    parser.add_argument("--fails", action="store_true", help="the job must end with an error")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()

    output, status = run(arguments.command, arguments.timeout)
    print(output, end="")
    faults = []
    if status is None:
        faults.append(f"the job did not end within {arguments.timeout} s")
    elif (status != 0) != arguments.fails:
        faults.append(f"the job ended with status {status}")
    elif not arguments.fails:
        faults += statistics_faults(output, arguments.ranks, arguments.count)
    faults += [f"the output does not match {pattern}"
               for pattern in arguments.prints if not re.search(pattern, output)]
    for fault in faults:
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
