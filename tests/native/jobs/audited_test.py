"""PLUMB_AUDIT from the call to the source line. Usage: audited_test.py PLUMBRUN PROGRAM"""

import os
import pathlib
import re
import subprocess
import sys
import unittest

PLUMBRUN, PROGRAM = sys.argv[1:3]
SOURCE = pathlib.Path(__file__).with_name("audited.cpp").read_text().splitlines()

# By the comment on the line of the call.
FINDINGS = {
    "origin": r"accumulate at .*: origin \(\w+\) is aligned to 2, needs 8; 3 calls, 96 bytes",
    "target": r"accumulate at .*: target \(\w+\) is aligned to 4, needs 8; 3 calls, 96 bytes",
    "result": r"result \(int32\w*\) is aligned to 1, needs 4; 1 call, 4 bytes",
    "compare": r"compare \(int32\w*\) is aligned to 2, needs 4; 1 call, 4 bytes",
    "types": r"put at .*: origin is int32\w* but target is float\w*; 1 call",
}


def audit(**settings):
    job = subprocess.run([PLUMBRUN, "-n", "2", PROGRAM], env={**os.environ, **settings},
                         stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    assert job.returncode == 0, job.stderr
    return [line for line in job.stderr.splitlines() if line.startswith("plumb audit:")]


def comment_at(finding):
    """The comment on the outermost line that the finding's address belongs to."""
    module, offset = re.search(r" at (.+)\+(0x[0-9a-f]+)", finding).groups()
    frames = subprocess.check_output(["addr2line", "-i", "-e", module, offset], text=True)
    line = int(re.search(r"audited\.cpp:(\d+)", frames.splitlines()[-1])[1])
    return SOURCE[line - 1].partition("// ")[2]


class Audit(unittest.TestCase):
    def test_each_call_site_is_named_once_on_each_rank(self):
        for transports in ("shm,self", "tcp,self"):
            lines = audit(PLUMB_AUDIT="1", PLUMB_TRANSPORTS=transports)
            for rank in range(2):
                found = [(comment_at(line), line) for line in lines if f" rank {rank}:" in line]
                self.assertCountEqual([comment for comment, _ in found], FINDINGS, lines)
                for comment, line in found:
                    self.assertRegex(line, FINDINGS[comment])

    def test_it_is_silent_unless_asked(self):
        self.assertEqual(audit(PLUMB_AUDIT="0"), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
