"""plumb-bench as a user runs it."""

import itertools
import json
import os
import subprocess
import unittest
from pathlib import Path

BIN = Path(os.environ["PLUMB_TEST_BUILD"]) / "bin"
WINDOWS = ["allocated", "shared", "created", "dynamic"]


def bench(*options, ranks=None, **variables):
    launcher = [BIN / "plumbrun", "-n", str(ranks)] if ranks else []
    return subprocess.run([*launcher, BIN / "plumb-bench", *options], text=True, timeout=100,
                          capture_output=True, env={**os.environ, **variables})


class PlumbBench(unittest.TestCase):
    def test_json_has_every_possible_combination(self):
        done = bench("--json", "--seconds", "0.001", "--windows", ",".join(WINDOWS),
                     "--sizes", "8, 4 kB", "--offsets", "1:8,0:3", ranks=2)
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = json.loads(done.stdout)["results"]
        expected = [*itertools.product(WINDOWS, ["put", "get"], [8, 4096], [8, 3]),
                    *itertools.product(WINDOWS, ["accumulate"], [8, 4096], [8]),
                    *itertools.product(WINDOWS, ["fetch-add"], [8], [8])]
        self.assertCountEqual([(row["window"], row["operation"], row["bytes"], row["target_offset"])
                               for row in rows], expected)
        for row in rows:
            for figure in ("latency_seconds", "bytes_per_second", "memcpy_seconds",
                           "socket_seconds"):
                self.assertGreater(row[figure], 0)
        self.assertIn(f"{len(rows)} of {len(rows)}", done.stderr)
        handovers = json.loads(done.stdout)["handover"]
        self.assertEqual([row["window"] for row in handovers], WINDOWS)
        for row in handovers:
            self.assertGreater(min(row["flag_idiom_seconds"], row["signalled_put_seconds"]), 0)

    def test_handing_over_alone(self):
        for ranks in (3, None):
            done = bench("--seconds", "0.001", "--operations", "Handover", ranks=ranks)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertRegex(done.stdout,
                             r"signalled put us\nallocated( +[\d.]+){2}\ncreated( +[\d.]+){2}\n$")

    def test_the_table_names_the_transport(self):
        options = ["--seconds", "0.001", "--windows", "Created", "--sizes", "1,1M",
                   "--operations", "put", "--offsets", "1:3"]
        for ranks, transport in ((3, "tcp"), (None, "self")):
            done = bench(*options, ranks=ranks, PLUMB_TRANSPORTS="tcp,self")
            self.assertEqual(done.returncode, 0, done.stderr)
            title, _, *rows = done.stdout.splitlines()
            self.assertTrue(title.endswith(f"over {transport}"), title)
            self.assertEqual([row.split()[:4] for row in rows],
                             [["created", "put", size, "1:3"] for size in ("1", "1048576")])

    def test_bad_options_are_named(self):
        for options, word in ((["--sizes", "0"], "--sizes"), (["--sizes", "2G"], "2G"),
                              (["--offsets", "3"], "1:3"), (["--windows", "heap"], "dynamic"),
                              (["--seconds", "nan"], "--seconds"), (["--operations", ","], "empty"),
                              (["--operations", "fetch-add", "--sizes", "16"], "size of 8")):
            done = bench(*options)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(word, done.stderr)

    def test_help_and_version(self):
        self.assertIn("plumbrun -n 2 plumb-bench", bench("--help").stdout)
        self.assertRegex(bench("--version").stdout, r"^plumb-bench \d+\.\d+\.\d+\n$")


if __name__ == "__main__":
    unittest.main()
