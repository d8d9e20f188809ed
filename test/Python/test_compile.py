"""`mlir_fuse.compile` on the tensors of several libraries."""

import ml_dtypes
import mlir_fuse
import numpy as np
import pytest
import torch
from modules import SCALE_AND_SUM, gate_ir, norm_ir
from support import needs_gpu

X = np.arange(24, dtype=np.float32).reshape(3, 8)


@pytest.fixture(scope="module")
def scale():
    return mlir_fuse.compile(SCALE_AND_SUM)


def test_numpy_in_gives_numpy_out(scale):
    y, total = scale(X, 2)
    assert type(y) is np.ndarray
    assert (y == 2 * X).all() and (total == 2 * X.sum(0)).all()


def test_torch_in_gives_torch_out(scale, device):
    x = torch.tensor(X, device=device)
    y, total = scale(x, 0.5)
    assert y.equal(x / 2) and total.equal(x.sum(0) / 2)


@needs_gpu
def test_cupy_in_gives_cupy_out_on_its_stream(scale):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        y, total = scale(cupy.asarray(X), 2.0)
        assert (y.get() == 2 * X).all() and (total.get() == 2 * X.sum(0)).all()


def test_takes_a_producer_of_unversioned_capsules(scale):
    class Foreign:
        def __dlpack__(self, stream=None):
            return X.__dlpack__()

        def __dlpack_device__(self):
            return X.__dlpack_device__()

    assert (scale(Foreign(), 3.0)[0] == 3 * X).all()


@pytest.mark.parametrize(
    "view", [X[::-1], X[::2], np.asfortranarray(X), np.broadcast_to(X[0], X.shape)]
)
def test_reads_strided_arrays(scale, view):
    assert (scale(view, 2.0)[0] == 2 * view).all()


def test_writes_only_into_the_given_views(scale):
    buffer, total = np.full((3, 10), -1, np.float32), np.empty(8, np.float32)
    assert scale(X, 2.0, out=(buffer[:, 1:9], total))[1] is total
    assert (buffer[:, 1:9] == 2 * X).all() and (buffer[:, [0, 9]] == -1).all()


def test_numpy_holds_bf16_through_ml_dtypes():
    x, weight = (np.array(v, ml_dtypes.bfloat16) for v in ([[3, 4]], [3, 3]))
    y = mlir_fuse.compile(norm_ir(2, "bf16"))(x, weight)
    assert y.dtype == ml_dtypes.bfloat16 and y.tolist() == [[2.546875, 3.40625]]


def test_runs_on_a_named_device_with_a_given_workspace(scale):
    x = np.ones((500, 8), np.float32)
    size = scale.workspace_size(x, 1.0, device="sim:sm_90")
    workspace = np.empty(size, np.uint8)
    assert (scale(x, 1.0, device="sim:sm_90", workspace=workspace)[1] == 500).all()
    with pytest.raises(ValueError, match="workspace"):
        scale(x, 1.0, device="sim:sm_90", workspace=workspace[:-1])


def test_picks_a_function_by_name():
    module = SCALE_AND_SUM + gate_ir(8, "silu")
    assert mlir_fuse.compile(module)(X, X).shape == X.shape
    assert len(mlir_fuse.compile(module, function="scale")(X, 1.0)) == 2


def test_overwriting_a_saved_tensor_is_noticed(scale):
    saved = torch.ones(3, 8)
    loss = (torch.ones(3, 8, requires_grad=True) * saved).sum()
    scale(torch.tensor(X), 2.0, out=(saved, torch.empty(8)))
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((X,), {}, TypeError, "takes 2 arguments, but 1"),
        ((X.tolist(), 1.0), {}, TypeError, "argument 0 of @scale must be a DLPack tensor"),
        ((X.astype(np.float64), 1.0), {}, ValueError, "f64"),
        ((X[:, :7], 1.0), {}, ValueError, "argument 0"),
        ((torch.ones(3, 8, requires_grad=True), 1.0), {}, ValueError, "no gradient"),
        ((X, 1.0), {"out": X.copy()}, ValueError, "2 results"),
        ((X, 1.0), {"out": (np.broadcast_to(X, X.shape), X[0].copy())}, ValueError, "read-only"),
        ((X, 1.0), {"device": "tpu"}, ValueError, "tpu"),
    ],
)
def test_refuses_bad_calls(scale, arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        scale(*arguments, **keywords)


def test_refuses_bad_modules():
    with pytest.raises(RuntimeError, match="1:17"):
        mlir_fuse.compile("func.func @main(?")
    with pytest.raises(RuntimeError, match="absent"):
        mlir_fuse.compile(SCALE_AND_SUM, function="absent")
    with pytest.raises(TypeError, match="text or bytecode"):
        mlir_fuse.compile(None)


def test_integer_scalars_are_never_changed_to_fit():
    def splat(element):
        return mlir_fuse.compile(f"""func.func @main(%n: {element}) -> tensor<1x{element}> {{
          %y = tensor.splat %n : tensor<1x{element}>
          return %y : tensor<1x{element}>
        }}""")

    assert splat("i1")(np.True_)[0] and splat("i8")(np.int64(-128))[0] == -128
    with pytest.raises(TypeError, match="scalar of type int8"):
        splat("i8")(np.float32(2.7))
    for number in (128, np.int64(300)):
        with pytest.raises(ValueError, match="outside the range of int8"):
            splat("i8")(number)


def test_names_the_tensor_that_cannot_be_passed(scale):
    for x in (X.astype(">f4"), torch.tensor(X).to_sparse()):
        with pytest.raises(ValueError, match="argument 0 of @scale cannot be passed"):
            scale(x, 2)
    with pytest.raises(TypeError, match="the workspace of @scale must be a DLPack tensor"):
        scale(X, 2, workspace=5)


def test_a_result_may_overwrite_a_factor_of_a_matmul(device):
    """The residual add reads it last, unless that add is the matmul's epilogue."""
    function = mlir_fuse.compile("""
      !x = tensor<4x32xf32>
      func.func @main(%x: !x, %w: tensor<32x32xf32>) -> !x {
        %zeros = arith.constant dense<0.0> : !x
        %p = linalg.matmul ins(%x, %w : !x, tensor<32x32xf32>) outs(%zeros : !x) -> !x
        %y = arith.addf %p, %x : !x
        return %y : !x
      }""")
    x, w = (torch.randint(-4, 5, (rows, 32), device=device).float() for rows in (4, 32))
    wanted = x @ w + x
    assert function(x, w).equal(wanted)
    assert function(x, w, out=x) is x and x.equal(wanted)
    with pytest.raises(ValueError, match="result 0 overlaps argument 1"):
        function(x, w, out=w[:4])
