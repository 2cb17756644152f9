"""Checks that a build's flags reach every source file, and that none is turned off again."""

import argparse
import json
import re
import shlex
import sys
from pathlib import Path

SILENCING = re.compile(r"-w|-Wno-.*|-fno-sanitize=.*|-fsanitize-recover.*|-fno-lto"
                       r"|-fsanitize-(ignore|black)list.*|-fpack-struct.*")
SILENCING_IN_SOURCE = re.compile(r"diagnostic\s+ignored|no_sanitize|pragma\s+pack"
                                 r"|gnu::packed|__attribute__\s*\(\(_*packed")
PRODUCT_FOLDERS = ("src", "transports", "include")


def sources_of(path):
    """The files behind one compile command: those that a unity source includes, or itself."""
    if path.parent.name != "Unity":
        return [path]
    return [Path(name) for name in re.findall(r'#include "(.*)"', path.read_text())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("--everywhere", default="", help="flags of every C and C++ file")
    parser.add_argument("--product", default="", help="flags of every file that is installed")
    parser.add_argument("--unoptimised", type=Path, help="a folder that needs no --product flags")
    parser.add_argument("--complete", action="store_true", help="every source must be compiled")
    options = parser.parse_args()

    product = {path for folder in PRODUCT_FOLDERS for path in (options.root / folder).rglob("*")
               if path.suffix in (".c", ".cpp", ".h", ".hpp")}
    faults = [f"{path} turns a check off" for path in product
              if SILENCING_IN_SOURCE.search(path.read_text())]
    optimised = {path for path in product
                 if not (options.unoptimised and path.is_relative_to(options.unoptimised))}
    compiled = set()
    for entry in json.loads((options.build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if path.suffix not in (".c", ".cc", ".cpp", ".cxx"):
            continue
        sources = sources_of(path)
        compiled.update(sources)
        flags = shlex.split(entry["command"])
        levels = [flag for flag in flags if flag.startswith("-O")]
        in_force = set(flags) - set(levels) | set(levels[-1:])
        wanted = options.everywhere.split()
        # A unit test may compile a copy of its own.
        output = Path(entry["directory"], flags[flags.index("-o") + 1])
        if optimised.intersection(sources) and not output.is_relative_to(options.build / "tests"):
            wanted += options.product.split()
        faults += [f"{path} lacks {flag}" for flag in wanted if flag not in in_force]
        faults += [f"{path} has {flag}" for flag in flags if SILENCING.fullmatch(flag)]

    if options.complete:
        # A file named *_absent stands in for a dependency that a build with tests always has.
        faults += [f"{path} is not compiled" for path in product - compiled
                   if path.suffix in (".c", ".cpp") and not path.stem.endswith("_absent")]
    if not product & compiled:
        faults.append("no compile command is for a source of plumb")
    print(f"checked {len(compiled)} sources", *sorted(faults), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
