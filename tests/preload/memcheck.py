"""Runs a program under valgrind. Fails for each report that plumb or the program has caused.

Usage: memcheck.py VALGRIND PROGRAM [ARGUMENT...]

A report is the host's if its innermost frame outside the C library is, even in a call from plumb.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

RUNTIME = ("vgpreload_", "libc.so", "ld-linux")


def culprit(error):
    names = (Path(name.text).name for name in error.find("stack").iter("obj"))
    return next((name for name in names if not name.startswith(RUNTIME)), "")


def main():
    valgrind, *command = sys.argv[1:]
    with tempfile.NamedTemporaryFile() as report:
        # The launcher's socket must reach the program.
        status = subprocess.call([valgrind, "--leak-check=full", "--keep-debuginfo=yes",
                                  "--xml=yes", f"--xml-file={report.name}", "--quiet",
                                  "--child-silent-after-fork=yes", *command], close_fds=False)
        errors = ElementTree.parse(report.name).findall("error")
    ours = [error for error in errors
            if "plumb" in culprit(error) or culprit(error) == Path(command[0]).name]
    for error in ours:
        print(error.findtext("what") or error.findtext("xwhat/text"))
        for frame in error.find("stack"):
            print("   ", frame.findtext("fn"), frame.findtext("obj"))
    return 1 if ours else status


if __name__ == "__main__":
    sys.exit(main())
