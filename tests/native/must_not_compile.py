"""Checks must_not_compile.cpp. Usage: must_not_compile.py COMPILER INCLUDE_FOLDER"""

import collections
import pathlib
import re
import subprocess
import sys

SOURCE = pathlib.Path(__file__).with_suffix(".cpp")


def diagnostics(*flags):
    return subprocess.run([sys.argv[1], "-std=c++20", "-fsyntax-only", "-I", sys.argv[2], *flags,
                           SOURCE], capture_output=True, text=True).stderr


def main():
    if complaints := diagnostics("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow"):
        return f"the correct uses do not compile cleanly:\n{complaints}"

    misuses = SOURCE.read_text().partition("#ifdef MISUSE")[2].partition("#endif")[0]
    expected = collections.Counter(re.findall(r"// (.+)", misuses))
    output = diagnostics("-DMISUSE")
    failed = [line for line in output.splitlines() if "error: static" in line]
    missing = [text for text, times in expected.items()
               if sum(text in line for line in failed) < times]
    return f"{output}\ntoo few assertions say: {missing}" if missing else 0


if __name__ == "__main__":
    sys.exit(main())
