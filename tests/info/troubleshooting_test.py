"""Checks that the messages which docs/troubleshooting.md quotes are still plumb's."""

import re
import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
sources = "".join(path.read_text() for folder in ("src", "transports")
                  for path in (root / folder).rglob("*.[ch]pp"))
sources = re.sub(r'"\s+"', "", sources)  # Joins adjacent literals.

first_cells = re.findall(r"^\| (`.*?`) \|", (root / "docs/troubleshooting.md").read_text(), re.M)
messages = re.findall("`(.*?)`", " ".join(first_cells))
stale = [message for message in messages
         if not re.search('[^"]*'.join(map(re.escape, message.strip("…").split("…"))), sources)]
print(f"{len(stale)} of {len(messages)} messages are not in the sources", *stale, sep="\n")
sys.exit(1 if stale or not messages else 0)
