"""What the tests of the tools share: running a job, and finding a marked line of a source."""

import contextlib
import os
import pathlib
import re
import signal
import subprocess
import threading
import time

HERE = pathlib.Path(__file__).resolve().parent
SECONDS_PER_JOB = 120


def place(source, mark):
    """A regular expression for the file and line that end with `@mark`."""
    lines = (HERE / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"@{mark}")]
    return rf"\S*{re.escape(source)}:{number}\b"


@contextlib.contextmanager
def started(command, folder=None, **settings):
    """A job whose output and errors come in one stream. It is ended if it takes too long."""
    with subprocess.Popen(command, cwd=folder, env={**os.environ, **settings}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, start_new_session=True) as job:
        def end():
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGTERM)

        timer = threading.Timer(SECONDS_PER_JOB, end)
        timer.start()
        try:
            yield job
        finally:
            timer.cancel()
            end()


def run(command, folder=None, **settings):
    with started(command, folder, **settings) as job:
        output = job.stdout.read()
        assert job.wait() == 0, output
    return output


def one_report(output):
    assert len(re.findall("^plumb profile:", output, re.M)) == 1, output
    return output[output.index("plumb profile:"):]


def advice_in(report):
    return re.findall(r"^  advice: (.*)", report, re.M)


def resume(pid):
    while ") T " not in pathlib.Path(f"/proc/{pid}/stat").read_text():
        time.sleep(0.01)
    os.kill(pid, signal.SIGCONT)


def run_hangs(command, steps, **settings):
    """Resumes the stopped rank once each of its step's patterns has matched a report.

    `steps` has a list of patterns for each step's name. Each must match exactly one line.
    """
    lines, stopped = [], {}
    with started(command, PLUMB_HANG_REPORT="1s", **settings) as job:
        def matches(pattern):
            return sum(bool(re.search(f"plumb waiting: {pattern}$", line)) for line in lines)

        for line in job.stdout:
            lines.append(line)
            if stop := re.search(r"stopping (\d+) for (\w+)", line):
                stopped[stop[2]] = int(stop[1])
            for step in [step for step in stopped if all(map(matches, steps[step]))]:
                resume(stopped.pop(step))
        assert job.wait() == 0, f"{''.join(lines)}still stopped for {stopped}"
    for patterns in steps.values():
        for pattern in patterns:
            assert matches(pattern) == 1, f"{''.join(lines)}not once: {pattern}"


def waiting(rank, call, where, window, goal):
    return rf"rank {rank} has waited [\d.]+ s in {call} at {where}{window}, for {goal}"
