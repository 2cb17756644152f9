"""The profile, the hang report, places and names, under one host MPI.

Usage: mpi_test.py HOST PLUMB_MPI MPIEXEC MPICC MPIFORT
"""

import concurrent.futures
import json
import os
import pathlib
import re
import sys
import tempfile
import unittest
from xml.etree import ElementTree

import jobs

HOST, PLUMB_MPI, MPIEXEC, MPICC, MPIFORT = sys.argv[1:6]
FOLDER = tempfile.TemporaryDirectory()
HALO = ', on window "halo"'


def build(compiler, name, *words):
    path = f"{FOLDER.name}/{name}"
    jobs.run([compiler, "-g", "-o", path, *words], jobs.HERE)
    return path


def job(ranks, *words):
    return [MPIEXEC, "-n", str(ranks), PLUMB_MPI, *words]


def profile(command, **settings):
    return jobs.one_report(jobs.run(command, FOLDER.name, PLUMB_PROFILE="1", **settings))


def at(mark):
    return jobs.place("mpi_habits.c", mark)


HABITS = build(MPICC, "habits", "mpi_habits.c")
ADVICE = {
    "malloc": f"ranks of the same node cannot map .* 100 operations .*{at('fill')}.* MPI_Alloc_mem",
    "flush_each": f"MPI_Win_flush follows every small put of {at('flushed_put')}, 99 times",
    "contended": "MPI_Win_lock found the lock of rank 2 contended",
    "misaligned": "MPI_Accumulate had a misaligned origin buffer in 3 calls",
    "remote_flag": "MPI_Fetch_and_op polls a flag .* plumb_mpi_signal_wait",
    "local_flag": "MPI_Win_sync polls a flag .* plumb_mpi_signal_wait",
}


class Profile(unittest.TestCase):
    def assert_advice(self, report, marks):
        self.assertEqual(len(jobs.advice_in(report)), len(marks), report)
        for mark in marks:
            self.assertRegex(report, f"advice: {at(mark)}: {ADVICE[mark]}")

    def test_each_habit_gets_its_advice_and_no_twin_gets_any(self):
        report = profile(job(3, HABITS, "habits"))
        self.assert_advice(report, ADVICE)
        self.assertRegex(report, r"^plumb profile: 3 ranks .*, [\d.]+ m?s of it waiting")
        self.assertLess(len(report.splitlines()), 64)

    def test_it_says_whether_own_memory_was_moved(self):
        report = profile(job(3, HABITS, "memory"), PLUMB_MAP_OWN_MEMORY="1")
        self.assertRegex(report, f"window made at {at('malloc')}: .* its own memory was moved")
        self.assertRegex(report, f"from {at('stack')} was not moved: .*stack")
        [advice] = jobs.advice_in(report)
        self.assertRegex(advice, f"^{at('stack')}: .* MPI_Alloc_mem, and")

    def test_other_memory_would_not_help_across_nodes(self):
        report = profile(job(3, HABITS, "habits"), PLUMB_TRANSPORTS="tcp,self")
        self.assert_advice(report, ADVICE.keys() - {"malloc"})
        self.assertRegex(report, rf" tcp +MPI_Fetch_and_op at {at('remote_flag')}")

    def test_names_stay_text_in_the_trace_and_the_picture(self):
        name = os.fsdecode(b'<a href="x">&\\ \xc3\xa9 \xff\n{}')
        shown = 'window "<a href="x">&\\ \xe9 \ufffd?{}"'
        report = profile(job(3, HABITS, name), PLUMB_PROFILE_TRACE="trace.json",
                         PLUMB_PROFILE_PICTURE="picture.svg")
        self.assertIn(f"{shown} (2 windows)", report)
        events = json.loads(pathlib.Path(FOLDER.name, "trace.json").read_bytes())["traceEvents"]
        gets = [event for event in events if event["name"] == "MPI_Get"]
        self.assertCountEqual([(get["pid"], get["args"]["route"]) for get in gets],
                              [(1, "shm"), (2, "self"), (3, "self")])
        for get in gets:
            self.assertEqual((get["args"]["window"], get["args"]["bytes"]), (shown, 2**19))
            self.assertRegex(get["args"]["place"], at("in_part"))
        picture = ElementTree.parse(f"{FOLDER.name}/picture.svg")
        self.assertCountEqual([title.text for title in picture.iterfind(".//{*}title")],
                              [f"rank {origin} to rank {target}: 524288 bytes"
                               for origin, target in ((0, 1), (1, 1), (2, 2))])
        self.assertIn(f"1572864 bytes in {shown}", picture.getroot().itertext())

    def test_ranks_may_disagree(self):
        others = ["-n", "2", "env", "PLUMB_PROFILE=1", PLUMB_MPI, HABITS, "part"]
        output = jobs.run([*job(1, HABITS, "part"), ":", *others])
        self.assertRegex(jobs.one_report(output), "^plumb profile: 2 ranks ")


