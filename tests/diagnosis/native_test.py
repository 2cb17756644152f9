"""The profile, the hang report and names in errors, through the native front door.

Usage: native_test.py PLUMBRUN PROGRAM...   Each is native_cases.cpp, optimised differently.
"""

import concurrent.futures
import json
import pathlib
import re
import sys
import tempfile
import unittest

import jobs

PLUMBRUN, *PROGRAMS = sys.argv[1:]
HALO = ', on window "halo"'


def at(mark):
    return jobs.place("native_cases.cpp", mark)


def job(ranks, case, program=PROGRAMS[0]):
    return [PLUMBRUN, "-n", str(ranks), program, case]


class Profile(unittest.TestCase):
    def test_it_names_the_programs_lines_and_not_the_headers(self):
        for program in PROGRAMS:
            report = jobs.one_report(jobs.run(job(4, "habits", program), PLUMB_PROFILE="1"))
            self.assertRegex(report, "^plumb profile: 4 ranks ")
            self.assertRegex(report, rf" 100 +800 .* shm +plumb_put at {at('batched_put')}")
            self.assertRegex(report, rf"window made at {at('unfreed')} \(2 windows\)")
            self.assertRegex(report, rf" 4 +32 .* self, shm +plumb_accumulate at {at('in_half')}")
            for site in re.findall(r" plumb_\w+ at (.*)", report):
                self.assertRegex(site, r"native_cases.cpp:\d+$")
            [advice] = jobs.advice_in(report)
            self.assertRegex(advice, f"^{at('flush_each')}: plumb_flush .* {at('flushed_put')}")

    def test_ranks_may_disagree(self):
        script = '[ "$PMI_RANK" = 0 ] || export PLUMB_PROFILE=1; exec "$0" habits'
        output = jobs.run([PLUMBRUN, "-n", "4", "sh", "-c", script, PROGRAMS[0]])
        self.assertRegex(jobs.one_report(output), "^plumb profile: 3 ranks ")

    def test_the_trace_is_bounded_and_the_counts_stay_exact(self):
        with tempfile.TemporaryDirectory() as folder:
            report = jobs.run(job(1, "many"), folder, PLUMB_PROFILE_TRACE="trace.json",
                              PLUMB_PROFILE_PICTURE="missing/picture.svg")
            events = json.loads(pathlib.Path(folder, "trace.json").read_text())["traceEvents"]
        self.assertRegex(report, rf" 100000 +0 .* at {at('many')}")
        self.assertIn('picture could not be written to "missing/picture.svg": No such', report)
        dropped = int(re.search(r"no room for the briefest (\d+)", report)[1])
        self.assertLessEqual(len(events), 2**16 + 1)
        self.assertEqual(sum(event["ph"] == "X" for event in events) + dropped,
                         int(re.search(r" in (\d+) calls on", report)[1]))

    def test_the_tools_are_silent_unless_asked(self):
        self.assertEqual(jobs.run(job(4, "habits")), "")


class Names(unittest.TestCase):
    def test_errors_have_the_windows_name_if_there_is_one(self):
        nameless, named, other = jobs.run(job(1, "errors")).splitlines()
        self.assertEqual(named, nameless.replace("plumb_flush: ", 'plumb_flush: window "halo": '))
        self.assertNotEqual(named, nameless)
        self.assertEqual(other, "plumb_barrier: the team is null")


class Hangs(unittest.TestCase):
    def test_each_wait_names_the_stopped_rank_alone(self):
        def of_all(call, mark, window):
            return [jobs.waiting(rank, call, at(mark), window, "rank 2 to arrive")
                    for rank in (0, 1, 3)]

        steps = {
            "fence": of_all("plumb_fence", "fence", HALO),
            "barrier": of_all("plumb_barrier", "barrier", ""),
            "create": of_all("plumb_window_allocate", "create", ", on a new window"),
            "signal": [jobs.waiting(0, "plumb_signal_wait", at("signal"), HALO,
                                    r"signal 1 to reach 5 \(it is at 0\)")],
            "lock": [jobs.waiting(rank, "plumb_lock", at("lock"), HALO,
                                  "the lock of rank 1, held by rank 2") for rank in (0, 1)],
        }
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(lambda names: jobs.run_hangs(job(4, "hangs"), steps,
                                                       PLUMB_TRANSPORTS=names),
                          ("shm,self", "tcp,self")))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
