"""plumbrun hands a job on two hosts to a real launcher, which must start it as planned."""

import json
import pathlib
import sys
import unittest

from jobs import LaunchTest, program

TWO_HOSTS = pathlib.Path(__file__).with_name("two_hosts")
FOUR_RANKS = ("--host", "beta:2,alpha", "-n", 4)
REPORT = ("import json, os, sys; get = os.environ.get; os.write(1, json.dumps(["
          "int(get('PMI_RANK') or get('PMIX_RANK')), os.uname().nodename, "
          "get('PLUMB_TRANSPORTS'), get('GIVEN'), sys.argv[1:]]).encode() + b'\\n')")


class Handover:
    def on_two_hosts(self, *words, **options):
        return self.launch(TWO_HOSTS, program("PLUMBRUN"), "--launcher", program(self.launcher),
                           *words, **options)

    def test_ranks_arguments_and_variables_arrive_intact(self):
        text = "a 'b' \"c\" $HOME `d`;*\\"
        for arguments in ([text, "-n", "2", "--help", "two\nlines"],
                          [text, "", ":", "--mca", "a", "b"]):
            with self.subTest(arguments):
                job = self.on_two_hosts(*FOUR_RANKS, "-x", f"GIVEN={text}",
                                        sys.executable, "-c", REPORT, *arguments,
                                        variables={"PLUMB_TRANSPORTS": "tcp, self"})
                self.assertEqual(sorted(json.loads(line) for line in self.lines(job)),
                                 [[rank, host, "tcp, self", text, arguments]
                                  for rank, host in enumerate(self.hosts)])

    def test_the_usual_flags_are_translated(self):
        job = self.on_two_hosts("--host", "alpha,beta", "--tag-output", "--bind-to", "hwthread",
                                "sh", "-c", "echo $(hostname) $(nproc)")
        self.assertRegex(job.stdout, r"(?m)^\[.*1\].*beta 1$")

    def test_a_dry_run_tells_the_same_hosts(self):
        self.assertEqual(self.lines(self.on_two_hosts(*FOUR_RANKS, "--dry-run", "true"), "rank"),
                         [f"rank {rank}: {host}" for rank, host in enumerate(self.hosts)])


class Hydra(Handover, LaunchTest):
    launcher = "HYDRA"
    hosts = ["beta", "beta", "beta", "alpha"]

    def test_the_time_limit(self):
        self.on_two_hosts("--host", "alpha,beta", "--timeout", "1", "sleep", 1000, status=124)


class OpenMpi(Handover, LaunchTest):
    launcher = "MPIRUN"
    hosts = ["alpha", "beta", "beta", "beta"]


if __name__ == "__main__":
    unittest.main()
