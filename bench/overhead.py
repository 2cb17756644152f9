#!/usr/bin/python3
"""Measures what a program without one-sided calls pays for running under the adapter.

The host alone, the preloaded adapter and plumb-mpi take turns. Each figure is a median over the
rounds. The host alone has two turns, and their difference shows the noise.

example:
  bench/overhead.py --build build/release --mpi /opt/openmpi-5
"""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from contenders import Mpi, SetupError, hosts_of, identify
from jobs import ROOT, Runner
from tables import aligned_table, machine

ALONE, AGAIN, PRELOADED, WRAPPED = WAYS = ["Host alone", "Again", "Preloaded", "plumb-mpi"]

# The name in the program's output: the title, the unit, and that unit in seconds or bytes.
ROWS = {
    "start-up": ("Start and end 2 ranks", "ms", 1e-3),
    "round-trip": ("Ping-pong of 8 B with MPI_Wait", "ns", 1e-9),
    "private": ("Private memory of a rank", "KiB", 1024),
    "resident": ("Resident memory, with shared code", "KiB", 1024),
    "threads": ("Threads of a rank", "", 1),
}

Samples = dict[tuple[str, str], list[float]]  # By row and way.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build" / "release", metavar="DIR",
        help="a build of plumb (default: build/release)")
    add("--mpi", type=Path, action="append", default=[], metavar="PREFIX",
        help="one more Open MPI or MPICH, besides the build's hosts")
    add("--rounds", type=int, default=21, help="turns for each way (default: 21)")
    add("--seconds", type=float, default=0.05, help="of ping-pong in each turn (default: 0.05)")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 0 < arguments.seconds <= 60:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 60")
    return arguments


def measure(runner: Runner, build: Path, mpi: Mpi, rounds: int, seconds: float) -> Samples:
    program = runner.compile(mpi, "no-rma", [ROOT / "bench" / "no_rma.c"], [])
    adapter = next(build.glob(f"lib*/**/libplumb_mpi_{mpi.family}.so"), None)
    if adapter is None:
        raise SetupError(f"{build} has no adapter for {mpi.name}; build it first")
    samples: Samples = defaultdict(list)
    for turn in range(rounds * len(WAYS)):
        # Each round starts with another way, so that none always follows the same one.
        way = WAYS[(turn + turn // len(WAYS)) % len(WAYS)]
        wrapper = [str(build / "bin" / "plumb-mpi")] if way == WRAPPED else []
        command = [*mpi.launcher(2, bound=True), *wrapper, str(program)]
        # As a module file has it: the launcher gets the adapter too.
        settings = {"PLUMB_STATS": "0", "LD_PRELOAD": str(adapter) if way == PRELOADED else ""}
        empty = runner.run(command, settings, timeout=30)
        played = runner.run([*command, str(seconds)], settings, timeout=30 + seconds)
        figures = dict(re.findall(r"^figure (\S+) (\S+)$", played.output, re.MULTILINE))
        adapted = "1" if way in (PRELOADED, WRAPPED) else "0"
        if empty.failure or played.failure or figures.pop("adapter", "") != adapted:
            raise SetupError(f"{mpi.name}, {way}: a job failed, or did not load what it should:\n"
                             f"{empty.output}{played.output}")
        for row, figure in {"start-up": empty.seconds, **figures}.items():
            samples[row, way].append(float(figure))
    return samples


def table_of(samples: Samples) -> str:
    lines = [["Figure", *WAYS]]
    for row, (title, unit, scale) in ROWS.items():
        alone, *others = (median(samples[row, way]) for way in WAYS)
        lines.append([title, f"{alone / scale:.{1 if unit == 'ms' else 0}f} {unit}".strip(),
                      *(f"{other / alone - 1:+.1%}" for other in others)])
    return aligned_table(lines)


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    try:
        hosts = hosts_of(build) + [identify(prefix.resolve() / "bin" / "mpicc",
                                            prefix.resolve() / "bin" / "mpiexec")
                                   for prefix in arguments.mpi]
        runner = Runner(build, arguments.seconds, build / "bench" / "overhead.log")
        print(f"Measured on {machine()}.")
        for mpi in hosts:
            samples = measure(runner, build, mpi, arguments.rounds, arguments.seconds)
            print(f"\n### {mpi.name}\n\n{table_of(samples)}", flush=True)
    except SetupError as error:
        print(f"overhead.py: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
