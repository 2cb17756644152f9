"""What the tests that start jobs share."""

import os
import subprocess
import time
import unittest

PATIENCE = 60  # Seconds. Only a job that hangs comes near it.


def program(name):
    return os.environ[f"PLUMB_TEST_{name}"]


class LaunchTest(unittest.TestCase):
    def start(self, *command, variables=None, **options):
        """Starts a command, which is ended with the test at the latest."""
        environment = {name: value for name, value in os.environ.items()
                       if not name.startswith(("SLURM_", "PMI_"))}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([str(word) for word in command], text=True,
                                   env=environment | (variables or {}), **(streams | options))
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, given=None):
        """Waits for the end of a process and its output. A `status` of None allows any."""
        output, errors = process.communicate(given, timeout=PATIENCE)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{output}\n{errors}")
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def launch(self, *command, status=0, given=None, **options):
        return self.finish(self.start(*command, **options), status, given)

    def plumbrun(self, *words, **options):
        return self.launch(program("PLUMBRUN"), *words, **options)

    def lines(self, job, prefix=""):
        return [line for line in job.stdout.splitlines() if line.startswith(prefix)]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
