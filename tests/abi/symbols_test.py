"""What libplumb publishes. Usage: symbols_test.py NM READELF LIBRARY"""

import pathlib
import re
import subprocess
import sys
import unittest

NM, READELF, LIBRARY = sys.argv[1:4]
HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LISTED = (HERE / "symbols.txt").read_text().split()


def names_in(path):
    """The functions and constants of the C API that a file mentions."""
    return set(re.findall(r"\bplumb_\w+(?=\()|\bPLUMB_\w+", path.read_text()))


class Symbols(unittest.TestCase):
    def test_the_library_exports_the_list_and_no_more(self):
        table = subprocess.check_output([NM, "-D", "--defined-only", LIBRARY], text=True)
        # Some linkers list the version itself as an absolute symbol.
        exported = [line.split()[2] for line in table.splitlines() if line.split()[1] != "A"]
        self.assertCountEqual(exported, LISTED)

    def test_the_soname(self):
        dynamic = subprocess.check_output([READELF, "-d", LIBRARY], text=True)
        self.assertIn("[libplumb.so.0]", dynamic)

    def test_every_name_is_exported_frozen_and_documented(self):
        public = names_in(ROOT / "include/plumb/plumb.h") - {"PLUMB_PLUMB_H", "PLUMB_ENUM_BASE"}
        self.assertCountEqual([name for name in public if name.islower()],
                              [symbol.partition("@")[0] for symbol in LISTED])
        self.assertEqual(public - names_in(HERE / "frozen.c"), set())
        self.assertEqual(public - names_in(ROOT / "docs/api.md"), set())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
