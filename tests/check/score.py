"""Runs a job under the checker, and holds its findings against what the job announces.

    score.py SOURCE COMMAND...   Each line "case NAME RULE" of the output must have a finding of
                                 that rule in the window NAME, at lines of SOURCE that end in "!".
                                 There must be no other.
    score.py --silent COMMAND... There must be no finding.

The job runs with PLUMB_CHECK_FAIL. COMMAND must succeed, so for wrong programs it is one that
expects a failure.
"""

import json
import os
import pathlib
import subprocess
import sys
import tempfile


def run(command):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "findings.json")
        settings = {"PLUMB_CHECK_FAIL": "1", "PLUMB_CHECK_JSON": str(path)}
        job = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT, check=False)
        # A finding must be text, whatever the job's own output is.
        job.stdout = "".join(
            line.decode(errors="strict" if line.startswith(b"plumb check:") else "replace")
            for line in job.stdout.splitlines(keepends=True))
        print(job.stdout)
        return job, json.loads(path.read_text())["findings"]


def faults_of_places(finding, source):
    lines = source.read_text().splitlines()
    for access in finding["accesses"]:
        file, _, line = access["place"].rpartition(":")
        if not file.endswith(source.name):
            yield f"{access['place']} is not in {source.name}"
        elif access["exact"] and not lines[int(line) - 1].endswith("!"):
            yield f"{access['place']} is not marked"


def faults_of_cases(job, findings, source):
    cases = [line.split()[1:] for line in job.stdout.splitlines() if line.startswith("case ")]
    if not cases:
        yield "no case has run"
    has_watchpoints = "gets no watchpoints" not in job.stdout
    found = {(finding["window"]["name"], finding["rule"]) for finding in findings}
    for name, rule, *needs in cases:
        if (name, rule) not in found and (has_watchpoints or not needs):
            yield f"{name}: {rule} was missed"
    for name, rule in found - {(name, rule) for name, rule, *_ in cases}:
        yield f"{name}: {rule} is a false alarm"
    for finding in findings:
        yield from faults_of_places(finding, source)
    print(f"{len(found)} of {len(cases)} found")


def main():
    job, findings = run(sys.argv[2:])
    if sys.argv[1] == "--silent":
        faults = [f"false alarm: {finding}" for finding in findings]
    else:
        faults = list(faults_of_cases(job, findings, pathlib.Path(sys.argv[1])))
    if job.returncode != 0:
        faults.append(f"the command ended with {job.returncode}")
    if job.stdout.count("plumb check:") != len(findings):
        faults.append("standard error and the JSON file differ")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
