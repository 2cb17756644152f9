"""Runs the cases on a host alone or under plumb, and compares their ends with outcomes.txt."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import outcomes
from outcomes import FLAVORS, Case

DOCS = Path(__file__).resolve().parents[3] / "docs" / "mpi.md"
RESULT = re.compile(r"case (\S+) (\S+)")


class Program:
    """The cases, as built for one host."""

    def __init__(self, launcher: str, path: str):
        self.launcher = launcher
        self.path = path
        version, *self.names = subprocess.check_output([path], text=True).splitlines()
        known = re.match(r"(Open MPI|MPICH)\D*([45])\.", version)
        if not known:
            sys.exit(f"outcomes.txt has no column for {version}")
        self.adapter = known[1]
        self.host = f"{known[1]} {known[2]}"

    def run(self, trials: list[str], seconds: int, wrapper: str | None = None) -> str:
        """Each rank ends itself if one trial takes longer than `seconds`."""
        command = [self.launcher, "-n", "2", *([wrapper] if wrapper else []), self.path,
                   str(seconds), *trials]
        job = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
        return job.stdout + f"status {job.returncode}\n"


def differences(expected: dict[str, str], output: str) -> list[str]:
    print(output, end="")
    found = dict(RESULT.findall(output))
    faults = [f"{trial}: expected {outcome}, but got {found[trial]}"
              for trial, outcome in expected.items() if found.get(trial, outcome) != outcome]
    return faults + [f"{trial} did not end" for trial in expected if trial not in found][:1]


def check_alone(program: Program, cases: list[Case]) -> list[str]:
    """The host runs what plumb carries out, and refuses what plumb refuses, where it is said to."""
    ends = [(case, f"{flavor}:{case.name}", case.on(program.host, flavor))
            for case in cases for flavor in FLAVORS]
    runs = {trial: end for case, trial, end in ends
            if end == "ok" and case.is_carried_out(program.adapter)}
    refusals = {trial: end for case, trial, end in ends
                if end.isupper() and not case.is_carried_out("Open MPI")}
    return [fault for expected in (runs, refusals)
            for fault in differences(expected, program.run(list(expected), 60))]


def check_plumb(program: Program, cases: list[Case], plumb_mpi: str) -> list[str]:
    """One job for each kind of end, since the count of tolerated calls is a job's."""
    jobs: dict[str, dict[str, str]] = {"ok": {}, "counted": {}, "refused": {}}
    for case in cases:
        end = case.plumb[program.adapter]
        jobs[end if end in jobs else "refused"].update(
            {f"{flavor}:{case.name}": end.replace("counted", "ok") for flavor in FLAVORS})
    faults = []
    for kind, expected in jobs.items():
        output = program.run(list(expected), 60, plumb_mpi)
        faults += differences(expected, output)
        counts = [int(count) for count in re.findall(r"plumb stats: .* tolerated=(\d+)", output)]
        if len(counts) != 2 or not output.endswith("status 0\n"):
            faults.append(f"the job of the {kind} cases did not end well")
        elif kind == "ok" and any(counts) or kind == "counted" and min(counts) < len(expected):
            faults.append(f"the {len(expected)} {kind} trials counted {counts} tolerated calls")
    return faults


def check_tables(cases: list[Case]) -> list[str]:
    tables = [outcomes.table(cases, carried_out) for carried_out in (True, False)]
    return [f"{DOCS} lacks this table:\n{table}" for table in tables
            if f"\n\n{table}\n" not in DOCS.read_text()]


def survey(program: Program, cases: list[Case]) -> None:
    """Rewrites the host's column. A trial may crash or hang, so jobs start as often as needed."""
    trials = [f"{flavor}:{case.name}" for flavor in FLAVORS for case in cases]
    os.environ["TOLERANCE_STOP_AT_FAULT"] = "1"
    found: dict[str, str] = {}
    while left := trials[len(found):]:
        output = program.run(left, 3)
        # An earlier trial of the job may be to blame, so only the first one is.
        found.update(RESULT.findall(output) or [(left[0], "fails")])
    for case in cases:
        ends = [found[f"{flavor}:{case.name}"] for flavor in FLAVORS]
        case.alone[program.host] = "/".join(ends) if len(set(ends)) > 1 else ends[0]
    outcomes.write(cases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mpiexec")
    parser.add_argument("program", help="the cases, built for that host")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--under", metavar="PLUMB_MPI", help="run under plumb, with PLUMB_STATS=1")
    mode.add_argument("--survey", action="store_true", help="record what the host does alone")
    arguments = parser.parse_args()

    program = Program(arguments.mpiexec, arguments.program)
    cases = outcomes.read()
    faults = [f"{name} is not both in the program and in outcomes.txt"
              for name in set(program.names) ^ {case.name for case in cases}]
    if arguments.survey:
        survey(program, cases)
    elif arguments.under:
        faults += check_plumb(program, cases, arguments.under)
    else:
        faults += check_alone(program, cases) + check_tables(cases)
    for fault in faults:
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
