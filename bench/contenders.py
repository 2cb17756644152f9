"""The installed MPIs, and the ways to run each: alone with its best flags, or as a host."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


class SetupError(Exception):
    """The comparison cannot start."""


@dataclass(frozen=True)
class Column:
    title: str
    flavor: str  # As rma-bench names it.
    transport: str = ""  # The only one that plumb may use between ranks.


COLUMNS = {
    "allocated": Column("Allocated", "allocated"),
    "shared": Column("Shared", "shared"),
    "created": Column("Created", "created"),
    # Open MPI 5 serves allocated windows from shared memory whatever the transport.
    "tcp": Column("TCP", "created", "tcp"),
    "alloc-mem": Column("Created on Alloc_mem", "alloc-mem"),
    "dynamic": Column("Dynamic on Alloc_mem", "dynamic"),
    "mapped": Column("Own memory, mapped", "created"),
    "dynamic-malloc": Column("Dynamic on malloc", "dynamic-malloc"),
    "ofi": Column("libfabric", "created", "ofi"),
    "ucx": Column("UCX", "created", "ucx"),
}


@dataclass(frozen=True)
class Fabric:
    libraries: list[str]
    settings: dict[str, str]  # What every machine has, for plumb and the direct program alike.


FABRICS = {
    "ofi": Fabric(["-lfabric"], {"FI_PROVIDER": "tcp;ofi_rxm"}),
    "ucx": Fabric(["-lucp", "-lucs"], {"UCX_TLS": "tcp,self"}),
}

OPEN_MPI_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
MPICH_TCP = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"}


@dataclass(frozen=True)
class Mpi:
    family: str  # "openmpi" or "mpich".
    version: str
    mpicc: Path
    mpiexec: Path

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def key(self) -> str:
        return f"{self.family}{self.major}"

    @property
    def name(self) -> str:
        return f"{'Open MPI' if self.family == 'openmpi' else 'MPICH'} {self.version}"

    def launcher(self, ranks: int, bound: bool) -> list[str]:
        command = [str(self.mpiexec), "-n", str(ranks), "--bind-to", "core" if bound else "none"]
        if self.family == "openmpi" and not bound:
            command.append("--oversubscribe")
        return command


def identify(mpicc: Path, mpiexec: Path) -> Mpi:
    if not mpicc.is_file() or not mpiexec.is_file():
        raise SetupError(f"{mpicc} and {mpiexec} must both exist")
    text = subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout
    for family, pattern in (("openmpi", r"\((?:Open MPI|OpenRTE)\) (\d\S*)"),
                            ("mpich", r"HYDRA build details:\s+Version:\s+(\d\S*)")):
        if match := re.search(pattern, text):
            return Mpi(family, match[1], mpicc, mpiexec)
    raise SetupError(f"{mpiexec} belongs to neither Open MPI nor MPICH")


def hosts_of(build: Path) -> list[Mpi]:
    """The MPIs for which the build has an adapter."""
    listing = build / "bench" / "hosts.tsv"
    if not listing.is_file():
        raise SetupError(f"{build} is not a build of plumb that found an MPI; name one by --build")
    return [identify(*map(Path, line.split("\t"))) for line in listing.read_text().splitlines()]


@dataclass(frozen=True)
class Contender:
    mpi: Mpi
    plumb: bool = False
    component: str = ""  # Open MPI's one-sided component, where two are worth trying.
    fabric: str = ""  # Runs the program that is written directly on this library.

    @property
    def name(self) -> str:
        if self.plumb:
            return f"plumb on {self.mpi.name}"
        if self.fabric:
            return f"{COLUMNS[self.fabric].title}, directly"
        return f"{self.mpi.name} {self.component}".strip()

    def settings(self, column: str) -> dict[str, str] | None:
        """The variables to run a column with, or None if this contender has no part in it."""
        open_mpi = self.mpi.family == "openmpi"
        transport = COLUMNS[column].transport
        if self.plumb and transport:
            tcp = OPEN_MPI_TCP if open_mpi else {}
            return {"PLUMB_TRANSPORTS": f"{transport},self",
                    **(FABRICS[column].settings if column in FABRICS else tcp)}
        if column == "mapped":
            return {"PLUMB_MAP_OWN_MEMORY": "1"} if self.plumb else None
        if self.plumb:
            return {}
        if self.fabric or column in FABRICS:
            return FABRICS[column].settings if column == self.fabric else None
        if self.component:
            on_malloc = column in ("created", "dynamic-malloc")
            return {"OMPI_MCA_osc": self.component} if on_malloc else None
        if column in ("allocated", "shared") and open_mpi:
            return {"OMPI_MCA_osc": "sm"}
        if column == "tcp" and open_mpi:
            return {"OMPI_MCA_osc": "pt2pt" if self.mpi.major < 5 else "rdma", **OPEN_MPI_TCP}
        if column == "tcp":
            return MPICH_TCP if self.mpi.major >= 5 else None
        return {}


def contenders_of(hosts: list[Mpi], peers: list[Mpi]) -> Iterator[Contender]:
    """In the order of their turns: plumb on a host follows that host alone."""
    for mpi in dict.fromkeys(hosts + peers):
        if mpi in peers:
            yield Contender(mpi)
        if mpi in hosts:
            yield Contender(mpi, plumb=True)
        if mpi in peers and mpi.key == "openmpi4":
            yield Contender(mpi, component="pt2pt")
    if peers:
        yield from (Contender(hosts[0], fabric=fabric) for fabric in FABRICS)
