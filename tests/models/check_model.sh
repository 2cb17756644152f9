#!/bin/bash
# Usage: check_model.sh MODEL VARIANT
#
# Searches all states of a spin model. Variant 0 is the protocol as built, and must have no error.
# Every other variant is broken on purpose, and spin must find that out.
set -euo pipefail

model=$(realpath "$1")
variant=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

spin -DBROKEN="$variant" -a "$model"
cc -w -DSAFETY -DNOFAIR -o verifier pan.c
./verifier -m200000 -w22 | tee report

if ((variant == 0)); then
  grep -q 'errors: 0$' report
  if grep -E 'too small|not completed' report; then exit 1; fi
else
  grep -E '^pan:1: (assertion violated|invalid end state)' report
fi
