#!/bin/bash
# Usage: exit_report_test.sh EXIT_REPORTER
set -euxo pipefail

[[ -z $("$1" 2>&1) ]]

[[ $(PLUMB_STATS=yes "$1" 2>&1) == "plumb stats: rank=7 puts=1 gets=1 atomics=0 bounced=0 self=0 \
shm=1 cma=0 tcp=1 ofi=0 ucx=0 connections=0 rounds=0 messages=0 message_bytes=0 tolerated=0 helped=0" ]]

pattern='^plumb audit: rank 7: put at ([^+]+)\+(0x[0-9a-f]+) \(main\), (.*): origin [^:]*$'
[[ $(PLUMB_AUDIT=1 "$1" 2>&1) =~ $pattern ]]
place=$(addr2line -e "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}")
line=$(grep -n 'The call site' "$(dirname "$0")/exit_reporter.cpp" | cut -d: -f1)
[[ ${place%% (*} == */exit_reporter.cpp:"$line" ]]
[[ ${BASH_REMATCH[3]} == *exit_reporter.cpp:"$line" ]]
