"""Runs who_serves.c in each case in which the host must serve a window, or plumb still must."""

import argparse
import re
import subprocess
import sys
import unittest

ASIDE = "plumb: leaving windows to the host MPI: "
GPU_HOST = "PLUMB_TEST_HOST_TAKES_GPU=1"
paths = argparse.Namespace()


def ranks(count, *words, preload=None):
    """One program of a job. Words in capitals are variables, and the others its arguments."""
    variables = [word for word in words if word[0].isupper()]
    arguments = [word for word in words if not word[0].isupper()]
    libraries = ":".join([paths.adapter] if preload is None else preload)
    return ["-n", str(count), "env", f"LD_PRELOAD={libraries}", *variables, paths.program,
            *arguments]


def launch(*programs, options=()):
    command = [paths.mpiexec, *options, *programs[0]]
    for program in programs[1:]:
        command += [":", *program]
    # The launcher ends its ranks on SIGTERM.
    return subprocess.run(["timeout", "60", *command], stdin=subprocess.DEVNULL, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def is_hydra():
    return "HYDRA" in subprocess.check_output([paths.mpiexec, "--version"], text=True)


class Cases(unittest.TestCase):
    def output_of(self, *programs, options=()):
        job = launch(*programs, options=options)
        self.assertEqual(job.returncode, 0, job.stdout)
        return job.stdout

    def expect(self, server, count, *programs, why=None, options=()):
        output = self.output_of(*programs, options=options)
        self.assertEqual(re.findall(r"window by (\w+)", output), [server] * 2 * count, output)
        lines = re.findall(r"plumb: .*", output)
        self.assertEqual(len(lines), 1 if why else 0, output)
        if why:
            self.assertRegex(lines[0], why)
        return output

    def expect_refused(self, count, *programs, why):
        output = self.output_of(*programs)
        refusals = re.findall(f"plumb_serve is true: .*{why}", output)
        self.assertEqual(len(refusals), 2 * count, output)

    def test_true_mixes_with_the_default(self):
        self.expect("plumb", 2, ranks(1, "PLUMB_SERVE= Yes"), ranks(1))

    def test_the_key_beats_the_variable(self):
        self.expect("plumb", 2, ranks(2, "PLUMB_SERVE=false", "plumb_serve=true"))
        self.expect("host", 2, ranks(2, "PLUMB_SERVE=true", "plumb_serve=off"))

    def test_false_is_silent_and_starts_no_thread(self):
        def threads(server, *words, preload=None):
            output = self.expect(server, 2, ranks(2, "threads", *words, preload=preload))
            return max(map(int, re.findall(r"threads: (\d+)", output)))

        alone = threads("host", preload=[])
        self.assertEqual(threads("host", "PLUMB_SERVE=0", "PLUMB_ALIGNMENT=bad"), alone)
        self.assertEqual(threads("host", "plumb_serve=false"), alone)
        self.assertGreater(threads("plumb"), alone)

    def test_the_key_on_one_rank(self):
        self.expect("host", 2, ranks(1), ranks(1, "plumb_serve=false"),
                    why=ASIDE + "plumb_serve is false on some ranks")

    def test_device_memory(self):
        gpu = [paths.adapter, paths.gpu_runtime]
        kinds = "mpi_assert_memory_alloc_kinds="
        self.expect("host", 2, ranks(1), ranks(1, GPU_HOST, preload=gpu),
                    why=ASIDE + "rank 1: libcudart.* device memory")
        self.expect("host", 2, ranks(2, GPU_HOST, kinds + "system,cuda:device", preload=gpu),
                    why="device memory")
        self.expect("plumb", 2, ranks(2, GPU_HOST, kinds + "System, mpi:alloc_mem", preload=gpu))
        self.expect("plumb", 2, ranks(2, preload=gpu))
        self.expect_refused(2, ranks(1, "PLUMB_SERVE=true"), ranks(1, GPU_HOST, preload=gpu),
                            why="device memory")

    def test_a_rank_without_the_adapter(self):
        self.expect("host", 3, ranks(1, "multiple", preload=[]), ranks(2, "multiple"),
                    why=ASIDE + "rank 0 has no adapter")

    def test_a_rank_with_the_adapter_off(self):
        self.expect("host", 2, ranks(1), ranks(1, "PLUMB_SERVE=false"),
                    why=ASIDE + "rank 1 has no adapter")

    def test_true_with_a_rank_without_the_adapter(self):
        job = launch(ranks(1, "PLUMB_SERVE=true", "fatal"), ranks(1, preload=[]))
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("plumb_serve is true: rank 1 has no adapter", job.stdout)

    def test_a_late_rank_is_awaited(self):
        # With a port in place of its socket, Hydra gives the adapter no store.
        self.expect("plumb", 2, ranks(1, "PLUMB_TIMEOUT=200ms"), ranks(1, "late"),
                    options=["-pmi-port"] if is_hydra() else [],
                    why=r"rank 0 has waited 0\.2 s .* no adapter")

    def test_no_transport(self):
        self.expect("host", 2, ranks(2, "PLUMB_TRANSPORTS=self"), why=ASIDE + ".*PLUMB_TRANSPORTS")
        self.expect_refused(2, ranks(2, "PLUMB_TRANSPORTS=self", "plumb_serve=true"),
                            why="no allowed transport")

    def test_communicators_share_one_line(self):
        self.expect("host", 4, ranks(4, "PLUMB_TRANSPORTS=self", "halves"), why=ASIDE)

    def test_a_host_with_more_calls(self):
        newer = [paths.adapter, paths.newer_host]
        self.expect("host", 2, ranks(2, preload=newer), why=ASIDE + ".*MPI_Win_notify")
        self.expect_refused(2, ranks(2, "PLUMB_SERVE=true", preload=newer), why="MPI_Win_notify")

    def test_the_wrong_adapter(self):
        for adapter in paths.wrong_adapters:
            self.expect("host", 2, ranks(2, preload=[adapter]))

    def test_s35_children_get_the_adapter_and_its_settings(self):
        if launch(ranks(1, "spawn", preload=[])).returncode != 0:
            self.assertTrue(is_hydra(), "only MPICH over UCX cannot spawn")
            self.assertIn("Error in spawn call", launch(ranks(1, "spawn")).stdout)
            return
        output = self.output_of(ranks(1, "spawn", "PLUMB_STATS=1", "PLUMB_TRANSPORTS=tcp"))
        self.assertEqual(len(re.findall(r"plumb stats: .* puts=2 .*tcp=2", output)), 2, output)
        self.assertIn("threads: ", self.expect("plumb", 3, ranks(1, "spawn_multiple")))

    def test_the_end_of_the_hosts_handles(self):
        if not is_hydra():
            self.skipTest("Open MPI has tens of thousands")
        self.assertIn("no window handle left", self.expect("plumb", 1, ranks(1, "exhaust")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("mpiexec", "program", "adapter", "gpu-runtime", "newer-host"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--wrong-adapters", nargs="+", required=True)
    _, rest = parser.parse_known_args(namespace=paths)
    unittest.main(argv=[sys.argv[0], *rest], verbosity=2)
