#!/usr/bin/python3
"""Runs one plain-MPI benchmark with and without plumb, and judges the ratios against the targets.

The exit status is 1 if plumb crashed, hung or gave wrong data. A missed target does not change it.

examples:
  bench/compare.py --build build/release --mpi /opt/openmpi-5 --mpi /opt/mpich-5
  bench/compare.py --rows put,cas --columns tcp --hosts openmpi --peers none
  bench/compare.py --rows handover,programs --rounds 2
  bench/compare.py --sweep
  bench/compare.py --sweep --rows put-fence,get --columns created --sizes 32,64k
"""

import argparse
import importlib.util
import sys
from pathlib import Path

from contenders import COLUMNS, FABRICS, Mpi, SetupError, contenders_of, hosts_of, identify
from curves import curve_needs, draw_plots
from jobs import ROOT, Runner, schedule
from sweep import SIZES, SWEEP_GROUPS, SWEPT_COLUMNS, draw_map, sweep_targets
from tables import as_json, as_markdown, in_plain_words
from targets import GROUPS, MAIN_COLUMNS, OPERATIONS, Target, all_targets, judge

ROWS = [*dict.fromkeys(target.row for target in all_targets()), "plots"]
DEMO = {"rows": ",".join(row for row, *_ in OPERATIONS[:5]), "columns": "allocated",
        "hosts": "openmpi", "peers": "openmpi"}
SWEEP = {"seconds": 0.003}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build" / "release", metavar="DIR",
        help="a build of plumb (default: build/release)")
    add("--mpi", type=Path, action="append", default=[], metavar="PREFIX",
        help="one more Open MPI or MPICH to compare with, besides the build's hosts")
    add("--rows", metavar="LIST", help=f"of {', '.join(ROWS)}; or the groups {', '.join(GROUPS)}")
    add("--columns", metavar="LIST", help=f"of {', '.join(COLUMNS)}")
    add("--hosts", metavar="LIST", help="the MPIs to put plumb on, such as openmpi")
    add("--peers", metavar="LIST", help="the MPIs to run alone, such as openmpi4,mpich; or none")
    add("--rounds", type=int, default=3, help="turns for each contender (default: 3)")
    add("--seconds", type=float, default=0.03, help="for each case and turn (default: 0.03)")
    add("--output", type=Path, metavar="DIR", help="for the tables, plots and log "
        "(default: bench/results or bench/sweep in the build)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--demo", action="store_true", help="five small operations, beside Open MPI")
    mode("--sweep", action="store_true", help="every power of two from 1 B to 4 MiB, for "
         f"{SWEEP['seconds']} s each; lists the cells above 1 and draws a map. Its rows are such "
         f"as put-flush, in the groups {', '.join(SWEEP_GROUPS)}, and its columns are "
         f"{', '.join(SWEPT_COLUMNS)}")
    add("--sizes", metavar="LIST", help="for the sweep, such as 1,512,64k,4m")
    if parser.parse_args().demo:
        parser.set_defaults(**DEMO)
    if parser.parse_args().sweep:
        parser.set_defaults(**SWEEP)
    arguments = parser.parse_args()
    if arguments.sizes is not None and not arguments.sweep:
        parser.error("--sizes needs --sweep")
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


def chosen_rows(text: str | None, rows: list[str], groups: dict[str, list[str]]) -> list[str]:
    names = chosen(text, [*rows, *groups], "--rows")
    return [row for name in names for row in groups.get(name, [name])]


def chosen_sizes(text: str | None) -> list[int]:
    return sorted({SIZES[name] for name in chosen(text, list(SIZES), "--sizes")})


def chosen_work(arguments: argparse.Namespace, build: Path) -> tuple[list[Target], list[str]]:
    """The targets to judge, and the columns to draw curves for."""
    if arguments.sweep:
        known = list(sweep_targets(chosen_sizes(arguments.sizes)))
        rows = chosen_rows(arguments.rows, [target.row for target in known], SWEEP_GROUPS)
    else:
        known = all_targets()
        rows = chosen_rows(arguments.rows, ROWS, GROUPS)
    built = [column for column in COLUMNS
             if column not in FABRICS or any(build.glob(f"lib*/**/plumb/*{column}*.so"))]
    columns = chosen(arguments.columns, built, "--columns")
    targets = [target for column in COLUMNS if column in columns for target in known
               if target.row in rows and target.column == column]
    return targets, [column for column in MAIN_COLUMNS if column in columns and "plots" in rows]


def compare(arguments: argparse.Namespace) -> int:
    build = arguments.build.resolve()
    hosts = hosts_of(build)
    peers = hosts + [identify(prefix.resolve() / "bin" / "mpicc",
                              prefix.resolve() / "bin" / "mpiexec") for prefix in arguments.mpi]
    if len({mpi.name for mpi in peers}) < len(peers):
        raise SetupError("--mpi names a version that is already a host or a peer; leave it out")
    contenders = list(contenders_of(chosen_mpis(arguments.hosts, hosts, "--hosts"),
                                    chosen_mpis(arguments.peers, peers, "--peers", "none")))
    targets, plotted = chosen_work(arguments, build)
    if not targets and not plotted:
        raise SetupError("none of these rows has a target in these columns")
    if (plotted or arguments.sweep) and importlib.util.find_spec("matplotlib") is None:
        raise SetupError("the plots and the sweep need matplotlib; install it, or run other rows")
    if not (build / "bin" / "plumb-mpi").is_file():
        raise SetupError(f"{build} has no bin/plumb-mpi yet; build it first")

    output = arguments.output or build / "bench" / ("sweep" if arguments.sweep else "results")
    output.mkdir(parents=True, exist_ok=True)
    runner = Runner(build, arguments.seconds, output / "jobs.log")
    needs = [need for target in targets for need in target.needs(contenders)]
    jobs = schedule([*needs, *curve_needs(plotted, contenders)], contenders) * arguments.rounds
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
    markdown = as_markdown(verdicts, results, above=1 if arguments.sweep else None)
    print(markdown, end="")
    (output / "results.md").write_text(markdown)
    (output / "results.json").write_text(as_json(verdicts, results))
    if plotted:
        draw_plots(plotted, contenders, results, output)
    if arguments.sweep:
        draw_map(verdicts, chosen_sizes(arguments.sizes), output / "sweep.png")
    print(f"\nThe figures and the output of every job are in {output}.")
    if arguments.demo:
        print(f"\n{in_plain_words(verdicts)}")
    return 1 if any(contender.plumb for contender, _ in results.failures) else 0


if __name__ == "__main__":
    try:
        sys.exit(compare(parse_arguments()))
    except (SetupError, OSError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
