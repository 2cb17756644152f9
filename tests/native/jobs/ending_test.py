"""How a native job starts and ends. Usage: ending_test.py PLUMBRUN PROGRAM"""

import os
import subprocess
import sys
import unittest

PLUMBRUN, PROGRAM = sys.argv[1:3]


def run(way, ranks=None, **settings):
    launcher = [PLUMBRUN, "-n", str(ranks)] if ranks else []
    return subprocess.run([*launcher, PROGRAM, way], env={**os.environ, **settings},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)


class Ending(unittest.TestCase):
    def test_abort_ends_the_job_with_its_status(self):
        for ranks in (None, 3):
            job = run("abort", ranks)
            self.assertEqual((job.returncode, job.stdout.strip()), (7, "last words"), job.stderr)

    def test_an_exception_on_one_rank_waits_for_no_other(self):
        job = run("throw", 3)
        self.assertEqual((job.returncode, job.stdout), (3, "thrown\n"), job.stderr)

    def test_a_destructor_that_fails_ends_the_job(self):
        job = run("destructor", 2)
        self.assertEqual(job.returncode, 1)
        self.assertIn("in a destructor: plumb_window_free", job.stderr)

    def test_finalize_frees_what_is_left_even_in_an_exit_handler(self):
        expected = ["plumb_finalize: plumb_init.. must come first", "plumb_init: .*`world` is NULL",
                    "ok", "plumb_flush_all: the window was freed.*",
                    "plumb_barrier: the team was freed.*", "plumb_finalize: it was called before",
                    "plumb_init: it was called before.*"]
        self.assertRegex(run("finalize").stdout, "^" + "\n".join(expected) + "\n$")
        for transports in ("shm,self", "tcp,self"):
            job = run("finalize", 3, PLUMB_TRANSPORTS=transports)
            self.assertEqual((job.returncode, job.stderr), (0, ""))
            self.assertEqual(job.stdout.splitlines().count("ok"), 3)

    def test_teams_from_an_all_gather_leave_the_launcher_alone(self):
        job = run("teams", PMI_FD="999", PMI_RANK="5", PMI_SIZE="8")
        self.assertEqual((job.returncode, job.stdout), (0, "0\n1\n2\n"), job.stderr)

    def test_a_bad_variable_fails_the_start(self):
        job = run("throw", 2, PLUMB_ALIGNMENT="48")
        self.assertEqual(job.returncode, 3)
        self.assertRegex(job.stdout, "plumb_init: .*PLUMB_ALIGNMENT.*48")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
