"""What a call costs the host: in the steady state, the first time, and from the disk cache."""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import mlir_fuse.torch as fused
import torch
import torch.nn.functional as F
from timing import Row


def _make_inputs(device: str) -> tuple[torch.Tensor, torch.Tensor]:
    x = torch.randn(8, 4096, device=device, dtype=torch.bfloat16)
    return x, x[0].clone()


def _host_microseconds(call: Callable[[], object], device: str, calls: int) -> float:
    """`calls` must fit in the driver's queue, or the host would wait for the GPU."""
    if device != "cpu":
        torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) * 1e6 / calls


def _compare(case: str, calls: dict[str, Callable[[], Any]], device: str) -> Iterator[Row]:
    rounds = [[_host_microseconds(c, device, 200) for c in calls.values()] for _ in range(41)]
    for name, samples in zip(calls, zip(*rounds, strict=True), strict=True):
        yield Row(case, name, statistics.median(samples))


def _time_first_calls(device: str) -> list[float]:
    """Of the first kernel in this process, and of another after it."""
    x, weight = _make_inputs(device)
    calls = (lambda: fused.rms_norm(x, weight), lambda: fused.silu_mul(x, x))
    return [_host_microseconds(call, device, 1) for call in calls]


class HostCost:
    def __str__(self) -> str:
        return "host"

    def prepare(self, device: str) -> None:
        fused.rms_norm(*_make_inputs(device))

    def measure(self, device: str) -> Iterator[Row]:
        x, weight = _make_inputs(device)
        no_rows = x[:0]
        calls: dict[str, Callable[[], Any]] = {
            "fuse": lambda: fused.rms_norm(x, weight, 1e-6),
            "eager": lambda: F.rms_norm(x, (4096,), weight, 1e-6),
            "without_launch": lambda: fused.rms_norm(no_rows, weight, 1e-6),
            "allocation": lambda: torch.empty_like(x),
        }
        yield from _compare("host_rms/bf16/8x4096", calls, device)
        leaves = x.clone().requires_grad_(), weight.clone().requires_grad_()
        calls = {
            "fuse": lambda: fused.rms_norm(*leaves, 1e-6),
            "eager": lambda: F.rms_norm(leaves[0], (4096,), leaves[1], 1e-6),
        }
        yield from _compare("host_rms_with_gradients/bf16/8x4096", calls, device)

        many = x.new_zeros(1024, 4096)
        unseen = [functools.partial(fused.rms_norm, many[:n], weight, 1e-6) for n in range(9, 1024)]
        times = [_host_microseconds(call, device, 1) for call in unseen]
        yield Row("host_new_row_count", "fuse", statistics.median(times))

        with tempfile.TemporaryDirectory() as cache:
            for state in ("cold", "cached"):
                command = [sys.executable, __file__, device]
                output = subprocess.check_output(
                    command, env=os.environ | {"FUSE_CACHE_DIR": cache}
                )
                first, second = map(float, output.split())
                yield Row(f"first_call_{state}", "fuse", first, "rms_norm, in a new process")
                yield Row(f"second_kernel_{state}", "fuse", second, "silu_mul, after that")


if __name__ == "__main__":
    print(*_time_first_calls(sys.argv[1]))
