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

# By row, for created windows whose memory plumb maps, against the peers' created windows.
MAPPED_GOALS = {"put": 0.05, "get": 0.05, "fetch-add": 0.05, "cas": 0.05, "burst": 0.1, "lock": 0.1,
                "strided": 0.3, "sum": 0.3, "put-1m": 0.6}

# Name, title, plumb's case, the peers' case, and the targets of the main columns.
HANDOVERS = [
    ("flag", "hand 256 B to and fro by the flag idiom", "flag", "flag", (1, 1, 1)),
    ("signal", "signalled puts, against the flag idiom", "signal", "flag", (0.7, 0.5, 0.4)),
    ("signal-send", "signalled puts, against send and receive", "signal", "send", (1, 1, 1)),
]

# Name and case, title, and the target on allocated windows.
PROGRAMS = [
    ("stencil", "halo stencil, a step on 3 rows of 512 per rank", 0.85),
    ("transpose", "transpose of 48 x 48 doubles", 0.85),
    ("table", "hash table, 512 inserts and look-ups per rank", 0.7),
    ("queue", "work-stealing queue, 512 tasks per rank", 0.7),
]

# Names for several rows at once.
GROUPS = {
    "operations": [row for row, *_ in OPERATIONS],
    "handover": [row for row, *_ in HANDOVERS],
    "programs": [row for row, *_ in PROGRAMS],
}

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
    compute: Probe | None = None  # The reference without its communication.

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
            for rival in self.rivals(own, contenders):
                yield from ((rival, probe) for probe in (self.reference, self.compute) if probe)


@dataclass(frozen=True)
class Verdict:
    target: Target
    own: Contender
    word: str  # "met", "MISSED", "no peer", or how plumb failed.
    figure: float | None = None
    rival: Contender | None = None
    rival_figure: float | None = None
    score: float | None = None  # What the goal bounds.
    share: float | None = None  # Of the rival's time, that which it spends communicating.


def judge(target: Target, own: Contender, contenders: list[Contender], results: Results) -> Verdict:
    for probe in target.probes:
        if (own, probe) in results.failures:
            return Verdict(target, own, f"FAILED: {results.failures[own, probe]}")
    score = figure = target.combine([results.figures[own, probe] for probe in target.probes])
    rival = rival_figure = share = None
    if target.reference is not None:
        finishers = {peer: results.figures[peer, target.reference]
                     for peer in target.rivals(own, contenders)
                     if (peer, target.reference) in results.figures}
        if not finishers:
            return Verdict(target, own, "no peer", figure)
        rival, rival_figure = min(finishers.items(), key=lambda finisher: finisher[1])
        score = figure - rival_figure if target.excess else figure / rival_figure
        if target.compute is not None and (rival, target.compute) in results.figures:
            share = 1 - results.figures[rival, target.compute] / rival_figure
    word = "met" if score <= target.goal * target.slack else "MISSED"
    return Verdict(target, own, word, figure, rival, rival_figure, score, share)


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
    for row, title, case, _ in OPERATIONS:
        if row in MAPPED_GOALS:
            created = race(row, title, Probe("created", case), MAPPED_GOALS[row])
            yield replace(created, probes=[Probe("mapped", case)])
    for column in FABRICS:
        for row, title, case, _ in OPERATIONS:
            if row in ("put", "get", "put-1m", "get-1m"):
                yield race(row, title, Probe(column, case), 1.1)


def handover_targets() -> Iterator[Target]:
    for index, column in enumerate(MAIN_COLUMNS):
        for row, title, case, peers_case, goals in HANDOVERS:
            peers = race(row, title, Probe(column, peers_case), goals[index])
            yield replace(peers, probes=[Probe(column, case)])


def program_targets() -> Iterator[Target]:
    for case, title, goal in PROGRAMS:
        yield replace(race(case, title, Probe("allocated", case), goal),
                      compute=Probe("allocated", f"{case}-compute"))
    # The host runs NWChem with its defaults, as the created column does.
    nwchem = race("nwchem", "NWChem, DFT and CCSD of water",
                  Probe("created", "nwchem", apart="nwchem"), 0.8)
    yield replace(nwchem, against=Against.HOST)


def other_targets() -> Iterator[Target]:
    # The target waits inside MPI, so its core is free to take a part of the copy.
    for operation in ("put", "get"):
        for size in (1, 4, 16):
            yield race("long-copy", f"{operation} {size} MiB while the target waits",
                       Probe("allocated", f"{operation}:{size * MIB}"), 0.7)

    for name, size, offsets in (("64 KiB", 64 * KIB, COPY_OFFSETS), ("1 MiB", MIB, (0, 1, 3))):
        pairs = [Probe("allocated", f"put:{size}:{origin}:{target}")
                 for origin in offsets for target in offsets]
        yield Target("offsets", f"put {name}, worst of {len(pairs)} pairs of offsets, by memcpy",
                     pairs, 1.15, Probe("allocated", f"memcpy:{size}"), Against.ITSELF)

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
    return [*operation_targets(), *handover_targets(), *program_targets(), *other_targets(),
            *memory_targets()]
