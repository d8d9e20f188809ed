#!/bin/sh
# Compares each public function of a file, fused, with the reference.
set -e
functions=$(sed -n 's/^func.func @\([a-z0-9_]*\).*/\1/p' "$1")
for function in $functions; do
  printf '%s\t--function\t%s\t--device\tcpu\t--check\n' "$1" "$function"
done | fuse-run --test-batch >"$2" 2>&1
[ "$(grep -c '^exit status 0' "$2")" -eq "$(echo "$functions" | wc -l)" ] || {
  cat "$2"
  exit 1
}
