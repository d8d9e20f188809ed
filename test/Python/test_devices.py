"""Tensors on a GPU that is not the current one, on the stand-in drivers."""

import pytest
from support import BUILD, finish, start_python


@pytest.mark.parametrize(
    ("library", "vendor"), [("cuda/libcuda.so.1", "cuda"), ("rocm6/libamdhip64.so.6", "hip")]
)
def test_launches_go_to_the_device_of_the_tensors(library, vendor):
    path = BUILD / "test" / "Runtime" / library
    if not path.exists():
        pytest.skip(f"{path} has not been built")
    script = "import sys, stand_in; stand_in.run_on_both_devices(*sys.argv[1:])"
    finish(start_python(script, path, vendor))
