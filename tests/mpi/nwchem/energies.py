"""Runs an NWChem job in a scratch folder, and records its energies or compares them."""

import argparse
import json
import pathlib
import re
import subprocess
import sys
import tempfile

TOLERANCE = 1e-8  # In hartree.
ENERGIES = {
    "DFT": r"Total DFT energy = +(\S+)",
    "CCSD": r"CCSD total energy / hartree += +(\S+)",
}
# The checker's one true finding: ARMCI-MPI replaces a patch as bytes and adds to it, unflushed.
TRUE_FINDING = r"accumulate-mismatch .* by rank (\d+) .* by rank \1 .* element types differ"


def energies_of(command):
    with tempfile.TemporaryDirectory(prefix="plumb-nwchem-") as scratch:
        job = subprocess.run(command, cwd=scratch, stdin=subprocess.DEVNULL, text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    found = {name: re.search(pattern, job.stdout) for name, pattern in ENERGIES.items()}
    if job.returncode or not all(found.values()):
        sys.exit(f"{job.stdout}\nFAILED: NWChem did not run to its end")
    for finding in re.findall(r"plumb check:.*", job.stdout):
        if not re.search(TRUE_FINDING, finding):
            sys.exit(f"{finding}\nFAILED: a false alarm")
    print(*re.findall(r"plumb stats:.*", job.stdout), sep="\n")
    return {name: float(match[1]) for name, match in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("reference", type=pathlib.Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    energies = energies_of(arguments.command)
    if arguments.action == "record":
        arguments.reference.write_text(json.dumps(energies))
        print(energies)
        return 0
    reference = json.loads(arguments.reference.read_text())
    errors = {name: abs(energies[name] - reference[name]) for name in ENERGIES}
    for name, error in errors.items():
        print(f"{name}: {energies[name]:.12f} hartree, {error:.1e} from the run without plumb")
    return 0 if all(error <= TOLERANCE for error in errors.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
