#!/bin/bash
# Starts a native rank beside an emulated one. The job must be refused, with the reason.
# Usage: mixed_job_test.sh DIFFERENCE PLUMBRUN NATIVE_PROGRAM EMULATOR... EMULATED_PROGRAM
set -u

if [[ ${PMI_RANK-} == 0 ]]; then
  exec "$3"
elif [[ ${PMI_RANK-} == 1 ]]; then
  exec "${@:4}"
fi

output=$(PLUMB_TRANSPORTS=tcp "$2" -n 2 "$0" "$@" 2>&1)
status=$?
echo "$output"
((status != 0)) && grep -E "$1" <<<"$output" | grep -E 'ranks? 0' | grep -Eq '(rank|and) 1'
