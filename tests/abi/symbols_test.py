"""What libplumb and the adapters publish. Usage: symbols_test.py NM READELF LIBRARY ADAPTER..."""

import pathlib
import re
import subprocess
import sys
import unittest

NM, READELF, LIBRARY, *ADAPTERS = sys.argv[1:]
HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LISTED = (HERE / "symbols.txt").read_text().split()


def names_in(path):
    """The functions and constants of the C API that a file mentions."""
    return set(re.findall(r"\bplumb_\w+(?=\()|\bPLUMB_\w+", path.read_text()))


def exports_of(library):
    table = subprocess.check_output([NM, "-D", "--defined-only", library], text=True)
    # Some linkers list the version itself as an absolute symbol.
    return [line.split()[2] for line in table.splitlines() if line.split()[1] != "A"]


class Symbols(unittest.TestCase):
    def test_the_library_exports_the_list_and_no_more(self):
        self.assertCountEqual(exports_of(LIBRARY), LISTED)

    def test_each_adapter_has_its_list(self):
        listed = (HERE / "mpi_symbols.txt").read_text().split()
        for adapter in ADAPTERS:
            own = [name for name in exports_of(adapter) if name.startswith("plumb")]
            self.assertCountEqual(own, listed)
        public = names_in(ROOT / "include/plumb/mpi.h") - {"PLUMB_MPI_H"}
        self.assertEqual(public - set(listed), set())
        self.assertEqual(public - names_in(HERE / "frozen_mpi.c"), set())
        self.assertEqual(public - names_in(ROOT / "docs/signals.md"), set())

    def test_the_soname(self):
        dynamic = subprocess.check_output([READELF, "-d", LIBRARY], text=True)
        self.assertIn("[libplumb.so.0]", dynamic)

    def test_every_name_is_exported_frozen_and_documented(self):
        public = names_in(ROOT / "include/plumb/plumb.h") - {"PLUMB_PLUMB_H", "PLUMB_ENUM_BASE"}
        self.assertCountEqual([name for name in public if name.islower()],
                              [symbol.partition("@")[0] for symbol in LISTED])
        self.assertEqual(public.difference(*map(names_in, HERE.glob("frozen*.c"))), set())
        self.assertEqual(public - names_in(ROOT / "docs/api.md"), set())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
