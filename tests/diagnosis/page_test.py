"""Runs the commands of docs/debugging.md on its programs, and compares what they print.

Usage: page_test.py PLUMB_MPI MPIEXEC MPICC

A block of C begins with its file's name, a diff mends the latest of them, and a console block has
commands with their output. Times and the order of lines may differ, and `...` stands for rows.
"""

import os
import pathlib
import re
import signal
import sys
import tempfile

import jobs

PAGE = jobs.HERE.parents[1] / "docs" / "debugging.md"
# A time, or the routes to memory that is not mapped, between which plumb chooses as it runs.
VARYING = r"(?:[\d.]+ (?:ns|us|ms|s)\b|(?<=  )0(?= )|(?:cma, )?shm messages|cma)"
VERDICT = re.compile(r"plumb (check|profile|waiting):| +advice:")


def pattern_of(line):
    parts = re.split(VARYING, line.strip())
    return re.compile(VARYING.join(re.sub(r"(\\ )+", " +", re.escape(part)) for part in parts))


def mend(source, diff):
    text = source.read_text()
    # A hunk is lines that go and then lines that come, if the former stand together in the file.
    for hunk in re.finditer(r"((?:^-.*\n)+)((?:^\+.*\n)*)", diff, re.M):
        old, new = ([line[1:] for line in part.splitlines(True)] for part in hunk.groups())
        while "".join(old) not in text and len(old) > 1:
            assert text.count(old[0]) == 1, old[0]
            text = text.replace(old.pop(0), "")
        assert text.count("".join(old)) == 1, old
        text = text.replace("".join(old), "".join(new))
    source.write_text(text)


def run(command, shown, folder):
    patterns = [pattern_of(line) for line in shown if line.strip() not in ("...", "^C")]
    lines = []

    def missing():
        return [each.pattern for each in patterns
                if not any(each.fullmatch(line.strip()) for line in lines)]

    with jobs.started(["sh", "-c", f"exec env {command}"], folder,
                      PATH=f"{folder}/bin:{os.environ['PATH']}") as job:
        for line in job.stdout:
            lines.append(line)
            if "^C" in shown and not missing():
                os.killpg(job.pid, signal.SIGINT)
                job.communicate()
                break
        status = job.wait()
    story = f"$ {command}\n{''.join(lines)}"
    print(story, end="")
    assert not missing(), f"{story}lacks {missing()}"
    assert status == 0 or "^C" in shown, story
    assert sum(map(bool, map(VERDICT.match, lines))) == sum(map(bool, map(VERDICT.match, shown)))


def main():
    commands = 0
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name).resolve()
        (folder / "bin").mkdir()
        # Not links: the MPIs' programs go by the name that they are called by.
        for tool, path in zip(("plumb-mpi", "mpiexec", "mpicc"), sys.argv[1:]):
            (folder / "bin" / tool).write_text(f'#!/bin/sh\nexec "{path}" "$@"\n')
            (folder / "bin" / tool).chmod(0o755)
        for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
            if kind == "c":
                source = folder / block.split()[1]
                source.write_text(block)
            elif kind == "diff":
                mend(source, block)
            elif kind == "console":
                for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                    command, *shown = step.splitlines()
                    run(command, shown, folder)
                    commands += 1
    assert commands == PAGE.read_text().count("\n$ ") > 0


if __name__ == "__main__":
    main()
