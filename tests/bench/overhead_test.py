"""The overhead benchmark reports each row for each host, and the adapter starts no thread."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

OVERHEAD = Path(__file__).resolve().parents[2] / "bench" / "overhead.py"


def overhead(*options):
    return subprocess.run([sys.executable, "-B", OVERHEAD, *options], text=True,
                          capture_output=True)


class Overhead(unittest.TestCase):
    def test_each_host_gets_its_table(self):
        done = overhead("--build", os.environ["PLUMB_TEST_BUILD"], "--rounds", "1",
                        "--seconds", "0.001")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(re.findall(r"### (\D+) \d", done.stdout), ["Open MPI", "MPICH"])
        self.assertEqual(len(re.findall(r"(\| [+-][\d.]+% +){3}\|", done.stdout)), 10)
        self.assertEqual(len(re.findall(r"Threads.*(\| \+0\.0% +){3}\|", done.stdout)), 2)

    def test_a_folder_that_is_no_build_is_refused(self):
        done = overhead("--build", OVERHEAD.parent)
        self.assertEqual(done.returncode, 2)
        self.assertIn("is not a build of plumb", done.stderr)


if __name__ == "__main__":
    unittest.main()
