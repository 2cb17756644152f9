"""plumbrun's command line, and what it gives the ranks."""

import os
import pathlib
import resource
import socket
import tempfile
import unittest

from jobs import LaunchTest


class Options(LaunchTest):
    def test_help_has_an_example_and_version_a_number(self):
        self.assertIn("plumbrun -n 4 ./hello", self.plumbrun("--help").stdout)
        self.assertRegex(self.plumbrun("--version").stdout, r"^plumbrun \d+\.\d+\.\d+\n$")

    def test_each_spelling_of_the_number_of_ranks(self):
        for words in ("-n 3", "-n3", "-np 3", "--np=3", "--oversubscribe -np 3 --",
                      "-host localhost:3", "-H localhost:2 -H 127.0.0.1"):
            with self.subTest(words):
                job = self.plumbrun(*words.split(), "sh", "-c", "echo $PMI_RANK/$PMI_SIZE")
                self.assertCountEqual(self.lines(job), ["0/3", "1/3", "2/3"])

    def test_the_programs_arguments_are_its_own(self):
        words = ["-n", "--help", "", "a b", ":", "--", "$HOME", "-np"]
        self.assertEqual(self.lines(self.plumbrun("-n", 1, "printf", r"%s\n", *words)), words)

    def test_mistakes_are_named(self):
        for words, status, message in (
                ("", 2, "a program to start is required"),
                ("-n 0 true", 2, '-n: "0" is not a number from 1'),
                ("-n 010x true", 2, "is not a number"),
                ("-n", 2, "required"),
                ("--frob true", 2, "--frob"),
                ("--bind-to shoe true", 2, "one of auto, none, hwthread, core"),
                ("--timeout soon true", 2, "a time such as"),
                ("-x =1 true", 2, "NAME=VALUE"),
                ("--host a:x true", 2, '--host: "x" is not a number of slots'),
                ("--hostfile /missing true", 2, 'host file "/missing".*No such file'),
                ("--hostfile /dev/zero true", 2, "at most 64 MiB"),
                ("-n 2 no-such-program", 127, '^plumbrun: cannot run "no-such-program"[^\n]*\n$'),
                ("-n 2 /dev/null", 126, "Permission denied")):
            with self.subTest(words):
                self.assertRegex(self.plumbrun(*words.split(), status=status).stderr, message)

    def test_variables_reach_the_ranks(self):
        job = self.plumbrun("-n", 1, "-x", "A=one = 1", "-x", "B", "sh", "-c", 'echo "$A,$B"',
                            variables={"B": "two"})
        self.assertEqual(job.stdout, "one = 1,two\n")

    def test_only_rank_0_reads_the_input(self):
        job = self.plumbrun("-n", 3, "--tag-output", "cat", given="text\n")
        self.assertEqual(job.stdout, "[0] text\n")

    def test_descriptors_are_raised_for_plumbrun_alone_or_the_job_is_refused(self):
        def limit(soft, hard):
            return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
        words = ["-n", 40, "sh", "-c", "ulimit -n"]
        self.assertEqual(self.plumbrun(*words, preexec_fn=limit(64, 256)).stdout, 40 * "64\n")
        self.assertIn("ulimit", self.plumbrun(*words, preexec_fn=limit(64, 64), status=1).stderr)


class Binding(LaunchTest):
    allowed = sorted(os.sched_getaffinity(0))[:2]

    def masks(self, allowed, *words):
        job = self.plumbrun(*words, "sh", "-c", "taskset -p $$",
                            preexec_fn=lambda: os.sched_setaffinity(0, allowed))
        return sorted(int(line.split()[-1], 16) for line in self.lines(job))

    def test_ranks_share_out_the_processors_unless_there_are_too_few(self):
        each = [1 << processor for processor in self.allowed]
        ranks = len(each)
        self.assertEqual(self.masks(self.allowed), each)
        self.assertEqual(self.masks(self.allowed, "--bind-to", "NONE"), ranks * [sum(each)])
        self.assertEqual(self.masks(self.allowed, "-n", 3), 3 * [sum(each)])
        self.assertEqual(self.masks(self.allowed, "-n", 2 * ranks, "--bind-to", "hwthread"),
                         sorted(2 * each))

    def test_the_inherited_affinity_is_kept(self):
        last = self.allowed[-1]
        for unit in ("core", "numa", "socket"):
            self.assertEqual(self.masks([last], "-n", 2, "--bind-to", unit), 2 * [1 << last])


class DryRun(LaunchTest):
    allocation = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "n[1-2]",
                  "SLURM_TASKS_PER_NODE": "2,1"}

    def plan(self, *words, **options):
        *ranks, command = self.lines(self.plumbrun("--dry-run", *words, **options))
        return [line.removeprefix(f"rank {rank}: ") for rank, line in enumerate(ranks)], command

    def test_a_local_job_is_not_started(self):
        self.assertEqual(self.plan("-n", 2, "echo", "it's"),
                         (2 * [socket.gethostname()], r"command: echo 'it'\''s'"))

    def test_a_host_file_goes_to_hydra(self):
        path = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory())) / "hosts"
        path.write_bytes(b"a slots=2\r\nb")
        self.assertEqual(
            self.plan("--hostfile", path, "--launcher", "mpiexec.hydra", "--tag-output",
                      "--bind-to", "core", "--timeout", "2min", "./app", "-v"),
            (["a", "a", "b"], "command: timeout --foreground --kill-after=10 120 mpiexec.hydra "
                              "-n 3 -hosts a:2,b:1 -genvall -bind-to core -prepend-rank ./app -v"))

    def test_an_allocation_goes_to_srun(self):
        hosts, command = self.plan("./app", variables=self.allocation)
        self.assertEqual(hosts, ["n1", "n1", "n2"])
        self.assertRegex(command, r"^command: srun --mpi=pmi2 --ntasks=3 .*=block \./app$")
        hosts, command = self.plan("-n", 4, "./app", variables=self.allocation)
        self.assertEqual(hosts, ["n1", "n1", "n1", "n2"])
        self.assertIn("--distribution=arbitrary --nodelist=n1,n1,n1,n2 --overcommit", command)
        self.assertNotIn("--nodes=", command)  # Slurm 23.11 refuses it with such a list.

    def test_a_task_of_srun_stays_where_it_is(self):
        _, command = self.plan("./app", variables=self.allocation | {"SLURM_STEP_ID": "0"})
        self.assertEqual(command, "command: ./app")


if __name__ == "__main__":
    unittest.main()
