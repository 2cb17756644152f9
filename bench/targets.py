"""What plumb aims at: each target, the probes behind it, and its verdict."""

import enum
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from contenders import FABRICS, Contender
from jobs import Probe, Results

KIB = 1024
MIB = 1024 * KIB

# The same code varies by about this much from run to run, so parity is met up to here.
NOISE = 1.15

# Name, title, case, and the targets for allocated windows, created windows and TCP.
OPERATIONS: list[tuple[str, str, str, tuple[float | None, ...]]] = [
    ("put", "put 8 B", "put:8", (0.4, 1, 1)),
    ("get", "get 8 B", "get:8", (0.4, 1, 1)),
    ("burst", "64 puts of 8 B, one flush", "burst", (0.35, 0.5, 1)),
    ("fetch-add", "fetch-and-add, int64", "fetch-add", (0.5, 1, 1)),
    ("cas", "compare-and-swap, int64", "cas", (0.5, 1, 1)),
    ("put-1m", "put 1 MiB", f"put:{MIB}", (1, 1, 1)),
    ("get-1m", "get 1 MiB", f"get:{MIB}", (1, 1, 1)),
    ("odd-1m", "put 1 MiB, origin at +1, target at +3", f"put:{MIB}:1:3", (1, 1, 1)),
    ("odd-64k", "put 64 KiB, origin at +1, target at +3", f"put:{64 * KIB}:1:3", (1, 1, 1)),
    ("strided", "put 1024 doubles to every second cell", "strided", (1, 1, 1)),
    ("sum", "accumulate (sum) 8192 doubles", "sum", (1, 1, 1)),
    ("patch", "accumulate (sum) a 64 x 64 patch of rows of 512", "patch", (1, 1, 1)),
    ("replace", "accumulate (replace) 4096 B", "replace", (1, 1, 1)),
    ("lock", "exclusive lock, put 8 B, unlock", "lock", (0.7, 1, 1)),
    ("deferred-lock", "deferred exclusive lock, put 8 B, unlock",
     "deferred-lock", (None, None, 1)),
    ("fence", "put 8 B, fence", "fence", (1, 1, 1)),
    ("pscw", "post/start, put 8 B, complete/wait", "pscw", (1, 1, 1)),
    ("idle-flush", "flush_local_all with nothing pending", "idle-flush", (0.8, None, None)),
    ("allocate", "allocate and free 64 KiB", "allocate", (1, None, None)),
    ("busy", "fetch-and-add while the target computes", "busy", (None, 0.01, 0.01)),
    ("counter", "fetch-and-add by both ranks on one counter", "counter", (1, 1, 1)),
]
MAIN_COLUMNS = ("allocated", "created", "tcp")
COPY_OFFSETS = (0, 1, 3, 8, 31, 32, 2049)


class Against(enum.Enum):
    """Whose figure for the reference probe plumb's figure is set against."""

    PEERS = enum.auto()  # The fastest.
    HOST = enum.auto()  # plumb's host, alone.
    ITSELF = enum.auto()


@dataclass(frozen=True)
class Target:
    row: str
    title: str
    probes: Sequence[Probe]
    goal: float
    reference: Probe | None = None  # Without one, the goal bounds the figure itself.
    against: Against = Against.PEERS
    combine: Callable[[list[float]], float] = max  # The probes' figures into one.
    excess: bool = False  # The goal bounds the difference from the reference, not the ratio.
    unit: str = "s"
    slack: float = 1

    @property
    def column(self) -> str:
        return self.probes[0].column

    @property
    def is_ratio(self) -> bool:
        return self.reference is not None and not self.excess

    def rivals(self, own: Contender, contenders: list[Contender]) -> list[Contender]:
        if self.reference is None:
            return []
        if self.against is Against.ITSELF:
            return [own]
        if self.against is Against.HOST:
            return [host for host in contenders if host == Contender(own.mpi)]
        return [peer for peer in contenders
                if not peer.plumb and peer.settings(self.reference.column) is not None]

    def needs(self, contenders: list[Contender]) -> Iterator[tuple[Contender, Probe]]:
        for own in (contender for contender in contenders if contender.plumb):
            yield from ((own, probe) for probe in self.probes)
            if self.reference is not None:
                yield from ((rival, self.reference) for rival in self.rivals(own, contenders))


@dataclass(frozen=True)
class Verdict:
    target: Target
    own: Contender
    word: str  # "met", "MISSED", "no peer", or how plumb failed.
    figure: float | None = None
    rival: Contender | None = None
    rival_figure: float | None = None
    score: float | None = None  # What the goal bounds.


