"""What a rank's costs grow with, read from the statistics lines.

`scale_test.py --table` prints the figures of docs/clusters.md.
"""

import re
import resource
import sys
import unittest

from jobs import LaunchTest, program

CALLS = ("barrier", "fence", "window")


def default_descriptor_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


class Scale(LaunchTest):
    def counts(self, ranks, *command, transports="tcp,self"):
        """The highest value of each field among the ranks."""
        job = self.plumbrun("-n", ranks, *command, preexec_fn=default_descriptor_limit,
                            variables={"PLUMB_STATS": "1", "PLUMB_TRANSPORTS": transports})
        self.assertEqual(job.stderr.count("plumb stats:"), ranks)
        highest = {}
        for name, value in re.findall(r"(\w+)=(\d+)", job.stderr):
            highest[name] = max(highest.get(name, 0), int(value))
        return highest

    def costs(self, ranks):
        """What each call adds to a job that does without it."""
        without = self.counts(ranks, program("PROBE"), "none")
        return {call: {name: value - without[name]
                       for name, value in self.counts(ranks, program("PROBE"), call).items()}
                for call in CALLS}

    def test_128_ranks_fit_the_default_descriptor_limit(self):
        self.assertGreater(self.counts(128, program("HELLO"), transports="^tcp")["shm"], 0)
        self.assertGreater(self.counts(128, program("HELLO"))["tcp"], 0)

    def test_a_halo_exchange_connects_only_to_neighbours(self):
        collectives = self.counts(32, program("PROBE"))["connections"]
        self.assertLessEqual(collectives, 2 * 5)  # To and from a peer in each round.
        self.assertLessEqual(self.counts(32, program("HALO"))["connections"], collectives + 2)

    def test_squaring_the_ranks_at_most_doubles_the_rounds(self):
        few, many = self.costs(4), self.costs(16)
        for call in CALLS:
            for field in ("rounds", "messages"):
                with self.subTest(call=call, field=field):
                    self.assertGreater(few[call][field], 0)
                    self.assertLessEqual(many[call][field], 2 * few[call][field])


def print_table():
    scale = Scale()
    for ranks in (2, 8, 32, 128):
        costs = scale.costs(ranks)
        cells = ["{rounds} / {messages} / {message_bytes}".format(**costs[call]) for call in CALLS]
        print("|", ranks, "|", " | ".join(cells), "|",
              scale.counts(ranks, program("HALO"))["connections"], "|")
    scale.doCleanups()


if __name__ == "__main__":
    print_table() if sys.argv[1:] == ["--table"] else unittest.main()
