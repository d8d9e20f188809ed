"""Times the contenders of one case."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from cases import OPS, Case, Tensors
from contenders import Contender, Source
from timing import Row, capture, describe_failure, median_microseconds, require_close

# Launches rotate through this much input, four times an H100's L2 cache, in at most 32 sets.
_ROTATED_BYTES = 200_000_000
# The largest relative error, in norm, against float64.
_TOLERANCES = {"bf16": 1e-2, "f16": 2e-3, "f32": 1e-5}


@dataclass
class Race:
    case: Case
    sources: Sequence[Source]
    _contenders: list[Contender] = field(default_factory=list)
    _failures: list[Row] = field(default_factory=list)

    def __str__(self) -> str:
        return str(self.case)

    def prepare(self, device: str) -> None:
        for source in self.sources:
            try:
                self._contenders += source(self.case)
            except Exception as error:
                name = source.__name__
                self._failures.append(Row(str(self.case), name, None, describe_failure(error)))
        inputs = self.case.make_inputs(device)
        for contender in self._contenders:
            # This compiles. `measure` meets any failure again, and reports it.
            with contextlib.suppress(Exception):
                contender.function(*inputs)

    def measure(self, device: str) -> Iterator[Row]:
        yield from self._failures
        case = self.case
        count = max(2, min(32, -(-_ROTATED_BYTES // case.bytes_moved)))
        sets = [case.make_inputs(device) for _ in range(count)]
        probe = case.make_inputs(device)
        exact = OPS[case.op].formula(*(tensor.double() for tensor in probe))
        for contender in self._contenders:
            try:
                self._check(contender.function(*(tensor.clone() for tensor in probe)), exact)
                time = self._time(contender.function, sets, device)
                yield Row(str(case), contender.name, time, contender.note)
            except Exception as error:
                note = f"{contender.note} {describe_failure(error)}".strip()
                yield Row(str(case), contender.name, None, note)
        # One f32 read and one written for each 8 bytes.
        buffers = [(torch.randn(-(-case.bytes_moved // 8), device=device),) for _ in sets]
        yield Row(str(case), "copy", self._time(torch.neg, buffers, device))

    def _check(self, results: Sequence[torch.Tensor], exact: Tensors) -> None:
        for result, wanted in zip(results, exact, strict=True):
            require_close("a result", result, wanted, _TOLERANCES[self.case.dtype])

    def _time(self, function: Callable[..., object], sets: Sequence[Tensors], device: str) -> float:
        launches = max(6, min(128, 10 * _ROTATED_BYTES // self.case.bytes_moved))
        inputs = list(itertools.islice(itertools.cycle(sets), launches))
        # The list keeps all results alive, so that each launch writes memory of its own.
        replay = capture(lambda: [function(*tensors) for tensors in inputs], device)
        time = median_microseconds(replay, device) / launches
        del replay
        torch.cuda.empty_cache()
        return time
