"""Holds the counts of docs/scaling.md to their targets."""

import math
import re
import resource
import sys
import unittest
from pathlib import Path

from jobs import LaunchTest, program

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
import scale  # noqa: E402

BUILD = Path(program("BUILD"))


def default_descriptor_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def log2(count):
    return math.ceil(math.log2(count))


class Descriptors(LaunchTest):
    def test_128_ranks_fit_the_default_limit(self):
        for transports, carrier in (("^tcp", "shm"), ("tcp,self", "tcp")):
            job = self.plumbrun("-n", 128, program("HELLO"), preexec_fn=default_descriptor_limit,
                                variables={"PLUMB_STATS": "1", "PLUMB_TRANSPORTS": transports})
            self.assertEqual(job.stderr.count("plumb stats:"), 128)
            self.assertRegex(job.stderr, re.compile(f" {carrier}=[1-9]"))


class RealJobs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.jobs = {ranks: scale.run(BUILD, ranks, windows=20) for ranks in (8, 48)}
        cls.jobs[256] = scale.run(BUILD, 256, windows=1)

    def test_an_untouched_peer_costs_a_window_at_most_16_bytes(self):
        few, many = self.jobs[8].heap_per_window(), self.jobs[48].heap_per_window()
        self.assertGreater(few, 0)
        self.assertLessEqual((many - few) / 40, 16)

    def test_a_window_takes_at_most_two_and_a_half_times_the_bytes_at_48_ranks(self):
        few, many = (self.jobs[ranks].highest["window", "bytes"] for ranks in (8, 48))
        self.assertGreater(few, 0)
        self.assertLessEqual(many, 2.5 * few)

    def test_rounds_and_connections_are_logarithmic(self):
        for ranks, job in self.jobs.items():
            with self.subTest(ranks=ranks):
                self.assertEqual(job.highest["fence", "rounds"], log2(ranks))
                self.assertEqual(job.highest["window", "rounds"], 3 * log2(ranks))
                # For each neighbour: a put, an answer, and a request for it if the put left early.
                self.assertLessEqual(job.highest["halo", "messages"], log2(ranks) + 6)
                connections = sum(job.highest[phase, "connections"]
                                  for phase in ("start", "window", "fence", "halo"))
                self.assertLessEqual(connections, log2(ranks) + 2)

    def test_a_contended_lock_epoch_takes_at_most_9_messages(self):
        for ranks in (16, 128):
            job = scale.run(BUILD, ranks, windows=1, lock_epochs=1000)
            self.assertGreater(job.per_lock_epoch("messages"), 7)  # So there was contention.
            self.assertLessEqual(job.per_lock_epoch("messages"), 9)


class SimulatedJobs(unittest.TestCase):
    def test_a_window_costs_the_same_memory_among_1000_and_100000_ranks(self):
        small, large = (scale.run(BUILD, 4, nodes=nodes) for nodes in (250, 25_000))
        self.assertGreater(small.heap_per_window(), 0)
        self.assertLessEqual(large.heap_per_window(), small.heap_per_window() + 64)

    def test_a_node_of_128_among_100000_ranks_needs_less_than_a_gigabyte(self):
        job = scale.run(BUILD, 128, nodes=782, windows=100)
        self.assertLess(job.total["kept", "memory"], 1e9)
        # Only the leader sends anything in a fence.
        self.assertEqual(job.total["fence", "messages"], log2(782))


if __name__ == "__main__":
    unittest.main()
