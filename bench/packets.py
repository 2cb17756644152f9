#!/usr/bin/python3
"""Counts the packets that an operation and its flush take on the guest's software RDMA card.

plumb over libfabric and over UCX stands beside Open MPI's osc ucx. The exit status is 1 if plumb
misses a target.

example:
  tests/rdma/guest bench/packets.py
"""

import argparse
import re
import sys
from pathlib import Path

from contenders import Mpi, SetupError, hosts_of
from jobs import ROOT, Runner
from tables import aligned_table

COUNTER = Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts")
FLAVORS = ["created", "dynamic"]

# rma-bench's name for a case: the title and the target.
CASES = {
    "put": ("put 8 B", 2),
    "get": ("get 8 B", 2),
    "put:65536": ("put 64 KiB", 17),
    "fetch-add": ("fetch-and-add", 4),
    "lock": ("exclusive lock, put 8 B, unlock", 8),
}

# Only the card joins the ranks' windows. The host's own messages go through shared memory.
ON_THE_CARD = {"UCX_NET_DEVICES": "rxe0:1", "UCX_TLS": "rc,self", "FI_PROVIDER": "verbs"}
PEER = {"OMPI_MCA_osc": "ucx", "OMPI_MCA_opal_common_ucx_tls": "any",
        "OMPI_MCA_opal_common_ucx_devices": "any"}
TITLES = {"ofi": "plumb, `ofi`", "ucx": "plumb, `ucx`", "peer": "Open MPI, `osc ucx`"}

Counts = dict[str, float]  # By case. One that failed is absent.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release", metavar="DIR",
                        help="a build of plumb (default: build/release)")
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES),
                        help="the contenders (default: all)")
    return parser.parse_args()


def count(runner: Runner, build: Path, mpi: Mpi, contender: str, flavor: str) -> Counts:
    command: list[str | Path] = [*mpi.launcher(2, bound=False), ROOT / "tests/rdma/own_node"]
    settings = PEER
    if contender != "peer":
        command.append(build / "bin" / "plumb-mpi")
        settings = {"PLUMB_TRANSPORTS": f"{contender},self"}
    command += [build / "bench" / "rma_bench_openmpi", "--packets", COUNTER, flavor, "3", *CASES]
    outcome = runner.run(list(map(str, command)), {**ON_THE_CARD, **settings}, timeout=240)

    figures = re.findall(r"^figure (\S+) (\S+)$", outcome.output, re.MULTILINE)
    # Fewer than one packet means that something else carried the data.
    counts = {case: float(figure) for case, figure in figures if float(figure) >= 1}
    carriers = set(re.findall(r" (shm|cma|tcp|ofi|ucx)=[1-9]", outcome.output))
    if outcome.failure or carriers != {contender} - {"peer"}:
        counts = {}
    if len(counts) < len(CASES):
        print(f"{contender} failed on a {flavor} window:\n{outcome.output}", file=sys.stderr)
    return counts


def misses(contender: str, figure: float | None, target: int) -> bool:
    """Packets are whole: a fraction is what several operations share, such as a credit."""
    return contender != "peer" and (figure is None or figure >= target + 0.5)


def cell(contender: str, figure: float | None, target: int) -> str:
    text = "failed" if figure is None else f"{round(figure, 1):g}"
    return f"**{text}**" if misses(contender, figure, target) else text


def report(build: Path, contenders: list[str]) -> bool:
    """Returns whether plumb met every target."""
    if not COUNTER.exists():
        raise SetupError("there is no card rxe0; run this under tests/rdma/guest")
    mpi = next((host for host in hosts_of(build) if host.family == "openmpi"), None)
    if mpi is None:
        raise SetupError(f"{build} has no adapter for Open MPI")
    runner = Runner(build, 0, build / "bench" / "packets.log")
    rows = [["Case", "Window", *(TITLES[contender] for contender in contenders), "Target"]]
    met = True
    for flavor in FLAVORS:
        counts = {each: count(runner, build, mpi, each, flavor) for each in contenders}
        for case, (title, target) in CASES.items():
            figures = [(each, counts[each].get(case), target) for each in contenders]
            rows.append([title, flavor, *(cell(*figure) for figure in figures), str(target)])
            met &= not any(misses(*figure) for figure in figures)
    print(aligned_table(rows))
    return met


def main() -> int:
    arguments = parse_arguments()
    try:
        return 0 if report(arguments.build.resolve(), arguments.only) else 1
    except SetupError as error:
        print(f"packets.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
