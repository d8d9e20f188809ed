"""Times `--fuse-operators` on deep models and on worst-case graphs.

    python3 bench/compile_time.py [--fuse-opt build/bin/fuse-opt] [--layers 126]

A model is a stack of the decoder layer in examples/torch, written out in one function. The time of
the pass is what `--mlir-timing` reports, at best of `--repeats`; processor time and memory are
those of the whole process, with parsing and printing.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAYER = ROOT / "examples/torch/llama_decoder_layer.mlir"
TENSOR = "tensor<64x512xf32>"


@dataclass
class Measurement:
    pass_seconds: float
    process_seconds: float
    megabytes: float
    output: str


def write_model(layers: int) -> str:
    """Each layer takes the result of the one before it, and has weights of its own."""
    text = LAYER.read_text()
    function = re.search(r"func\.func @main\((.*)\) -> (.*) \{\n([\s\S]*)return (\S+) :", text)
    if not function:
        sys.exit(f"{LAYER} holds no @main")
    signature, result_type, body, result = function.groups()
    hidden, *weights = re.findall(r"(%\w+): (tensor<[^>]*>)", signature)
    arguments, bodies, current = [f"%x: {hidden[1]}"], [], "%x"
    for layer in range(layers):
        prefix = f"%l{layer}_"
        arguments += [f"{name.replace('%', prefix)}: {type_}" for name, type_ in weights]
        bodies.append(re.sub(rf"{prefix}{hidden[0][1:]}\b", current, body.replace("%", prefix)))
        current = result.replace("%", prefix)
    maps = "\n".join(re.findall(r"^#.*", text, re.MULTILINE))
    return (
        f"{maps}\nfunc.func @main({', '.join(arguments)}) -> {result_type} {{\n"
        f"{''.join(bodies)}return {current} : {result_type}\n}}\n"
    )


def write_function(lines: list[str], result: str) -> str:
    head = f"func.func @main(%v0: {TENSOR}, %y: {TENSOR}) -> {TENSOR} {{"
    return "\n".join(
        [head, f"%e = tensor.empty() : {TENSOR}", *lines, f"return {result} : {TENSOR}}}"]
    )


def write_op(result: str, name: str, *inputs: str) -> str:
    types = ", ".join([TENSOR] * len(inputs))
    operands = f"ins({', '.join(inputs)} : {types}) outs(%e : {TENSOR})"
    return f"{result} = linalg.{name} {operands} -> {TENSOR}"


def write_chain(length: int) -> str:
    names = ("add", "mul", "sub")
    lines = [write_op(f"%v{i + 1}", names[i % 3], f"%v{i}", "%y") for i in range(length)]
    return write_function(lines, f"%v{length}")


def write_diamond(depth: int) -> str:
    lines = []
    for i in range(depth):
        lines += [
            write_op(f"%a{i}", "tanh", f"%v{i}"),
            write_op(f"%b{i}", "mul", f"%v{i}", "%y"),
            write_op(f"%v{i + 1}", "add", f"%a{i}", f"%b{i}"),
        ]
    return write_function(lines, f"%v{depth}")


def run(tool: str, program: str, flag: str) -> Measurement:
    with tempfile.TemporaryDirectory() as name:
        source, output, log = (Path(name) / file for file in ("in.mlir", "out.mlir", "log"))
        source.write_text(program)
        with log.open("w") as errors:
            command = [tool, str(source), flag, "-o", str(output), "--mlir-timing"]
            process = subprocess.Popen([*command, "--mlir-disable-threading"], stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        timing = re.search(r"([\d.]+) \( *[\d.]+%\) +Fuse\w+", log.read_text())
        if status or not timing:
            sys.exit(f"{tool} {flag} failed:\n{log.read_text()}")
        return Measurement(float(timing[1]), seconds, usage.ru_maxrss / 1024, output.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuse-opt", default=str(ROOT / "build/bin/fuse-opt"))
    parser.add_argument("--layers", type=int, default=126)
    parser.add_argument("--chain", type=int, default=100_000)
    parser.add_argument("--diamond", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    programs = {
        f"{options.layers} layers": write_model(options.layers),
        f"{10 * options.layers} layers": write_model(10 * options.layers),
        f"chain of {options.chain}": write_chain(options.chain),
        f"diamond {options.diamond} deep": write_diamond(options.diamond),
    }
    print(f"{'input':20} {'kernels':>8} {'pass':>9} {'process':>9} {'memory':>9}")
    times = []
    for name, program in programs.items():
        runs = [run(options.fuse_opt, program, "--fuse-operators") for _ in range(options.repeats)]
        best = min(runs, key=lambda measurement: measurement.pass_seconds)
        times.append(best.pass_seconds)
        print(
            f"{name:20} {best.output.count('= fuse.rowwise'):8} {best.pass_seconds:7.2f} s"
            f" {best.process_seconds:7.2f} s {best.megabytes:6.0f} MB",
            flush=True,
        )
    print(f"ten times the layers take {times[1] / times[0]:.1f} times as long")

    for layers in (2, 2 * options.layers):
        lowered = run(options.fuse_opt, write_model(layers), "--fuse-to-gpu=target=sm_90")
        print(
            f"--fuse-to-gpu on {layers} layers: {lowered.output.count('gpu.launch_func')} launches"
            f" of {lowered.output.count('gpu.module @')} distinct kernels"
            f" in {lowered.process_seconds:.2f} s"
        )


if __name__ == "__main__":
    main()
