#!/usr/bin/python3
"""Runs one plain-MPI benchmark with and without plumb, and judges the ratios against the targets.

The exit status is 1 if plumb crashed, hung or gave wrong data. A missed target does not change it.

examples:
  bench/compare.py --build build/release --mpi /opt/openmpi-5 --mpi /opt/mpich-5
  bench/compare.py --rows put,cas --columns tcp --hosts openmpi --peers none
"""

import argparse
import importlib.util
import sys
from pathlib import Path

from contenders import COLUMNS, FABRICS, Mpi, SetupError, contenders_of, hosts_of, identify
from jobs import ROOT, Runner, schedule
from sweeps import draw_plots, sweep_needs
from tables import as_json, as_markdown
from targets import MAIN_COLUMNS, OPERATIONS, all_targets, judge

ROWS = [*dict.fromkeys(target.row for target in all_targets()), "plots"]
DEMO = {"rows": ",".join(row for row, *_ in OPERATIONS[:5]), "columns": "allocated",
        "hosts": "openmpi", "peers": "openmpi"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build" / "release", metavar="DIR",
        help="a build of plumb (default: build/release)")
    add("--mpi", type=Path, action="append", default=[], metavar="PREFIX",
        help="one more Open MPI or MPICH to compare with, besides the build's hosts")
    add("--rows", metavar="LIST", help=f"of {', '.join(ROWS)}")
    add("--columns", metavar="LIST", help=f"of {', '.join(COLUMNS)}")
    add("--hosts", metavar="LIST", help="the MPIs to put plumb on, such as openmpi")
    add("--peers", metavar="LIST", help="the MPIs to run alone, such as openmpi4,mpich; or none")
    add("--rounds", type=int, default=3, help="turns for each contender (default: 3)")
    add("--seconds", type=float, default=0.03, help="for each case and turn (default: 0.03)")
    add("--output", type=Path, metavar="DIR", help="for the tables, plots and log "
        "(default: bench/results in the build)")
    add("--demo", action="store_true", help="five small operations, beside Open MPI")
    if parser.parse_args().demo:
        parser.set_defaults(**DEMO)
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not 0 < arguments.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 3600")
    return arguments


def chosen(text: str | None, known: list[str], option: str) -> list[str]:
    """The names in a comma-separated list, or all that are known if there is none."""
    if text is None:
        return known
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= set(known):
        raise SetupError(f"{option} {text!r}: choose from {', '.join(dict.fromkeys(known))}")
    return names


def chosen_mpis(text: str | None, mpis: list[Mpi], option: str, *more: str) -> list[Mpi]:
    names = chosen(text, [name for mpi in mpis for name in (mpi.family, mpi.key)] + [*more], option)
    return [mpi for mpi in mpis if mpi.family in names or mpi.key in names]


def compare(arguments: argparse.Namespace) -> int:
    build = arguments.build.resolve()
    hosts = hosts_of(build)
    peers = hosts + [identify(prefix.resolve() / "bin" / "mpicc",
                              prefix.resolve() / "bin" / "mpiexec") for prefix in arguments.mpi]
    if len({mpi.name for mpi in peers}) < len(peers):
        raise SetupError("--mpi names a version that is already a host or a peer; leave it out")
    contenders = list(contenders_of(chosen_mpis(arguments.hosts, hosts, "--hosts"),
                                    chosen_mpis(arguments.peers, peers, "--peers", "none")))
    rows = chosen(arguments.rows, ROWS, "--rows")
    built = [column for column in COLUMNS
             if column not in FABRICS or any(build.glob(f"lib*/**/plumb/*{column}*.so"))]
    columns = chosen(arguments.columns, built, "--columns")
    targets = [target for column in COLUMNS if column in columns for target in all_targets()
               if target.row in rows and target.column == column]
    plotted = [column for column in MAIN_COLUMNS if column in columns and "plots" in rows]
    if not targets and not plotted:
        raise SetupError("none of these rows has a target in these columns")
    if plotted and importlib.util.find_spec("matplotlib") is None:
        raise SetupError("the plots need matplotlib; install it, or choose other --rows")
    if not (build / "bin" / "plumb-mpi").is_file():
        raise SetupError(f"{build} has no bin/plumb-mpi yet; build it first")

    output = arguments.output or build / "bench" / "results"
    output.mkdir(parents=True, exist_ok=True)
    runner = Runner(build, arguments.seconds, output / "jobs.log")
    needs = [need for target in targets for need in target.needs(contenders)]
    jobs = schedule([*needs, *sweep_needs(plotted, contenders)], contenders) * arguments.rounds
    for number, (contender, probes) in enumerate(jobs, start=1):
        if sys.stderr.isatty():
            print(f"[{number}/{len(jobs)}] {contender.name}, {probes[0].column}\033[K", end="\r",
                  file=sys.stderr)
        runner.measure(contender, probes)
    if sys.stderr.isatty():
        print("\033[K", end="", file=sys.stderr, flush=True)

    results = runner.results
    verdicts = [judge(target, own, contenders, results)
                for own in contenders if own.plumb for target in targets]
    markdown = as_markdown(verdicts, results)
    print(markdown, end="")
    (output / "results.md").write_text(markdown)
    (output / "results.json").write_text(as_json(verdicts, results))
    if plotted:
        draw_plots(plotted, contenders, results, output)
    print(f"\nThe figures and the output of every job are in {output}.")
    return 1 if any(contender.plumb for contender, _ in results.failures) else 0


if __name__ == "__main__":
    try:
        sys.exit(compare(parse_arguments()))
    except (SetupError, OSError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
