"""How plumbrun passes on the ranks' output."""

import os
import pty
import subprocess
import unittest

from jobs import LaunchTest, program


class Output(LaunchTest):
    def shell(self, ranks, script, *words, **options):
        return self.plumbrun("-n", ranks, *words, "sh", "-c", script, **options)

    def test_lines_written_in_pieces_arrive_whole(self):
        job = self.shell(4, r"for i in $(seq 50); do head -c 9000 /dev/zero | tr '\0' $PMI_RANK;"
                            "echo; done")
        self.assertCountEqual(self.lines(job), [9000 * rank for rank in 50 * "0123"])

    def test_the_streams_stay_apart_and_each_line_is_tagged(self):
        job = self.shell(2, r"printf 'a\n\n'; echo b >&2", "--tag-output")
        self.assertCountEqual(self.lines(job), ["[0] a", "[0] ", "[1] a", "[1] "])
        self.assertCountEqual(job.stderr.splitlines(), ["[0] b", "[1] b"])

    def test_unfinished_lines_are_neither_lost_nor_joined(self):
        self.assertEqual(self.shell(3, "printf end").stdout, "end\nend\nend")
        job = self.shell(1, "printf end; exit 1", stderr=subprocess.STDOUT, status=1)
        self.assertEqual(job.stdout, "end\nplumbrun: rank 0 exited with status 1\n")

    def test_a_line_past_the_limit_is_passed_on_before_it_ends(self):
        job = self.start(program("PLUMBRUN"), "-n", 2, "sh", "-c",
                         "[ $PMI_RANK = 1 ] || { head -c 3000000 /dev/zero; cat; }")
        first = os.read(job.stdout.fileno(), 1)
        self.assertEqual(first.decode() + self.finish(job).stdout, 3000000 * "\0")

    def test_closed_standard_streams_do_no_harm(self):
        self.launch("sh", "-c", '"$0" -n 2 sh -c "echo out && echo err >&2 && cat" <&- >&- 2>&-',
                    program("PLUMBRUN"))

    def test_a_reader_that_leaves_ends_the_writers(self):
        job = self.launch("sh", "-c", '"$0" -n 2 yes | head -n 1', program("PLUMBRUN"))
        self.assertEqual(job.stdout, "y\n")
        self.assertIn("SIGPIPE", job.stderr)

    def test_lost_output_fails_the_job(self):
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.shell(1, "echo a", stdout=full, status=1).stderr)

    def test_rank_0_can_read_a_terminal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"typed\n")
        job = self.launch("setsid", "--wait", "--ctty", program("PLUMBRUN"), "-n", 2, "head", "-n1",
                          stdin=terminal)
        self.assertEqual(job.stdout, "typed\n")


if __name__ == "__main__":
    unittest.main()
