"""The examples' arguments and input. Usage: arguments_test.py PLUMBRUN EXAMPLES_FOLDER"""

import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

PLUMBRUN, EXAMPLES = sys.argv[1:3]


def run(example, *arguments):
    return subprocess.run([PLUMBRUN, "-n", "3", f"{EXAMPLES}/{example}", *arguments],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)


class HashTable(unittest.TestCase):
    def count(self, text):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "some words.txt")
            path.write_bytes(text.encode())
            job = run("hash_table", path)
        self.assertEqual(job.returncode, 0, job.stderr)
        return [line.strip() for line in job.stdout.splitlines()]

    def test_text_from_windows_without_a_last_newline(self):
        self.assertEqual(self.count("\ufeffThe cat,\r\n\r\n\tthe CAT; the caf\u00e9"),
                         ["6 words, 3 distinct", "3 the", "2 cat", "1 caf\u00e9", "ok"])

    def test_long_words_that_differ_at_the_end(self):
        stem = "x" * 100_000
        lines = self.count(f"{stem}a {stem}b {stem}a\n")
        self.assertEqual(lines, ["3 words, 2 distinct", "2 " + stem[:60], "1 " + stem[:60], "ok"])

    def test_no_words(self):
        for text in ("", " \r\n-- \0"):
            self.assertEqual(self.count(text), ["0 words, 0 distinct", "ok"])

    def test_a_file_that_cannot_be_read(self):
        for path, reason in ((f"{EXAMPLES}/missing", "No such file"), (EXAMPLES, "Is a directory")):
            job = run("hash_table", path)
            self.assertEqual((job.returncode, job.stdout), (1, ""))
            self.assertIn(f"cannot read {path}: {reason}", job.stderr)


class Halo(unittest.TestCase):
    def test_it_keeps_going_as_long_as_asked(self):
        job = run("halo", "--seconds", "0.3")
        self.assertEqual(job.stdout.splitlines()[-1], "ok", job.stderr)
        self.assertGreaterEqual(float(re.search(r"in ([\d.]+) s", job.stdout)[1]), 0.3)

    def test_bad_arguments(self):
        for arguments in (["--seconds"], ["--seconds", "-1"], ["--seconds", "soon"], ["3"]):
            job = run("halo", *arguments)
            self.assertEqual(job.returncode, 2)
            self.assertIn("usage: halo", job.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
