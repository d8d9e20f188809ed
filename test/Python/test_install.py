"""The wheel in a fresh environment, and the examples of the documentation."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from modules import gate_ir
from support import BUILD, ROOT


def read_examples(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def wheel():
    wheels = sorted(BUILD.glob("dist/*.whl"), key=os.path.getmtime)
    if not wheels:
        pytest.skip("the `wheel` target has not been built")
    return wheels[-1]


def test_examples_of_the_manual_run():
    examples = read_examples("docs/pytorch.md")
    assert len(examples) == 3
    for example in examples:
        exec(example, {})


def test_the_wheel_is_small_and_serves_any_python(wheel):
    assert wheel.stat().st_size < 40_000_000 and "-cp311-abi3-" in wheel.name
    assert "mlir_fuse/py.typed" in zipfile.ZipFile(wheel).namelist()


def test_the_wheel_runs_the_readmes_example_in_a_fresh_environment(wheel, tmp_path):
    def run(*command, **options):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True, **options)

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = tmp_path / "venv/bin/python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # PyTorch is gigabytes, so it is borrowed. What the wheel installed comes first.
    (packages,) = tmp_path.glob("venv/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("platlib"))

    maps = run(python, "-c", "import mlir_fuse; print(open('/proc/self/maps').read())")
    libraries = {Path(path) for path in re.findall(r"/\S*(?:Fuse|LLVM|MLIR)\S*\.so\S*", maps)}
    assert libraries == {packages.resolve() / "mlir_fuse/lib/libFuse.so"}

    ir = gate_ir(8, "silu")
    assert "fuse.silu" in run(tmp_path / "venv/bin/fuse-opt", "--fuse-operators", input=ir)
    run(tmp_path / "venv/bin/fuse-run", "-", "--input=3x8", "--input=3x8", "--check", input=ir)
    examples = read_examples("README.md")
    assert examples
    lookup = "import torch; torch._dynamo.lookup_backend('mlir_fuse')"
    run(python, "-c", "\n".join([*examples, lookup]))
