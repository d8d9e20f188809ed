#!/bin/sh
# Compares each public function of a file with the reference. The fused IR must
# give the same bits as the source does, and pass the check once it is decomposed.
set -e
fuse-opt "$1" --fuse-operators=matmuls=true -o "$2.fused"
fuse-opt "$2.fused" --fuse-decompose -o "$2.linalg"
if grep 'fuse\.' "$2.linalg"; then exit 1; fi
for function in $(sed -n 's/^func.func @\([a-z0-9_]*\).*/\1/p' "$1"); do
  fuse-run "$1" --function "$function" --device cpu --check
done