class Places(unittest.TestCase):
    def test_fortran(self):
        program = build(MPIFORT, "binding", "-O2", "-w", "-J", FOLDER.name, "binding.F90")
        report = profile(job(1, program))
        self.assertIn('window "from Fortran"', report)
        for mark in ("header", "module", "f08"):
            self.assertRegex(report, f"MPI_Put at {jobs.place('binding.F90', mark)}")

    def test_a_tool_in_the_program_or_in_a_library(self):
        tool = build(MPICC, "libtool.so", "-O2", "-shared", "-fPIC", "wrapping_tool.c")
        for part in (tool, "wrapping_tool.c"):
            program = build(MPICC, "wrapped", "mpi_habits.c", part)
            report = profile(job(3, program, "habits"), PLUMB_PROFILE_TRACE="tool.json")
            trace = pathlib.Path(FOLDER.name, "tool.json").read_text()
            self.assertRegex(report, f"most at {at('fill')}")
            for site in set(re.findall(r'"place":"(.*?)"', trace)):
                self.assertRegex(site, r"mpi_habits.c:\d+$")

    def test_without_debug_information_there_is_the_function(self):
        program = build(MPICC, "bare", "-g0", "mpi_habits.c")
        self.assertRegex(profile(job(1, program, "part")), r"MPI_Get at \S+bare\+0x\w+ \(parts\)")

    if HOST == "openmpi":  # Debian's mpi4py is built for it.
        def test_python(self):
            output = jobs.run(job(1, sys.executable, str(jobs.HERE / "binding.py")),
                              PLUMB_PROFILE="1", PLUMB_AUDIT="1")
            inner, outer = (jobs.place("binding.py", mark) for mark in ("inner", "outer"))
            self.assertRegex(jobs.one_report(output), f"MPI_Put at {inner}")
            self.assertRegex(output, f"plumb audit: rank 0: put at {outer}: origin")


class Names(unittest.TestCase):
    def test_the_key_and_the_call_name_a_window_alike(self):
        *named, nameless = jobs.run(job(1, HABITS, "names")).splitlines()
        error = nameless.removeprefix("[] MPI_Put: ")
        self.assertNotIn('window "', error)
        self.assertEqual(named, [f'[{name}] MPI_Put: window "{name}": {error}'
                                 for name in ("first", "second", "third")])


class Hangs(unittest.TestCase):
    def test_each_wait_names_the_stopped_rank_alone(self):
        def line(rank, call, mark, goal, window=HALO):
            return jobs.waiting(rank, call, jobs.place("mpi_hangs.c", mark), window, goal)

        held = "the lock of rank 1, held by rank 2"
        nameless = ", on window made at " + jobs.place("mpi_hangs.c", "nameless")
        steps = {
            "create": [line(rank, "MPI_Win_allocate", "create", "rank 2 to arrive", "")
                       for rank in (0, 1)],
            "start": [line(0, "MPI_Win_start", "start", "rank 2 to post")],
            "wait": [line(1, "MPI_Win_wait", "wait", "rank 2 to complete")],
            "lock": [line(0, "MPI_Win_lock", "lock", held),
                     line(1, "MPI_Win_lock_all", "lock_all", held)],
            "free": [line(rank, "MPI_Win_free", "free", "rank 2 to arrive", nameless)
                     for rank in (0, 1)],
        }
        by_message = {
            "flush": [line(0, "MPI_Win_flush", "flush", "rank 2 to answer"),
                      line(1, "MPI_Wait", "request", "rank 2 to answer")],
            "flush_all": [line(0, "MPI_Win_flush_all", "flush_all", "rank 2 to answer"),
                          line(1, "MPI_Waitany", "any_request", "rank 2 to answer")],
        }
        program = build(MPICC, "hangs", "mpi_hangs.c")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            mapped = pool.submit(jobs.run_hangs, job(3, program), steps)
            jobs.run_hangs(job(3, program, "messages"), steps | by_message,
                           PLUMB_TRANSPORTS="tcp,self")
            mapped.result()


if __name__ == "__main__":
    with FOLDER:
        unittest.main(argv=sys.argv[:1] + sys.argv[6:])
