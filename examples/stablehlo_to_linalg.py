"""Converts StableHLO text to linalg, through the lowering in jaxlib.

pip install jax
python examples/stablehlo_to_linalg.py < in.mlir > out.mlir
"""

import sys

from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

PIPELINE = (
    "builtin.module(func.func(stablehlo-legalize-composite-to-call,chlo-legalize-to-stablehlo),"
    "stablehlo-legalize-to-linalg)"
)


def lower(module: mlir.ir.Module) -> str:
    stablehlo.register_stablehlo_passes()
    with module.context:
        PassManager.parse(PIPELINE).run(module.operation)
    return str(module).strip()


if __name__ == "__main__":
    print(lower(mlir.ir.Module.parse(sys.stdin.read(), mlir.make_ir_context())))
