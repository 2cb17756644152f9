#!/usr/bin/python3
"""Runs the jobs of jobs.py, one at a time. It belongs in the guest:

  tests/rdma/guest tests/rdma/run.py
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "mpi"))

import run_job  # noqa: E402
from jobs import Jobs  # noqa: E402

COUNTER = Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts")
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
RANDOMIZATION = Path("/proc/sys/kernel/randomize_va_space")


def faults_of(job, output, status, packets):
    if status is None:
        return [f"the job did not end within {job.seconds} s"]
    if status != 0:
        return [f"the job ended with status {status}"]
    faults = [f"the output does not match {pattern}"
              for pattern in job.prints if not re.search(pattern, output)]
    if job.counts:
        conditions = map(run_job.condition, job.counts.split())
        faults += run_job.statistics_faults(output, job.ranks, conditions)
    if packets < job.packets:
        faults.append(f"expected {job.packets} packets at least, but the card sent {packets}")
    return faults


def passes(job, verbose):
    YAMA.write_text(str(job.ptrace_scope))
    RANDOMIZATION.write_text("2" if job.random_addresses else "0")
    command = ["env", "PLUMB_STATS=1", *job.settings, *map(str, job.command)]
    started, before = time.monotonic(), int(COUNTER.read_text())
    output, status = run_job.run(command, job.seconds)
    packets = int(COUNTER.read_text()) - before
    faults = faults_of(job, output, status, packets)
    if faults or verbose or job.shown:
        print(f"$ {' '.join(command)}\n{output}" if faults or verbose else output, end="")
    cases = sum(map(int, re.findall(r"\[  PASSED  \] (\d+) test", output)))
    print(f"{job.name:28} {time.monotonic() - started:4.0f} s {packets:9} packets "
          f"{f'{cases} cases' if cases else '':>10}  "
          f"{'FAILED: ' + '; '.join(faults) if faults else 'passed'}", flush=True)
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=HERE.parent.parent / "build" / "release", metavar="DIR",
        help="a build of plumb with its tests (default: build/release)")
    add("--whole", action="store_true", help="the whole native and MPI suites instead")
    add("--verbose", action="store_true", help="also print the output of jobs that pass")
    add("pattern", nargs="?", default="", help="only the jobs whose name has this expression")
    arguments = parser.parse_args()
    if not COUNTER.exists() or not os.path.ismount("/run/exchange"):
        parser.error("this changes the kernel's settings, and runs only under tests/rdma/guest")

    jobs = Jobs(arguments.build.resolve())
    chosen = [job for job in (jobs.whole() if arguments.whole else jobs.stage())
              if re.search(arguments.pattern, job.name)]
    if not chosen:
        parser.error(f"no job's name has {arguments.pattern}")
    failed = [job.name for job in chosen if not passes(job, arguments.verbose)]
    print(f"{len(chosen) - len(failed)} of {len(chosen)} jobs passed", *failed, sep="\n  failed: ")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
