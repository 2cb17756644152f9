"""Checks that folders depend one way, in the order of their CMakeLists.txt files."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/plumb"
WINDOW = "src/window"
SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folders_in_order(root: Path) -> list[str]:
    """Each layer after those that it may use. The parts of src/window come before its own files."""
    order = re.findall(r"add_subdirectory\((src/\w+|transports)\)",
                       (root / "CMakeLists.txt").read_text())
    parts = re.findall(r"add_subdirectory\((\w+)\)", (root / WINDOW / "CMakeLists.txt").read_text())
    place = order.index(WINDOW)
    return [*order[:place], *(f"{WINDOW}/{part}" for part in parts), *order[place:]]


def allowed_folders(root: Path) -> dict[str, set[str]]:
    """For each folder, those from which it may include."""
    order = folders_in_order(root)
    allowed = {folder: set(order[:index + 1]) for index, folder in enumerate(order)}
    allowed["src/mpi"].remove("src/api")  # The two front doors do not know each other.
    for folder in ("src/api", "src/mpi", "src/tools"):
        allowed[folder].add(PUBLIC)
    allowed[PUBLIC] = {PUBLIC}
    allowed["examples"] = {PUBLIC, "examples"}
    return allowed


def violations(root: Path) -> Iterator[str]:
    for folder, allowed in allowed_folders(root).items():
        for source in sorted((root / folder).rglob("*")):
            if source.suffix not in SOURCE_SUFFIXES:
                continue
            for number, line in enumerate(source.read_text().splitlines(), start=1):
                include = INCLUDE.match(line)
                if not include:
                    continue
                places = (source.parent, root / "src", root, root / "include")
                headers = [(place / include[1]).resolve() for place in places]
                header = next((header for header in headers if header.is_file()), None)
                if header and not any(header.is_relative_to(root / name) for name in allowed):
                    yield (f"{source.relative_to(root)}:{number}: {folder} may not include "
                           f"{header.relative_to(root)}")


def main() -> int:
    found = list(violations(Path(__file__).resolve().parent.parent))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
