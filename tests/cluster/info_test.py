"""Runs plumb-info on 2 hosts x 2 ranks. It runs under two_hosts, whose links it expects."""

import json
import os
import subprocess
import unittest


def run(*options, on_beta=":", **variables):
    """`on_beta` is a shell command that runs before each rank of the second host."""
    script = f'ulimit -l 2048; [ "$(hostname)" = alpha ] || {on_beta}; exec "$@"'
    return subprocess.run(
        [os.environ["HYDRA"], "-n", "4", "-hosts", "alpha:2,beta:2", "-genvall",
         "sh", "-c", script, "-", os.environ["INFO"], *options],
        env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True,
        timeout=90, check=False)


def networks_of(found, node):
    return found["nodes"][node]["ranks"][0]["networks"]


def used_between_hosts(found):
    return {(*link["used"], link["works"]) for link in found["links"]
            if link["from"] // 2 != link["to"] // 2}


class TwoHosts(unittest.TestCase):
    def found(self, **arguments):
        result = run("--json", **arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_each_node_has_its_provider_nic_and_limit(self):
        result = run(on_beta="ulimit -l 1024", PLUMB_TRANSPORTS="ofi,shm",
                     FI_PROVIDER="tcp,ofi_rxm")
        self.assertEqual(result.returncode, 0, result.stderr)
        for host, ranks, limit in ("alpha", "0-1", 2), ("beta", "2-3", 1):
            self.assertRegex(result.stdout,
                             f"  {host}: .*\n    ranks {ranks}: memory-lock limit {limit} MiB.*\n"
                             r"      ofi: libfabric \d+\.\d+, provider tcp;ofi_rxm, NIC wire\n")
        self.assertIn("0 -> 2-3: ok; joined by ofi; used ofi", result.stdout)

    def test_ucx_names_its_devices(self):
        found = self.found(PLUMB_TRANSPORTS="ucx,shm", UCX_TLS="tcp")
        self.assertEqual([(row["transport"], row["provider"], row["nic"])
                          for row in networks_of(found, 1)], [("ucx", "tcp", "wire")])
        self.assertEqual(found["nodes"][1]["ranks"][1]["memory_lock_limit"], 2 << 20)
        self.assertEqual(used_between_hosts(found), {("ucx", True)})

    def test_a_node_without_the_provider_says_why_tcp_serves(self):
        found = self.found(on_beta="export FI_PROVIDER=absent", PLUMB_TRANSPORTS="ofi,tcp,shm",
                           FI_PROVIDER="tcp,ofi_rxm", PLUMB_TCP_INTERFACES="wire")
        self.assertEqual([row["problem"] for row in networks_of(found, 0)], ["", ""])
        ofi, tcp = networks_of(found, 1)
        self.assertIn("libfabric has no provider", ofi["problem"])
        self.assertEqual(tcp["nic"], "wire")
        self.assertEqual(used_between_hosts(found), {("tcp", True)})

    def test_providers_that_cannot_talk_are_both_named(self):
        result = run(on_beta="export FI_PROVIDER=sockets", PLUMB_TRANSPORTS="ofi,shm",
                     FI_PROVIDER="tcp,ofi_rxm")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stdout, "(?s)alpha.*provider tcp;ofi_rxm.*beta.*provider sockets"
                                        ".*\nProblems\n.*give every rank the same FI_PROVIDER")

    def test_a_dead_network_leaves_a_whole_report(self):
        result = run("--json", PLUMB_TRANSPORTS="tcp,shm", PLUMB_TCP_INTERFACES="dead",
                     PLUMB_TIMEOUT="5s")
        self.assertEqual(result.returncode, 1)
        found = json.loads(result.stdout)
        self.assertEqual([node["host"] for node in found["nodes"]], ["alpha", "beta"])
        self.assertEqual(networks_of(found, 1)[0]["nic"], "dead")
        self.assertRegex("\n".join(found["problems"]), r"10\.76\.0\.")


if __name__ == "__main__":
    unittest.main()
