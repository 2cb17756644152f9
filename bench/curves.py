"""The curves behind the plots: puts by size and by misalignment."""

from collections.abc import Iterator
from pathlib import Path

from contenders import COLUMNS, Contender
from jobs import Probe, Results
from targets import KIB, MIB

SIZES = [8, 64, 512, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB]
SHIFTS = [0, 1, 3, 8, 16, 32, 2049]  # Of the target, against an origin on a page boundary.
SHIFTED_BYTES = 64 * KIB


def size_label(size: int) -> str:
    return f"{size // MIB}M" if size >= MIB else f"{size // KIB}K" if size >= KIB else str(size)


def by_size(column: str) -> list[Probe]:
    return [Probe(column, f"put:{size}") for size in SIZES]


def by_shift(column: str) -> list[Probe]:
    return [Probe(column, f"put:{SHIFTED_BYTES}:0:{shift}") for shift in SHIFTS]


def curve_needs(columns: list[str],
                contenders: list[Contender]) -> Iterator[tuple[Contender, Probe]]:
    for column in columns:
        for contender in contenders:
            if contender.settings(column) is not None:
                yield from ((contender, probe) for probe in by_size(column) + by_shift(column))


def draw_plots(columns: list[str], contenders: list[Contender], results: Results,
               folder: Path) -> None:
    from matplotlib.figure import Figure  # Only here, so that the tables need no matplotlib.

    sizes = list(map(size_label, SIZES))
    # File, probes, ticks, axis titles, and the bytes that turn each time into a bandwidth.
    plots = [
        ("latency", by_size, sizes, "bytes", "put and flush, µs", None),
        ("bandwidth", by_size, sizes, "bytes", "put and flush, GB/s", SIZES),
        ("misalignment", by_shift, [f"+{shift}" for shift in SHIFTS], "offset of the target",
         "put of 64 KiB, GB/s", [SHIFTED_BYTES] * len(SHIFTS)),
    ]
    for name, probes_of, ticks, x_title, y_title, amounts in plots:
        figure = Figure(figsize=(max(4.2 * len(columns), 8), 4.4), layout="constrained")
        legend = {}
        for panel, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns):
            for index, contender in enumerate(contenders):
                if contender.settings(column) is None:
                    continue
                values = [results.figures.get((contender, probe), float("nan"))
                          for probe in probes_of(column)]
                if amounts is None:
                    values = [time * 1e6 for time in values]
                else:
                    values = [amount / time / 1e9 for amount, time in zip(amounts, values)]
                legend[contender.name], = panel.plot(
                    ticks, values, "o-" if contender.plumb else ".--", color=f"C{index}",
                    linewidth=2.2 if contender.plumb else 1)
            panel.set(title=COLUMNS[column].title, xlabel=x_title, ylabel=y_title)
            panel.set(yscale="log") if amounts is None else panel.set_ylim(bottom=0)
            panel.grid(alpha=0.3)
        figure.legend(legend.values(), legend.keys(), loc="lower center", ncol=4, frameon=False)
        figure.get_layout_engine().set(rect=(0, 0.13, 1, 0.87))
        figure.savefig(folder / f"{name}.png", dpi=90)
