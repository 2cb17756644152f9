"""However a job ends, plumbrun says why and leaves no process behind."""

import os
import pathlib
import signal
import unittest

from jobs import LaunchTest, program

# Each rank starts a child, prints its rank and both ids, and waits.
FAMILY = "sleep 1000 & echo $PMI_RANK $$ $!; while :; do wait; done"
STUBBORN = f"trap '' TERM INT; {FAMILY}"


def state_of(pid):
    """As ps shows it. A process that is gone counts as a zombie."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


class Endings(LaunchTest):
    def start_family(self, script, *words):
        """Starts three ranks. Sets `ranks` to their ids, and `family` to all the ids."""
        def heed_signals():  # A shell's background jobs inherit them as ignored.
            for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTSTP):
                signal.signal(number, signal.SIG_DFL)
        job = self.start(program("PLUMBRUN"), "-n", 3, *words, "sh", "-c", script,
                         preexec_fn=heed_signals)
        rows = sorted([int(word) for word in job.stdout.readline().split()] for _ in range(3))
        self.ranks = [row[1] for row in rows]
        self.family = [pid for row in rows for pid in row[1:]]
        return job

    def states(self):
        return {state_of(pid) for pid in self.family}

    def assert_ends(self, job, status, message):
        self.assertRegex(self.finish(job, status).stderr, message)
        self.assertEqual(self.states(), {"Z"})

    def test_a_killed_rank_ends_even_ranks_that_ignore_sigterm(self):
        job = self.start_family(STUBBORN)
        os.kill(self.ranks[1], signal.SIGKILL)
        self.assert_ends(job, 137, r"^plumbrun: rank 1 was killed by signal 9 \(SIGKILL\)\n$")

    def test_the_first_failure_gives_the_status(self):
        job = self.start_family(f"trap 'exit 5' USR1; trap 'exit 6' TERM; {FAMILY}")
        os.kill(self.ranks[2], signal.SIGUSR1)
        self.assert_ends(job, 5, "^plumbrun: rank 2 exited with status 5\n$")

    def test_children_do_not_outlive_a_job_that_succeeds(self):
        self.assert_ends(self.start_family("sleep 1000 & echo $PMI_RANK $$ $!"), 0, "^$")

    def test_killing_plumbrun_kills_everything(self):
        job = self.start_family(STUBBORN)
        job.kill()
        self.finish(job, -signal.SIGKILL)
        self.wait_until(lambda: self.states() == {"Z"})

    def test_a_rank_in_a_group_of_its_own_is_ended_too(self):
        job = self.start_family(FAMILY, "timeout", 1000)
        job.terminate()
        self.finish(job, 143)
        self.wait_until(lambda: self.states() == {"Z"})

    def test_signals_reach_the_ranks_which_may_end_in_good_order(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            with self.subTest(number):
                job = self.start_family(f"trap 'echo saved; exit 0' {number.value}; {FAMILY}")
                job.send_signal(number)
                self.assertEqual(self.finish(job).stdout, 3 * "saved\n")

    def test_an_interrupt_that_kills_the_ranks_kills_plumbrun(self):
        job = self.start_family("echo $PMI_RANK $$; exec sleep 1000")
        job.send_signal(signal.SIGINT)
        self.assert_ends(job, -signal.SIGINT, "SIGINT")

    def test_a_second_signal_kills_ranks_that_ignore_the_first(self):
        job = self.start_family(STUBBORN)
        self.wait_until(lambda: job.terminate() or self.states() == {"Z"})
        self.assert_ends(job, 143, "killed the job on signal 15")

    def test_the_job_stops_and_continues_with_plumbrun(self):
        job = self.start_family("echo $PMI_RANK $$; exec sleep 1000")
        job.send_signal(signal.SIGTSTP)
        self.wait_until(lambda: self.states() | {state_of(job.pid)} == {"T"})
        job.send_signal(signal.SIGCONT)
        self.wait_until(lambda: self.states() == {"S"})

    def test_the_time_limit(self):
        job = self.plumbrun("-n", 2, "--timeout", "200ms", "sleep", 1000, status=124)
        self.assertIn("time limit of 0.2 s", job.stderr)

    def test_a_reader_that_does_not_read_cannot_keep_the_ranks_alive(self):
        job = self.start_family("echo $PMI_RANK $$; kill -STOP $$; exec yes")
        self.wait_until(lambda: self.states() == {"T"})
        job.send_signal(signal.SIGCONT)
        self.wait_until(lambda: self.states() == {"S"})  # Every pipe is full.
        os.kill(self.ranks[0], signal.SIGKILL)
        self.wait_until(lambda: self.states() == {"Z"})
        self.assert_ends(job, 137, "rank 0 was killed")

    def test_what_a_rank_says_on_its_pmi_socket(self):
        for says, status, message in (
                ("echo cmd=abort exitcode=9", 9, "rank 0 aborted the job with status 9"),
                ("echo cmd=abort exitcode=256", 1, "with status 256"),
                ("echo junk", 1, 'rank 0 broke the PMI protocol: "junk"'),
                ("echo cmd=lookup_name", 1, 'does not serve "lookup_name"'),
                ("cat /dev/zero", 1, "a PMI line is longer than")):
            with self.subTest(says):
                job = self.plumbrun("-n", 1, "bash", "-c", f"{says} >&$PMI_FD", status=status)
                self.assertIn(message, job.stderr)


if __name__ == "__main__":
    unittest.main()
