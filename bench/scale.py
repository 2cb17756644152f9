#!/usr/bin/python3
"""Counts what a rank pays as its job grows: in real jobs over tcp, and in simulated ones.

It prints the tables of docs/scaling.md. Only the grant rate depends on the machine.
"""

import argparse
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

PHASES = {"start": "Start-up", "window": "Make and free a window", "fence": "Fence",
          "halo": "Halo exchange", "lock": "Contended lock epoch"}
FIELDS = ("rounds", "messages", "bytes", "connections")
WINDOWS = 100
LOCK_EPOCHS = 4000  # Of all ranks together.
RANKS_PER_NODE = 128


@dataclass
class Costs:
    """What one job has printed, by phase and field."""
    ranks: int
    windows: int
    lock_epochs: int
    highest: dict[tuple[str, str], int]
    total: dict[tuple[str, str], int]

    def heap_per_window(self) -> float:
        return self.highest["kept", "heap"] / self.windows

    def per_lock_epoch(self, field: str) -> float:
        """Of the origin and the target together."""
        return self.total["lock", field] / self.lock_epochs

    def grant_rate(self) -> float:
        return self.lock_epochs / self.highest["lock", "microseconds"] * 1e6

    def row(self, phase: str) -> list[str]:
        cells = [f"{self.highest[phase, field]:,}" for field in FIELDS]
        if phase == "lock":
            cells[1:3] = [f"{self.per_lock_epoch(field):.1f}" for field in FIELDS[1:3]]
        return [PHASES[phase], f"{self.ranks:,}", *cells]


def run(build: Path, ranks: int, *, nodes: int = 1, windows: int = WINDOWS,
        lock_epochs: int = 0) -> Costs:
    """A real job over tcp, or with several nodes a simulated one of which `ranks` are real."""
    each = -(-lock_epochs // (ranks - 1))
    variables = {"PLUMB_TRANSPORTS": "tcp,self" if nodes == 1 else "shm,tcp,self",
                 "PLUMB_TIMEOUT": "200s"}
    command = [build / "bin/plumbrun", "-n", ranks, build / "bench/scale_job", nodes, windows, each]
    output = subprocess.run([str(word) for word in command], env=os.environ | variables, text=True,
                            stdout=subprocess.PIPE, check=True, timeout=600).stdout
    costs = Costs(ranks * nodes, windows, each * (ranks - 1), {}, {})
    for phase, field, highest, total in map(str.split, output.splitlines()):
        costs.highest[phase, field] = int(highest)
        costs.total[phase, field] = int(total)
    return costs


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    for row in (heads, ["---"] * len(heads), *rows):
        print("|", " | ".join(row), "|")
    print()


def print_calls(jobs: list[Costs]) -> None:
    print_table(["Call", "Ranks", *map(str.capitalize, FIELDS)],
                [job.row(phase) for phase in PHASES for job in jobs
                 if (phase, "rounds") in job.highest])


def report_real_jobs(build: Path) -> None:
    jobs = [run(build, ranks, lock_epochs=LOCK_EPOCHS) for ranks in (8, 48, 256)]
    print_calls(jobs)
    print_table(["Ranks", "Heap per window, bytes"],
                [[str(job.ranks), f"{job.heap_per_window():,.0f}"] for job in jobs])
    contended = [run(build, ranks, windows=1, lock_epochs=5 * LOCK_EPOCHS) for ranks in (16, 128)]
    print_table(["Ranks", "Messages per epoch", "Grants per second"],
                [[str(job.ranks), f"{job.per_lock_epoch('messages'):.1f}",
                  f"{job.grant_rate():,.0f}"] for job in contended])


def report_simulated_jobs(build: Path) -> None:
    jobs = [run(build, RANKS_PER_NODE, nodes=nodes) for nodes in (8, 782)]
    print_calls(jobs)
    print_table(["Ranks", "Heap per window, bytes", "Memory of the node, MB",
                 "Read from the launcher by a leader, kB", "By the mean rank, kB"],
                [[f"{job.ranks:,}", f"{job.heap_per_window():,.0f}",
                  f"{job.total['kept', 'memory'] / 1e6:,.0f}",
                  f"{job.highest['launcher', 'bytes'] / 1e3:,.0f}",
                  f"{job.total['launcher', 'bytes'] / RANKS_PER_NODE / 1e3:,.0f}"] for job in jobs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--only", choices=("real", "simulated"))
    options = parser.parse_args()
    if options.only != "simulated":
        report_real_jobs(options.build)
    if options.only != "real":
        report_simulated_jobs(options.build)


if __name__ == "__main__":
    main()
