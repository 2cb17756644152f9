"""The comparison's verdicts, its handling of a failing MPI, and runs of the whole command."""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = HERE.parent.parent / "bench"
BUILD = Path(os.environ["PLUMB_TEST_BUILD"])
sys.path.insert(0, str(BENCH))

contenders, jobs, targets = map(importlib.import_module, ["contenders", "jobs", "targets"])
OPEN_MPI = next(host for host in contenders.hosts_of(BUILD) if host.family == "openmpi")


class Compare(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compare(self, *options, status=0):
        done = subprocess.run([sys.executable, "-B", BENCH / "compare.py", "--build", BUILD,
                               "--output", self.scratch, "--rounds", "1", "--seconds", "0.002",
                               *options], text=True, capture_output=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self):
        return json.loads((self.scratch / "results.json").read_text())

    def test_the_demo_sets_five_rows_beside_open_mpi(self):
        printed = self.compare("--demo").stdout
        self.assertIn("| compare-and-swap, int64", printed)
        rows = self.report()["targets"]
        self.assertEqual([row["row"] for row in rows], ["put", "get", "burst", "fetch-add", "cas"])
        for row in rows:
            self.assertEqual(row["peer"], OPEN_MPI.name)
            self.assertAlmostEqual(row["result"], row["plumb"] / row["against"])
            words = (f"{1 / row['result']:.1f} times faster" if row["result"] < 1
                     else f"{row['result']:.1f} times slower")
            self.assertIn(f"  {row['title']}: {words} than {OPEN_MPI.name}\n", printed)

    def test_every_case_runs_on_plumb_and_is_plotted(self):
        self.compare("--hosts", "openmpi", "--peers", "none", "--columns", "allocated,tcp",
                     "--rows", "operations,handover,programs,threads,crowd,idle,plots")
        self.assertEqual(self.report()["failures"], [])
        self.assertEqual(sorted(plot.stem for plot in self.scratch.glob("*.png")),
                         ["bandwidth", "latency", "misalignment"])

    def test_a_program_comes_with_the_share_that_its_peer_spends_communicating(self):
        done = self.compare("--rows", "table", "--hosts", "openmpi", "--peers", "openmpi")
        row, = self.report()["targets"]
        compute, = (each["figure"] for each in self.report()["figures"]
                    if each["case"] == "table-compute")
        self.assertAlmostEqual(row["communicating"], 1 - compute / row["against"])
        self.assertIn(f"{row['communicating']:.0%} communicating", done.stdout)

    def test_the_sweep_lists_the_cells_above_1_and_draws_its_map(self):
        done = self.compare("--sweep", "--sizes", "2,64k", "--hosts", "openmpi",
                            "--peers", "openmpi", "--seconds", "0.0005")
        cells = self.report()["targets"]
        self.assertEqual(len(cells), 2 * 3 * 4 * 4)
        self.assertEqual(len(re.findall(r"^\| \w+-\w+ (?:2|64K) ", done.stdout, re.MULTILINE)),
                         sum(cell["result"] > 1 for cell in cells))
        self.assertTrue((self.scratch / "sweep.png").is_file())

    def test_a_bad_filter_is_answered_with_the_choices(self):
        self.assertIn("fetch-add", self.compare("--rows", "fetch", status=2).stderr)

    def test_a_failing_mpi_loses_only_the_cases_that_fail(self):
        library = self.scratch / "faulty.so"
        subprocess.run([OPEN_MPI.mpicc, "-shared", "-fPIC", HERE / "faulty_mpi.c", "-o", library],
                       check=True)
        launcher = self.scratch / "mpiexec"
        launcher.write_text('#!/bin/sh\n'
                            f'exec "{OPEN_MPI.mpiexec}" -x LD_PRELOAD="{library}" "$@"\n')
        launcher.chmod(0o755)
        peer = contenders.Contender(replace(OPEN_MPI, mpiexec=launcher))
        runner = jobs.Runner(BUILD, 0.002, self.scratch / "log")
        wrong = ["get", "replace", "flag", "send", "stencil", "transpose", "table", "queue",
                 "get-fence:64", "accumulate-pscw:2", "accumulate-lock:64"]
        cases = [*wrong, "signal", "put", "deferred-lock", "cas", "idle-flush", "lock"]
        runner.measure(peer, [jobs.Probe("allocated", case) for case in cases])

        self.assertEqual({probe.case: why for (_, probe), why in runner.results.failures.items()},
                         {**dict.fromkeys(wrong, "wrong data"), "signal": "not supported",
                          "deferred-lock": "crashed", "idle-flush": "hung"})
        self.assertEqual([probe.case for _, probe in runner.results.figures],
                         ["put", "cas", "lock"])

    def test_a_verdict_takes_the_best_round_of_the_fastest_sound_peer(self):
        own = contenders.Contender(OPEN_MPI, plumb=True)
        slow, fast, wrong = (contenders.Contender(replace(OPEN_MPI, version=version))
                             for version in "123")
        probe = jobs.Probe("allocated", "put")
        results = jobs.Results()
        for contender, figure in ((own, 11), (own, 30), (slow, 20), (fast, 10), (wrong, 1)):
            results.record(contender, probe, figure)
        results.fail(wrong, probe, "wrong data")

        def verdict(goal):
            found = targets.judge(targets.race("put", "put", probe, goal), own,
                                  [own, slow, fast, wrong], results)
            return found.word, found.rival, found.score

        self.assertEqual(verdict(1), ("met", fast, 1.1))
        self.assertEqual(verdict(0.99), ("MISSED", fast, 1.1))
        results.fail(own, probe, "hung")
        self.assertEqual(verdict(1), ("FAILED: hung", None, None))

    def test_figures_count_only_if_plumb_used_the_transport(self):
        line = "plumb stats: rank=0 puts=9 bounced=0 self=1 shm={} cma=0 tcp=9 ofi=0 ucx=0\n"
        tcp = jobs.Probe("tcp", "put")
        self.assertTrue(jobs.plumb_carried(line.format(0), tcp))
        self.assertFalse(jobs.plumb_carried(line.format(0) + line.format(10), tcp))
        self.assertFalse(jobs.plumb_carried("", tcp))


if __name__ == "__main__":
    unittest.main()
