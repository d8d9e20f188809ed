"""Measurements, and how they are taken."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

import torch


class Row(NamedTuple):
    """One line of the results. A contender that failed has no time, and the cause as its note."""

    case: str
    contender: str
    microseconds: float | None
    note: str = ""


class Task(Protocol):
    """Tasks prepare side by side in several processes, then measure with the machine idle."""

    def prepare(self, device: str) -> None: ...

    def measure(self, device: str) -> Iterable[Row]: ...


def describe_failure(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def capture(work: Callable[[], object], device: str) -> Callable[[], object]:
    """On a GPU, a replay of a graph of `work`, which leaves the host's time out."""
    if device == "cpu":
        return work
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    # Unlike torch.cuda.graph, this does not collect garbage, which takes longer than a case.
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        try:
            work()
        finally:
            graph.capture_end()
    return graph.replay


def median_microseconds(work: Callable[[], object], device: str, samples: int = 15) -> float:
    """The median time of back-to-back runs, after one to warm up."""
    work()
    if device == "cpu":
        seconds = []
        for _ in range(samples):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds) * 1e6
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(samples + 1)]
    marks[0].record()
    for mark in marks[1:]:
        work()
        mark.record()
    torch.cuda.synchronize()
    return statistics.median(marks[i].elapsed_time(marks[i + 1]) for i in range(samples)) * 1e3


def take_turns(
    work: Mapping[str, Callable[[], object]], device: str, samples: int, rounds: int = 8
) -> dict[str, float]:
    """Microseconds for each. Work heats the chip and lowers its clock, so the order rotates."""
    names = list(work)
    times: dict[str, list[float]] = {name: [] for name in names}
    for first in range(rounds if device != "cpu" else 1):
        for turn in range(len(names)):
            name = names[(first + turn) % len(names)]
            times[name].append(median_microseconds(work[name], device, samples))
    return {name: statistics.median(each) for name, each in times.items()}


def require_close(who: str, result: torch.Tensor, wanted: torch.Tensor, tolerance: float) -> None:
    """Compares in norm."""
    result, wanted = result.detach().double(), wanted.detach().double()
    if not (error := float((result - wanted).norm() / wanted.norm())) <= tolerance:
        raise ArithmeticError(f"{who} has a relative error of {error:.2g}")
