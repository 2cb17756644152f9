"""The jobs that run in the guest. To add one, yield it from `Jobs.stage`.

A job takes some seconds to start, so prefer a case in rdma_test, all of which runs on each fabric.
"""

from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
OWN_NODE = HERE / "own_node"

# The settings that choose a transport and keep it on the card.
FABRICS = {
    "ofi": ("PLUMB_TRANSPORTS=ofi,self", "FI_PROVIDER=verbs"),
    "ucx": ("PLUMB_TRANSPORTS=ucx,self", "UCX_TLS=rc,self"),
}
# With no setting, plumb must find the card and take libfabric.
CHOICES = {**FABRICS, "default": ()}

NATIVE_PART = [
    "Transfer.SizesAroundEachPowerOfTwo/*OnMalloc", "Transfer.EveryRankToEveryRank/*",
    "Transfer.ALocalFlushReleasesTheSource/*OnMalloc", "Refusal.OutOfRange/*OnMalloc",
    "Atomics.ThoseOfOneOriginKeepTheirOrder/CreatedOnMalloc", "Regions.DetachedMemory*OnMalloc",
    "Regions.AnAccessAcrossAGap*OnMalloc", "Fence.*/DynamicOnMalloc", "Requests.*/CreatedOnMalloc",
    "Neighbors.AnExposureEnds*/Allocated", "Locks.OneOnEachRank*/CreatedOnMalloc",
    "Signals.NeverOvertake*/CreatedOnMalloc", "Signals.NeverOvertakeTheirOwn*/DynamicOnMalloc",
    "Signals.ToOneCounter*/Allocated", "Signals.ArriveWithNo*/CreatedOnMalloc",
    "Values.AShortSource*/Allocated",
]
MPI_PART = ["S05.*", "S09.*", "S10.*", "S11.*", "S15.*", "S13.*", "S23.*"]


@dataclass(frozen=True)
class Job:
    """It passes if its command succeeds and every condition holds."""

    name: str
    command: tuple
    settings: tuple = ()  # NAME=VALUE
    ranks: int = 2
    counts: str = ""  # On the sum of all ranks' statistics, as for plumb_native_test().
    packets: int = 300  # The least that the card must send. An empty job takes about 30.
    prints: tuple = (r"\[  PASSED  \] [1-9]",)
    shown: bool = False  # Its output is printed even if it passes.
    ptrace_scope: int = 0
    random_addresses: bool = False  # Otherwise ranks have the same layout, and start far sooner.
    seconds: int = 150


def carried_by(choice):
    transport = "ofi" if choice == "default" else choice
    return " ".join(f"{each}>0" if each == transport else f"{each}=0"
                    for each in ("shm", "cma", "tcp", "ofi", "ucx"))


def cases(wanted, unwanted=()):
    """A shared window cannot span nodes."""
    return f"--gtest_filter={':'.join(wanted)}-{':'.join(['*Shared*', *unwanted])}"


class Jobs:
    def __init__(self, build):
        self.build = build
        self.programs = build / "tests" / "bin"
        self.plumbrun = (build / "bin" / "plumbrun", "-n", 2)

    def native(self, name, choice, program, *arguments):
        """A program of tests/bin on two nodes."""
        command = (*self.plumbrun, OWN_NODE, self.programs / program, *arguments)
        return Job(f"{name}.{choice}", command, CHOICES[choice], counts=carried_by(choice))

    def mpi(self, name, choice, ranks, *arguments):
        """The MPI suite under Open MPI, with a node for each rank."""
        suite = (self.build / "bin" / "plumb-mpi", self.programs / "mpi_suite_openmpi")
        launcher = ("mpiexec.openmpi", "--bind-to", "none", "-n", ranks)
        command = (*launcher, OWN_NODE, *suite, *arguments)
        settings = (*CHOICES[choice], "PLUMB_TEST_PROGRAMS=1", "GTEST_COLOR=no")
        return Job(f"{name}.{choice}", command, settings, ranks, carried_by(choice))

    def under_yama(self, name, counts, *wrapper):
        """On one node, and without the capability that lets root past Yama."""
        command = ("setpriv", "--bounding-set=-sys_ptrace", *self.plumbrun, *wrapper,
                   self.programs / "native_test",
                   cases(["Transfer.ALocalFlushReleasesTheSource/CreatedOnMalloc"]))
        return Job(f"yama.{name}", command, counts=counts, packets=0, ptrace_scope=1)

    def stage(self):
        for fabric, settings in FABRICS.items():
            yield self.native("one_sided", fabric, "rdma_test")
            yield self.native("native", fabric, "native_test", cases(NATIVE_PART))
            yield self.mpi("mpi", fabric, 2, cases(MPI_PART, ["*AllocMem", "*/Allocated"]))
            yield self.native("stale", fabric, "registration_test",
                              cases(["*UntilItIsFreed", "*UntilItsPagesChange"]))
            death = (self.programs / "rdma_death_test", f"--gtest_filter=*/{fabric}_self")
            yield Job(f"death.{fabric}", death, settings)
        yield self.native("one_sided", "default", "rdma_test", cases(["*OnMalloc"]))
        yield self.mpi("mpi", "default", 2, cases(["S09.*/Allocated", "S05.*"]))

        info = (*self.plumbrun, OWN_NODE, self.build / "bin" / "plumb-info")
        # The guest's own FI_UNIVERSE_SIZE would hide that plumb fits rxm's queue to the card.
        yield Job("info", ("env", "-u", "FI_UNIVERSE_SIZE", *info), ("PLUMB_TRANSPORTS=^ucx",),
                  prints=("provider verbs;ofi_rxm over Ethernet, NIC rxe0",
                          "0 -> 1: ok; joined by ofi", "1 -> 0: ok; joined by ofi"), packets=100)

        yield self.under_yama("admitted", "cma>0")
        # Each rank has a parent of its own, so none admits the other. This shows that Yama is on.
        yield self.under_yama("refused", "cma=0 shm>0", "timeout", "--foreground", 100)

        packets = (HERE.parent.parent / "bench" / "packets.py", "--build", self.build, "--only")
        yield Job("packets", (*packets, *FABRICS), prints=(), shown=True, seconds=300)

    def whole(self):
        for fabric in FABRICS:
            jobs = [self.native("native", fabric, "native_test", cases(["*"])),
                    self.mpi("mpi", fabric, 4, cases(["*"], ["Heavy*", "Alone*"])),
                    self.mpi("threads", fabric, 2, cases(["AloneThreads.*"]), "--thread-multiple")]
            # Beside a target that spins, each round trip takes time slices of the one processor.
            patience = "PLUMB_TEST_SECONDS_PER_CASE=900"
            yield from (replace(job, settings=(*job.settings, patience), seconds=3600,
                                random_addresses=True) for job in jobs)
