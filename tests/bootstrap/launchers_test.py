"""The exchange under each real launcher, and under none."""

import shlex
import socket
import unittest

from jobs import LaunchTest, program


def gathered(size):
    return [f"gathered as {rank} of {size}" for rank in range(size)]


class ProbeTest(LaunchTest):
    def probe(self, ranks, *steps, **options):
        return self.launch(*self.launcher(), "-n", ranks, program("PROBE"), *steps, **options)

    def absent_rank(self, absence):
        """A job of three whose rank 1 runs the shell command `absence` instead of the probe."""
        script = f'[ "$PMI_RANK$PMI_ID$PMIX_RANK" = 1 ] && {absence}; exec "$0" gather finish'
        return [*self.launcher(), "-n", 3, "sh", "-c", script, program("PROBE")]


class UnderAnyLauncher:
    awaited = "the other ranks"

    def test_gathers_up_to_the_limit_and_every_rank_sees_it_passed(self):
        job = self.probe(3, "gather-most", "gather-too-much", "reconnect", "gather", "finish")
        self.assertEqual(job.stdout.count("rank 2 has more than 65536 bytes"), 3)
        self.assertCountEqual(self.lines(job, "gathered"), gathered(3))

    def test_a_child_of_a_rank_is_a_job_of_its_own(self):
        child = f"{shlex.quote(program('PROBE'))} gather finish"
        job = self.probe(2, child, "fork", "gather", "finish")
        self.assertCountEqual(self.lines(job), 2 * gathered(1) + gathered(2))

    def test_a_rank_can_start_a_job(self):
        inner = shlex.join([program("PLUMBRUN"), "-n", "2", program("PROBE"), "gather", "finish"])
        self.assertCountEqual(self.lines(self.probe(2, inner, "gather", "finish")), 3 * gathered(2))

    def test_abort_ends_the_job_with_its_status(self):
        self.probe(2, "gather", "abort", status=7)

    def test_a_rank_that_never_arrives_is_waited_for_only_so_long(self):
        job = self.launch(*self.absent_rank("exec sleep 100"), status=None,
                          variables={"PLUMB_TIMEOUT": "1"})
        self.assertNotEqual(job.returncode, 0)
        self.assertRegex(job.stderr, f"after 1 s of waiting for {self.awaited}.*PLUMB_TIMEOUT")


class Plumbrun(UnderAnyLauncher, ProbeTest):
    awaited = "rank [01]"  # Rank 0 is missing too if it is slow to start.

    def launcher(self):
        return [program("PLUMBRUN")]

    def test_a_rank_that_has_exited_is_not_waited_for(self):
        job = self.launch(*self.absent_rank("exit 0"), status=1)
        self.assertIn("rank 1 has exited, and other ranks wait for it", job.stderr)

    def test_a_rank_that_exits_without_finalizing_fails_the_job(self):
        self.assertRegex(self.probe(2, "gather", status=1).stderr, "rank . exited without finaliz")

    def test_programs_can_follow_each_other_in_one_job(self):
        job = self.launch(*self.launcher(), "-n", 2, "sh", "-c",
                          '"$0" gather finish reconnect gather finish && "$0" gather finish',
                          program("PROBE"))
        self.assertCountEqual(self.lines(job), 3 * gathered(2))

    def test_a_bad_setting_does_not_keep_the_ranks_apart(self):
        job = self.probe(2, "gather", "finish", variables={"PLUMB_TIMEOUT": "soon"})
        self.assertCountEqual(self.lines(job), gathered(2))


class Hydra(UnderAnyLauncher, ProbeTest):
    def launcher(self):
        return [program("HYDRA")]


class HydraPort(UnderAnyLauncher, ProbeTest):
    def launcher(self):
        return [program("HYDRA"), "-pmi-port"]


class OpenMpi(UnderAnyLauncher, ProbeTest):
    def launcher(self):
        return [program("MPIRUN")]


class Alone(LaunchTest):
    def test_without_a_launcher_the_job_has_one_rank(self):
        for variables in ({}, {"SLURM_NTASKS": "4"}, {"SLURM_STEP_NUM_TASKS": "1"}):
            job = self.launch(program("PROBE"), "gather", "finish", variables=variables)
            self.assertEqual(self.lines(job), gathered(1))

    def test_a_launcher_that_cannot_be_used_is_an_error(self):
        place = {"PMI_RANK": "0", "PMI_SIZE": "2"}
        for variables, message in (
                ({"SLURM_STEP_NUM_TASKS": "4"}, "one of 4.*srun --mpi=pmi2"),
                ({"OMPI_COMM_WORLD_SIZE": "2"}, "neither PMI-1 nor PMIx"),
                ({"PMI_FD": "99", **place}, "descriptor 99, which is not an open socket"),
                ({"PMI_FD": "six", **place}, 'PMI_FD is "six", not a number'),
                ({"PMI_PORT": "nowhere", "PMI_ID": "0"}, "PMI_PORT.*expected HOST:PORT")):
            with self.subTest(variables):
                job = self.launch(program("PROBE"), "gather", variables=variables, status=3)
                self.assertRegex(job.stderr, message)


class StrangeLauncher(LaunchTest):
    def test_each_bad_answer_is_named(self):
        for answer, message in ((b"", "waiting for the launcher"),
                                (b"hello\n", '"hello" is not a PMI-1 line'),
                                (b"cmd=maxes\n", "where response_to_init was due"),
                                (b"cmd=response_to_init rc=-1 msg=old\n", 'refused.*"old"'),
                                (None, "closed its PMI connection")):
            ours, theirs = socket.socketpair()
            with self.subTest(answer), ours, theirs:
                ours.close() if answer is None else ours.sendall(answer)
                job = self.launch(program("PROBE"), status=3, pass_fds=[theirs.fileno()],
                                  variables={"PMI_FD": str(theirs.fileno()), "PMI_RANK": "0",
                                             "PMI_SIZE": "2", "PLUMB_TIMEOUT": "100ms"})
                self.assertRegex(job.stderr, message)


class BesideMpich(LaunchTest):
    def test_mpich_runs_and_keeps_its_socket(self):
        for launcher in ("PLUMBRUN", "HYDRA"):
            for when, message in (("never", "add up"), ("before", "plumb has 3 ranks"),
                                  ("after", "MPI library already owns the connection")):
                with self.subTest(launcher=launcher, when=when):
                    job = self.launch(program(launcher), "-n", 3, program("MPICH_PROBE"), when)
                    self.assertEqual(job.stdout.count("the ranks add up to 3"), 3)
                    self.assertEqual(job.stdout.count(message), 3)


if __name__ == "__main__":
    unittest.main()