def judge(target: Target, own: Contender, contenders: list[Contender], results: Results) -> Verdict:
    for probe in target.probes:
        if (own, probe) in results.failures:
            return Verdict(target, own, f"FAILED: {results.failures[own, probe]}")
    score = figure = target.combine([results.figures[own, probe] for probe in target.probes])
    rival = rival_figure = None
    if target.reference is not None:
        finishers = {peer: results.figures[peer, target.reference]
                     for peer in target.rivals(own, contenders)
                     if (peer, target.reference) in results.figures}
        if not finishers:
            return Verdict(target, own, "no peer", figure)
        rival, rival_figure = min(finishers.items(), key=lambda finisher: finisher[1])
        score = figure - rival_figure if target.excess else figure / rival_figure
    word = "met" if score <= target.goal * target.slack else "MISSED"
    return Verdict(target, own, word, figure, rival, rival_figure, score)


def race(row: str, title: str, probe: Probe, goal: float = 1) -> Target:
    return Target(row, title, [probe], goal, probe, slack=NOISE if goal == 1 else 1)


def operation_targets() -> Iterator[Target]:
    for index, column in enumerate(MAIN_COLUMNS):
        for row, title, case, goals in OPERATIONS:
            if (goal := goals[index]) is not None:
                yield race(row, title, Probe(column, case), goal)
        yield race("threads", "put 8 B by each of four threads",
                   Probe(column, "threads", bound=False))
        yield race("crowd", "put 8 B, fence, on twice as many ranks as cores",
                   Probe(column, "ring", ranks=2 * len(os.sched_getaffinity(0)), bound=False))
    # Windows over plumb's own memory are held to the peers' allocated windows.
    for column in ("alloc-mem", "dynamic"):
        for row, title, case, (goal, *_) in OPERATIONS:
            if goal is not None and row != "allocate":
                allocated = race(row, title, Probe("allocated", case), goal)
                yield replace(allocated, probes=[Probe(column, case)])
    for column in FABRICS:
        for row, title, case, _ in OPERATIONS:
            if row in ("put", "get", "put-1m", "get-1m"):
                yield race(row, title, Probe(column, case), 1.1)


def other_targets() -> Iterator[Target]:
    for name, size, offsets in (("64 KiB", 64 * KIB, COPY_OFFSETS), ("1 MiB", MIB, (0, 1, 3))):
        pairs = [Probe("allocated", f"put:{size}:{origin}:{target}")
                 for origin in offsets for target in offsets]
        yield Target("offsets", f"put {name}, worst of {len(pairs)} pairs of offsets, by memcpy",
                     pairs, 1.15, Probe("allocated", f"memcpy:{size}"), Against.ITSELF)

    # The host runs NWChem with its defaults, as the created column does.
    nwchem = Probe("created", "nwchem", apart="nwchem")
    yield replace(race("nwchem", "NWChem, DFT and CCSD of water", nwchem), against=Against.HOST)
    yield race("launch", "start and end 64 ranks",
               Probe("allocated", "launch", ranks=64, bound=False))

    # Both sizes of put exceed the caches, or the ratio would be that of two kinds of memory.
    for row, column, case, count in (("windows", "allocated", "windows", 20),
                                     ("regions", "dynamic", "regions", 500),
                                     ("bytes", "allocated", "put", 32 * MIB)):
        yield Target("scaling", f"{10 * count} {row}, by {count}",
                     [Probe(column, f"{case}:{10 * count}")], 10, Probe(column, f"{case}:{count}"),
                     Against.ITSELF, slack=NOISE)


def memory_targets() -> Iterator[Target]:
    few, many = 2, 10
    for column in MAIN_COLUMNS:
        # Each is the first case of its job, before others have grown the process.
        resident = [Probe(column, "resident", apart="memory")]
        yield Target("memory", "resident memory per rank, beyond the host's", resident, 4 * MIB,
                     Probe("created", "resident-bare", apart="bare"), Against.HOST, excess=True,
                     unit="B")
        if column != "allocated":  # There the origin's growth is the target's window, mapped.
            yield Target("memory", "growth in a misaligned accumulate of 64 MiB",
                         [Probe(column, f"staging:{64 * MIB}:1:0", apart="memory")], 2 * MIB,
                         unit="B")
            yield Target("idle", "processor time in 250 ms of sleep", [Probe(column, "asleep")],
                         1e-3)
    yield Target("memory", "heap for a vector of a million blocks",
                 [Probe("allocated", "layout-heap", apart="memory")], 64 * KIB, unit="B")
    for column in ("allocated", "created"):
        yield Target("memory", "heap per window and peer",
                     [Probe(column, "window-heap", ranks, bound=False, apart="heap")
                      for ranks in (few, many)],
                     128, combine=lambda heaps: (heaps[1] - heaps[0]) / (many - few), unit="B")


def all_targets() -> list[Target]:
    return [*operation_targets(), *other_targets(), *memory_targets()]
