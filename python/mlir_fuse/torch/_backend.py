"""Our pass for Inductor, and the two ways to add it: a backend of torch.compile, and `install`."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch.fx import Graph, GraphModule

from mlir_fuse.torch import _private, _region
from mlir_fuse.torch._private import POST_PASS
from mlir_fuse.torch._rewrite import outline_regions

_MATMULS_OPTION = "mlir_fuse.matmuls"


@functools.cache
def _hash_sources() -> str:
    here = Path(__file__).parent
    paths = sorted([*here.glob("*.py"), *here.parent.glob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class InductorPass:
    """Hands norms and gates to our compiler, as Inductor's `post_grad_custom_post_pass`.

    Args:
        earlier: a pass, or a list of them, to run first. Older Inductors take only one.
        matmuls: whether to hand over the 16-bit matmuls of up to 16 rows too, in graphs for
            inference. By default it follows an `InductorPass` among `earlier`, or else hands over
            those that are known to gain: on Hopper GPUs.
    """

    def __init__(self, earlier: Any = None, *, matmuls: bool | None = None) -> None:
        if not isinstance(matmuls, bool | None):
            raise TypeError(f"matmuls must be True, False or None, not {matmuls!r}")
        _private.register_pass(InductorPass)
        given = earlier if isinstance(earlier, list | tuple) else [earlier]
        self._earlier: list[Any] = []
        self._matmuls: bool | None = matmuls
        for each in given:
            if isinstance(each, InductorPass):
                self._earlier += each._earlier
                self._matmuls = each._matmuls if self._matmuls is None else self._matmuls
            elif each is not None:
                self._earlier.append(each)

    def __call__(self, graph: Graph, is_inference: bool | None = None) -> None:
        if is_inference is None:
            is_inference = _private.is_compiling_for_inference()
        for each in self._earlier:
            _private.run_pass(each, graph, is_inference)
        if _private.is_generating_python():
            _private.call_directly(_region.op, _region.load)
            outline_regions(graph, matmuls=self._matmuls if is_inference else False)

    def uuid(self) -> Any:
        """What Inductor's caches know the pass by. None turns them off."""
        theirs = [_private.identify_pass(each) for each in self._earlier]
        return (_hash_sources(), self._matmuls, *theirs) if all(theirs) else None


def install(*, matmuls: bool | None = None) -> None:
    """Adds our pass to Inductor itself, for code that cannot name a backend.

    It serves what is compiled from now on, in all threads, after the pass that was there before.

    Args:
        matmuls: as for `InductorPass`. By default it stays as an earlier call has set it.
    """
    _private.set_post_pass(InductorPass(_private.inductor_option(POST_PASS), matmuls=matmuls))


def backend(
    module: GraphModule,
    example_inputs: Sequence[torch.Tensor],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
) -> Any:
    """`mode`, `options` and `name` are Inductor's, but for the option `mlir_fuse.matmuls`."""
    patches = _private.mode_options(mode) if mode else {}
    patches |= {key.replace("-", "_"): value for key, value in (options or {}).items()}
    if patches.get("cpp_wrapper", _private.inductor_option("cpp_wrapper")):
        raise ValueError("the mlir_fuse backend does not support Inductor's cpp_wrapper")
    earlier = patches.get(POST_PASS, _private.inductor_option(POST_PASS))
    patches[POST_PASS] = InductorPass(earlier, matmuls=patches.pop(_MATMULS_OPTION, None))
    return _private.compile_with_inductor(module, example_inputs, patches, name)
