"""Prints the table of errors in docs/numerics.md.

python3 test/Execution/measure_errors.py build/bin/fuse-run DEVICE
"""

import re
import sys
import tempfile

from builder import Program
from harness import Tester
from operators import OPERATORS

NAMES = "llama_norm gemma_norm norm_backward silu_mul packed_gelu_mul gelu_erf_mul"

with tempfile.TemporaryDirectory() as directory:
    tester = Tester(sys.argv[1:2], sys.argv[2], directory, [])
    for name in [*NAMES.split(), "silu_mul_backward"]:
        cells = [f"`{name}`"]
        for element in ("bf16", "f16", "f32"):
            text = tester.run(OPERATORS[name](Program(64, 4096), element)).text
            cells.append(f"{max(map(float, re.findall(r'relative error ([^ ]+)', text))):.2e}")
        print(f"| {' | '.join(cells)} |")
    tester.close()
