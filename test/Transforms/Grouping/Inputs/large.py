"""Prints a function that is past one of the limits on a kernel."""

import sys

TENSOR = "tensor<4x48xf32>"
kind, count = sys.argv[1], int(sys.argv[2])
arguments = ["%v0"] + ([f"%a{i}" for i in range(count)] if kind == "operands" else [])
print(f"func.func @main({', '.join(f'{name}: {TENSOR}' for name in arguments)}) -> {TENSOR} {{")
print(f"%one = arith.constant dense<1.0> : {TENSOR}")
for i in range(count):
    if kind == "operands":
        print(f"%v{i + 1} = arith.addf %v{i}, %a{i} : {TENSOR}")
        continue
    print(f"%n{i} = arith.negf %v{i} : {TENSOR}")
    print(f"%e{i} = math.exp %n{i} : {TENSOR}")
    print(f"%s{i} = arith.addf %one, %e{i} : {TENSOR}")
    print(f"%g{i} = arith.divf %one, %s{i} : {TENSOR}")
    print(f"%v{i + 1} = arith.mulf %v{i}, %g{i} : {TENSOR}")
print(f"return %v{count} : {TENSOR}\n}}")
