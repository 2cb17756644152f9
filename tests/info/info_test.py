"""Runs plumb-info as a user would, alone and under plumbrun."""

import json
import os
import subprocess
import unittest


def run(*command, **variables):
    variables.setdefault("PLUMB_TRANSPORTS", "^ofi,ucx")  # They take long to load.
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True,
                          errors="replace", timeout=60, check=False)


def by(field, rows):
    return {row[field]: row for row in rows}


class Alone(unittest.TestCase):
    def test_every_transport_is_usable(self):
        result = run("plumb-info", "--json", PLUMB_TRANSPORTS="all")
        self.assertEqual(result.returncode, 0, result.stderr)
        found = json.loads(result.stdout)
        self.assertEqual({row["name"]: row["problem"] for row in found["transports"]},
                         dict.fromkeys(["self", "shm", "cma", "tcp", "ofi", "ucx"], ""))
        self.assertEqual(by("name", found["transports"])["tcp"]["abilities"], ["message"])
        self.assertEqual(found["machine"]["page_size"], os.sysconf("SC_PAGESIZE"))
        self.assertIn((16, 8), [(row["size"], row["alignment"]) for row in found["elements"]])
        self.assertEqual(found["links"], [])

    def test_the_node_and_its_memory_lock_limit(self):
        text = run("sh", "-c", "ulimit -l 48 && plumb-info").stdout
        self.assertRegex(text, f"\nNodes\n  {os.uname().nodename}: .*\n"
                               "    rank 0: memory-lock limit 48 KiB.*\n$")

    def test_settings_have_values_and_sources(self):
        text = run("plumb-info", PLUMB_TIMEOUT="2 Min", PLUMB_TRANSPORTS="TCP").stdout
        self.assertIn("PLUMB_TIMEOUT = 120s (environment)", text)
        self.assertIn("PLUMB_STATS = false (default)", text)
        self.assertRegex(text, "shm +not usable: PLUMB_TRANSPORTS")

    def test_all_bad_settings_are_named_at_once(self):
        result = run("plumb-info", "--json", PLUMB_ALIGNMENT="48", PLUMB_STATS="\udcff",
                     PLUMB_AUDITS="1")
        self.assertEqual(result.returncode, 1)
        self.assertEqual(len(json.loads(result.stdout)["problems"]), 2)
        self.assertIn('PLUMB_ALIGNMENT="48"', result.stderr)
        self.assertEqual(result.stderr.count("did you mean PLUMB_AUDIT?"), 1)

    def test_options(self):
        self.assertIn("Example:", run("plumb-info", "--help").stdout)
        self.assertRegex(run("plumb-info", "--version").stdout, r"^plumb-info \d+\.\d+\.\d+\n$")
        self.assertEqual(run("plumb-info", "--jason").returncode, 2)


class Launched(unittest.TestCase):
    def test_every_pair_is_tried(self):
        result = run("plumbrun", "-n", "3", "plumb-info", "--json", PLUMB_TRANSPORTS="tcp")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(json.loads(result.stdout)["links"],
                         [{"from": origin, "to": target, "transports": ["tcp"], "used": ["tcp"],
                           "works": True}
                          for origin in range(3) for target in range(3) if origin != target])

    def test_alike_links_share_a_line_and_a_job_warns_once(self):
        result = run("plumbrun", "-n", "3", "plumb-info", PLUMB_TIMEOUTS="1")
        self.assertIn("0 -> 1-2: ok; joined by shm", result.stdout)
        self.assertEqual(result.stderr.count("did you mean PLUMB_TIMEOUT?"), 1)

    def test_ranks_that_cannot_meet_say_why(self):
        result = run("plumbrun", "-n", "2", "plumb-info", PLUMB_TRANSPORTS="self")
        self.assertEqual(result.returncode, 1)
        self.assertIn("PLUMB_TRANSPORTS", result.stderr)
        self.assertRegex(result.stdout,
                         "(?s)ranks 0-1: memory-lock.*\nProblems\n.*PLUMB_TRANSPORTS")

    def test_a_bad_setting_on_another_rank_is_reported(self):
        result = run("plumbrun", "-n", "2", "sh", "-c",
                     '[ "$PMI_RANK" = 0 ] || export PLUMB_ALIGNMENT=48; exec plumb-info --json')
        self.assertEqual(result.returncode, 1)
        self.assertRegex(json.loads(result.stdout)["problems"][0], "rank 1.*PLUMB_ALIGNMENT")


if __name__ == "__main__":
    unittest.main()
