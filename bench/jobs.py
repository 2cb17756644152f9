"""Runs jobs and keeps each contender's best figure for each probe."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from contenders import COLUMNS, FABRICS, Contender, Mpi, SetupError

ROOT = Path(__file__).resolve().parent.parent
WATER = ROOT / "tests" / "mpi" / "nwchem" / "water.nw"
ENERGY = re.compile(r"CCSD total energy / hartree += +(\S+)")
ENERGY_TOLERANCE = 1e-8  # In hartree.

# All traffic stays on loopback, and containers run as root.
ENVIRONMENT = {
    **dict.fromkeys(["OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "HYDRA_IFACE",
                     "UCX_NET_DEVICES", "FI_TCP_IFACE", "FI_NET_IFACE", "FI_UDP_IFACE",
                     "FI_SOCKETS_IFACE"], "lo"),
    **dict.fromkeys(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                     "OPENBLAS_NUM_THREADS", "PLUMB_STATS"], "1"),
    # Open MPI would wait a second or two before it ends the rest of a job that has crashed.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@dataclass(frozen=True)
class Probe:
    """One figure to measure. Probes that differ only in `case` share a job."""

    column: str
    case: str  # For rma-bench, or "nwchem" or "launch".
    ranks: int = 2
    bound: bool = True
    apart: str = ""  # Keeps a case from others that it would disturb, or be disturbed by.


@dataclass
class Results:
    figures: dict[tuple[Contender, Probe], float] = field(default_factory=dict)
    failures: dict[tuple[Contender, Probe], str] = field(default_factory=dict)

    def record(self, contender: Contender, probe: Probe, figure: float) -> None:
        self.figures[contender, probe] = min(figure, self.figures.get((contender, probe), figure))

    def fail(self, contender: Contender, probe: Probe, reason: str) -> None:
        self.figures.pop((contender, probe), None)
        self.failures[contender, probe] = reason


@dataclass(frozen=True)
class Outcome:
    output: str
    seconds: float
    failure: str  # Empty for success.


class Runner:
    def __init__(self, build: Path, seconds: float, log: Path) -> None:
        self.results = Results()
        self._build = build
        self._seconds = seconds
        self._log = log
        self._compiled: set[Path] = set()
        self._energy: float | None = None
        log.write_text("")

    def program(self, contender: Contender) -> Path:
        """The benchmark for this contender, compiled at its first use."""
        bench = ROOT / "bench"
        name, sources, libraries = "rma-bench", sorted(bench.glob("rma/*.c")), ["-ldl"]
        if contender.fabric:
            name, libraries = f"direct-{contender.fabric}", FABRICS[contender.fabric].libraries
            sources = [bench / source for source in ("rma/main.c", "rma/trial.c", "direct/cases.c",
                                                     f"direct/{contender.fabric}.c")]
        return self.compile(contender.mpi, name, sources, libraries)

    def compile(self, mpi: Mpi, name: str, sources: list[Path], libraries: list[str]) -> Path:
        program = self._build / "bench" / f"{name}-{mpi.family}-{mpi.version}"
        if program not in self._compiled:
            # A packaged wrapper may name a compiler that is not installed, and set no run path.
            compiler = dict.fromkeys(["OMPI_CC", "MPICH_CC"], os.environ.get("CC", "cc"))
            flags = ["-O2", "-pthread", f"-Wl,-rpath,{mpi.mpicc.parent.parent / 'lib'}"]
            command = [mpi.mpicc, *flags, *sources, *libraries, "-o", program]
            outcome = self.run(list(map(str, command)), compiler, timeout=120)
            if outcome.failure:
                raise SetupError(f"cannot compile for {mpi.name}:\n{outcome.output}")
            self._compiled.add(program)
        return program

    def measure(self, contender: Contender, probes: list[Probe]) -> None:
        """Gives a contender one turn at probes that share a job. What failed is not tried again."""
        probes = [probe for probe in probes if (contender, probe) not in self.results.failures]
        while probes:
            if probes[0].case == "launch":
                self._launch(contender, probes.pop(0))
            elif probes[0].case == "nwchem":
                self._nwchem(contender, probes.pop(0))
            else:
                probes = self._benchmark(contender, probes)

    def run(self, command: list[str], settings: dict[str, str], timeout: float) -> Outcome:
        # A file, not a pipe: a rank that outlives its launcher would keep a pipe open.
        with tempfile.TemporaryDirectory(prefix="plumb-compare-") as scratch:
            output = Path(scratch) / "output"
            start = time.monotonic()
            with output.open("w") as stream:
                job = subprocess.Popen(command, env={**os.environ, **ENVIRONMENT, **settings},
                                       cwd=scratch, stdin=subprocess.DEVNULL, stdout=stream,
                                       stderr=stream)
            failure = await_job(job, timeout)
            outcome = Outcome(output.read_text(errors="replace"), time.monotonic() - start, failure)
        with self._log.open("a") as log:
            words = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
            log.write(f"$ {' '.join([*words, shlex.join(command)])}\n{outcome.output}\n")
        return outcome

    def _start(self, contender: Contender, probe: Probe, command: list[str],
               timeout: float) -> Outcome:
        adapter = [str(self._build / "bin" / "plumb-mpi")] if contender.plumb else []
        outcome = self.run(contender.mpi.launcher(probe.ranks, probe.bound) + adapter + command,
                           contender.settings(probe.column) or {}, timeout)
        if contender.plumb and not outcome.failure and not plumb_carried(outcome.output, probe):
            return Outcome("", outcome.seconds, "not carried by plumb as asked")
        return outcome

    def _benchmark(self, contender: Contender, probes: list[Probe]) -> list[Probe]:
        """Returns the probes after one that ended the job."""
        command = [str(self.program(contender)), COLUMNS[probes[0].column].flavor,
                   str(self._seconds), *(probe.case for probe in probes)]
        # Only a last resort: rma-bench has a watchdog for each case.
        timeout = (len(probes) + 1) * (10 + 40 * self._seconds)
        outcome = self._start(contender, probes[0], command, timeout)
        lines = outcome.output.splitlines()
        figures = dict(re.findall(r"^figure (\S+) (\S+)$", outcome.output, re.MULTILINE))
        reason = "hung" if "hung" in lines else outcome.failure or "crashed"
        for index, probe in enumerate(probes):
            if probe.case in figures:
                self.results.record(contender, probe, float(figures[probe.case]))
            elif f"wrong {probe.case}" in lines:
                self.results.fail(contender, probe, "wrong data")
            elif f"unsupported {probe.case}" in lines:
                self.results.fail(contender, probe, "not supported")
            else:
                self.results.fail(contender, probe, reason)
                if "started" in lines:
                    return probes[index + 1:]
        return []

    def _launch(self, contender: Contender, probe: Probe) -> None:
        launcher = contender.mpi.launcher(probe.ranks, probe.bound)
        if contender.plumb:
            launcher = [str(self._build / "bin" / "plumbrun"), "-n", str(probe.ranks)]
        outcome = self.run([*launcher, "true"], {}, timeout=30)
        if outcome.failure:
            self.results.fail(contender, probe, outcome.failure)
        else:
            self.results.record(contender, probe, outcome.seconds)

    def _nwchem(self, contender: Contender, probe: Probe) -> None:
        nwchem = shutil.which(f"nwchem.{contender.mpi.family}")
        if nwchem is None:
            self.results.fail(contender, probe, f"nwchem.{contender.mpi.family} is not installed")
            return
        outcome = self._start(contender, probe, [nwchem, str(WATER)], timeout=40)
        found = ENERGY.search(outcome.output)
        if outcome.failure or found is None:
            self.results.fail(contender, probe, outcome.failure or "no energy")
            return
        if self._energy is None:
            self._energy = float(found[1])
        if abs(float(found[1]) - self._energy) <= ENERGY_TOLERANCE:
            self.results.record(contender, probe, outcome.seconds)
        else:
            self.results.fail(contender, probe, "wrong data")


def await_job(job: "subprocess.Popen[bytes]", timeout: float) -> str:
    """Returns how the job failed, if it did. A late one is ended through its launcher."""
    late = threading.Event()

    def end(force: bool) -> None:
        late.set()
        job.kill() if force else job.terminate()

    # Popen.wait() with a timeout polls, and would add up to 50 ms to the time of a job.
    timers = [threading.Timer(timeout, end, [False]), threading.Timer(timeout + 5, end, [True])]
    for timer in timers:
        timer.start()
    try:
        status = job.wait()
    finally:
        for timer in timers:
            timer.cancel()
        job.terminate()
    return "hung" if late.is_set() else "crashed" if status else ""


def plumb_carried(output: str, probe: Probe) -> bool:
    """Whether plumb's statistics show that it served the job, and by no other transport."""
    lines = re.findall(r"^plumb stats:.*", output, re.MULTILINE)
    used = set(re.findall(r" (shm|cma|tcp|ofi|ucx)=[1-9]", "".join(lines)))
    transport = COLUMNS[probe.column].transport
    return bool(lines) and (not transport or used <= {transport})


def schedule(wanted: list[tuple[Contender, Probe]],
             contenders: list[Contender]) -> list[tuple[Contender, list[Probe]]]:
    """One round's jobs, in which the contenders take turns at the same probes."""
    jobs: dict[Probe, dict[Contender, list[Probe]]] = defaultdict(lambda: defaultdict(list))
    for contender, probe in dict.fromkeys(wanted):
        jobs[replace(probe, case="")][contender].append(probe)
    return [(contender, turns[contender])
            for turns in jobs.values() for contender in contenders if contender in turns]
