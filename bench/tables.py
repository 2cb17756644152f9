"""Verdicts and raw figures as Markdown and as JSON."""

import json
import os
import platform
import re
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from contenders import COLUMNS
from jobs import Results
from targets import Against, Verdict

SCALES: dict[str, list[tuple[float, str]]] = {
    "s": [(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1, "s")],
    "B": [(1, "B"), (1 << 10, "KiB"), (1 << 20, "MiB")],
}


def quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    scale, name = max((step for step in SCALES[unit] if step[0] <= abs(value)),
                      default=SCALES[unit][0])
    return f"{value / scale:.{0 if abs(value) >= 100 * scale else 1}f} {name}"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} "
            f"processors, Linux {platform.release()}")


def cells_of(verdict: Verdict) -> list[str]:
    target = verdict.target
    rival = verdict.rival.name if verdict.rival and target.against is not Against.ITSELF else ""
    if verdict.share is not None:
        rival += f", {verdict.share:.0%} communicating"
    if target.is_ratio:
        digits = 4 if target.goal < 0.1 else 2
        score = "" if verdict.score is None else f"{verdict.score:.{digits}f}"
        goal = f"{target.goal:g}"
    else:
        score, goal = quantity(verdict.score, target.unit), quantity(target.goal, target.unit)
    return [target.title, quantity(verdict.figure, target.unit),
            quantity(verdict.rival_figure, target.unit), rival, score, goal, verdict.word]


def aligned_table(rows: list[list[str]]) -> str:
    """Markdown that also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def as_markdown(verdicts: list[Verdict], results: Results, above: float | None = None) -> str:
    """With `above`, the tables leave out the results that are no higher."""
    header = ["Case", "plumb", "Against", "Peer", "Result", "Target", "Verdict"]
    parts = [f"Measured on {machine()}."]
    listed = [verdict for verdict in verdicts
              if above is None or verdict.score is None or verdict.score > above]
    for (own, column), group in groupby(listed, lambda each: (each.own, each.target.column)):
        parts += [f"### {COLUMNS[column].title}: {own.name}",
                  aligned_table([header, *map(cells_of, group)])]
    if results.failures:
        rows = [[contender.name, COLUMNS[probe.column].title, probe.case, reason]
                for (contender, probe), reason in results.failures.items()]
        parts += ["### Cases that did not finish",
                  aligned_table([["Contender", "Window", "Case", "Reason"], *rows])]
    for own, group_of_host in groupby(verdicts, lambda each: each.own):
        words = [verdict.word for verdict in group_of_host if verdict.word != "no peer"]
        parts.append(f"{own.name} meets {words.count('met')} of {len(words)} targets.")
    return "\n\n".join(parts) + "\n"


def in_plain_words(verdicts: list[Verdict]) -> str:
    """How many times faster plumb was, for a reader who does not know the targets."""
    lines = ["The same MPI program ran on two ranks, with plumb and without:"]
    for verdict in verdicts:
        if verdict.score is None or verdict.rival is None:
            continue
        factor, word = max((1 / verdict.score, "faster"), (verdict.score, "slower"))
        lines.append(f"  {verdict.target.title}: {factor:.1f} times {word} "
                     f"than {verdict.rival.name}")
    return "\n".join(lines)


def as_json(verdicts: list[Verdict], results: Results) -> str:
    return json.dumps({
        "machine": machine(),
        "targets": [{"host": verdict.own.mpi.name, "row": verdict.target.row,
                     "column": verdict.target.column, "title": verdict.target.title,
                     "unit": verdict.target.unit, "plumb": verdict.figure,
                     "peer": verdict.rival.name if verdict.rival else None,
                     "against": verdict.rival_figure, "result": verdict.score,
                     "communicating": verdict.share,
                     "target": verdict.target.goal, "verdict": verdict.word}
                    for verdict in verdicts],
        "figures": [{"contender": contender.name, **asdict(probe), "figure": figure}
                    for (contender, probe), figure in results.figures.items()],
        "failures": [{"contender": contender.name, **asdict(probe), "reason": reason}
                     for (contender, probe), reason in results.failures.items()],
    }, indent=1) + "\n"
