# shellcheck shell=bash
# What the tests of this folder share. Each ends with `finish`.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failures=0

# expect STATUS TEXT command...: the command ends with STATUS and prints TEXT.
expect() {
  local status=$1 text=$2 output got
  shift 2
  output=$(timeout 60 "$@" 2>&1 </dev/null)
  got=$?
  if [[ $got != "$status" || $output != *"$text"* ]]; then
    printf 'FAILED: %s\nexpected status %s and "%s", but got %s and:\n%s\n\n' \
      "$*" "$status" "$text" "$got" "$output"
    failures=$((failures + 1))
  fi
}

finish() {
  exit $((failures != 0))
}
