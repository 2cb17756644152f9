"""Reads and writes outcomes.txt, and makes the tables of docs/mpi.md from it."""

from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("outcomes.txt")
FLAVORS = ("shared", "allocated", "created")
ADAPTERS = ("Open MPI", "MPICH")
HOSTS = ("Open MPI 4", "Open MPI 5", "MPICH 4", "MPICH 5")


@dataclass
class Case:
    name: str
    row: str
    plumb: dict[str, str]
    alone: dict[str, str]

    def on(self, host: str, flavor: str) -> str:
        outcomes = self.alone[host].split("/")
        return outcomes[FLAVORS.index(flavor) % len(outcomes)]

    def is_carried_out(self, adapter: str) -> bool:
        return self.plumb[adapter] in ("ok", "counted")

    def line(self) -> str:
        cells = [f"{self.name:40}", *(f"{cell:10}" for cell in self.plumb.values()),
                 *(f"{cell:26}" for cell in self.alone.values())]
        return "  " + " ".join(cells).rstrip()


def read() -> list[Case]:
    cases = []
    row = ""
    for line in FILE.read_text().splitlines():
        if line.startswith(" "):
            name, *cells = line.split()
            cases.append(Case(name, row, dict(zip(ADAPTERS, cells)),
                              dict(zip(HOSTS, cells[len(ADAPTERS):], strict=True))))
        elif not line.startswith("#"):
            row = line
    return cases


def write(cases: list[Case]) -> None:
    by_name = {case.name: case for case in cases}
    FILE.write_text("".join((by_name[line.split()[0]].line() if line.startswith(" ") else line)
                            + "\n" for line in FILE.read_text().splitlines()))


def host_cell(cases: list[Case], host: str) -> str:
    runs = [any(case.on(host, flavor) == "ok" for flavor in FLAVORS) for case in cases]
    return "yes" if all(runs) else "some" if any(runs) else "no"


def plumb_cell(cases: list[Case], adapter: str) -> str:
    words = ["yes" if case.is_carried_out(adapter) else f"`{case.plumb[adapter]}`"
             for case in cases]
    return ", ".join(dict.fromkeys(words))


def table(cases: list[Case], carried_out: bool) -> str:
    """The calls that plumb carries out under Open MPI, or the others."""
    rows: dict[str, list[Case]] = {}
    for case in cases:
        if case.is_carried_out("Open MPI") == carried_out and not case.row.startswith("("):
            rows.setdefault(case.row, []).append(case)
    adapter = "MPICH" if carried_out else "Open MPI"
    lines = [["Call", *HOSTS, "plumb on MPICH" if carried_out else "plumb"]]
    lines += [[row, *(host_cell(members, host) for host in HOSTS), plumb_cell(members, adapter)]
              for row, members in rows.items()]
    text = ["| " + " | ".join(line) + " |\n" for line in lines]
    return "".join([text[0], "|---" * len(lines[0]) + "|\n", *text[1:]])
