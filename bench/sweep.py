"""The sweep: each operation at every size, on every flavour of window, however synchronised."""

import math
from collections.abc import Iterator
from pathlib import Path

from contenders import COLUMNS
from curves import size_label
from jobs import Probe
from targets import NOISE, Target, Verdict, race

SIZES = {size_label(1 << power).lower(): 1 << power for power in range(23)}
SWEPT_COLUMNS = ["allocated", "shared", "created", "dynamic-malloc"]
OPERATIONS = ["put", "get", "accumulate"]
SYNCHRONISATIONS = ["flush", "lock", "fence", "pscw"]

ROWS = [f"{operation}-{kind}" for operation in OPERATIONS for kind in SYNCHRONISATIONS]
SWEEP_GROUPS = {word: [row for row in ROWS if word in row.split("-")]
                for word in OPERATIONS + SYNCHRONISATIONS}


def sweep_targets(sizes: list[int]) -> Iterator[Target]:
    for column in SWEPT_COLUMNS:
        for row in ROWS:
            for size in sizes:
                yield race(row, f"{row} {size_label(size)}", Probe(column, f"{row}:{size}"))


def cell_text(verdict: Verdict) -> str:
    if verdict.score is None:
        return "–" if verdict.word == "no peer" else "fail"
    return f"{verdict.score:.{2 if verdict.score < 1 else 1 if verdict.score < 9.95 else 0}f}" \
        .removeprefix("0")


def draw_map(verdicts: list[Verdict], sizes: list[int], path: Path) -> None:
    """A panel for each host. `verdicts` has, host by host, a run of `sizes` for each line."""
    from matplotlib.colors import LogNorm  # Only here, so that the tables need no matplotlib.
    from matplotlib.figure import Figure

    hosts = list(dict.fromkeys(verdict.own for verdict in verdicts))
    lines = [verdicts[first:first + len(sizes)] for first in range(0, len(verdicts), len(sizes))]
    height = len(lines) // len(hosts)
    figure = Figure(figsize=(3.4 + max(0.3 * len(sizes), 2.4) * len(hosts), 2 + 0.2 * height),
                    layout="constrained")
    panels = figure.subplots(1, len(hosts), sharey=True, squeeze=False)[0]
    for panel, own in zip(panels, hosts):
        grid = [line for line in lines if line[0].own == own]
        ratios = [[verdict.score or math.nan for verdict in line] for line in grid]
        image = panel.imshow(ratios, cmap="RdBu_r", norm=LogNorm(1 / 4, 4), aspect="auto")
        for y, line in enumerate(grid):
            if y > 0 and line[0].target.column != grid[y - 1][0].target.column:
                panel.axhline(y - 0.5, color="black", linewidth=1)
            for x, verdict in enumerate(line):
                dark = not 0.42 < (verdict.score or 1) < 2.4
                panel.text(x, y, cell_text(verdict), ha="center", va="center", size=7,
                           color="white" if dark else "black",
                           weight="normal" if verdict.word == "met" else "bold")
        panel.set(title=own.name, xlabel="bytes")
        panel.set_xticks(range(len(sizes)), list(map(size_label, sizes)), size=7, rotation=45)
        panel.set_yticks(range(height), [f"{COLUMNS[first.target.column].title}: {first.target.row}"
                                         for first, *_ in grid], size=8)
    bar = figure.colorbar(image, ax=panels, extend="both", aspect=40,
                          label=f"time, by the fastest peer's (bold above {NOISE})")
    bar.set_ticks([0.25, 0.5, 1, 2, 4], labels=["0.25", "0.5", "1", "2", "4"])
    bar.minorticks_off()
    figure.savefig(path, dpi=100)
