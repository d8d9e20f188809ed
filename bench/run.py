"""Times mlir-fuse against eager PyTorch, Inductor and, if installed, Liger, FlashInfer and Quack.

Suites:
  main            38 bf16 cases of norms and gates, forward and backward
  grid            residual add and norm, 1 to 256 rows of 4096 to 65536, f16 and bf16
  random          20 cases drawn from --seed, a third of them f32
  serving         norms and gates with fp8, rotations and cache writes (needs JAX)
  matmuls         the MLP of a decoding step and its two halves, for three models
  random-matmuls  10 such cases drawn from --seed
  models          four layers of two models, decoding and training (needs transformers)
  host            the host's time for a call, and for a first call
  sweep           the main cases under each schedule of schedules.py (only when named)

Each kernel is checked against a reference, then timed as the median replay of a CUDA graph of
back-to-back launches on rotating inputs. `copy` is a plain kernel that moves the same bytes.
Compiling happens in parallel processes, in which Inductor's autotuning measurements take turns.
Timing happens in one process at a time, while the rest wait.
"""

import argparse
import csv
import fcntl
import importlib.util
import multiprocessing
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cases
import contenders
import matmuls
import models
import report
import serving
import torch
from host import HostCost
from rowwise import Race
from timing import Row, Task, describe_failure

SUITES = (
    "main",
    "grid",
    "random",
    "serving",
    "matmuls",
    "random-matmuls",
    "models",
    "host",
    "sweep",
)

Job = tuple[str, Task]


def make_tasks(suite: str, seed: int, with_rivals: bool) -> Sequence[Task]:
    if suite == "serving":
        return serving.races()
    if suite == "matmuls":
        return matmuls.model_shapes(with_inductor=with_rivals)
    if suite == "random-matmuls":
        return matmuls.random_shapes(seed)
    if suite == "models":
        return models.steps()
    if suite == "host":
        return [HostCost()]
    if suite == "sweep":
        return [Race(c, [contenders.fuse, contenders.pinned_schedules]) for c in cases.main_table()]
    sources = [contenders.fuse, *(contenders.installed_rivals() if with_rivals else [])]
    shapes = {
        "main": cases.main_table(),
        "grid": cases.add_and_norm_grid(),
        "random": cases.random_cases(seed),
    }
    return [Race(case, sources) for case in shapes[suite]]


def _record(path: Path, suite: str, row: Row) -> None:
    """Appends at once, so that a crash loses nothing that was measured."""
    time = "" if row.microseconds is None else f"{row.microseconds:.3f}"
    with path.open("a", newline="") as file:
        csv.writer(file).writerow([suite, row.case, row.contender, time, row.note])
    if row.microseconds is None:
        print(f"{row.case} {row.contender}: {row.note}", file=sys.stderr, flush=True)


def _autotune_alone(lock_path: Path) -> None:
    """Has Inductor time its candidates in one process at a time, or it would choose by noise."""
    from torch._inductor.runtime.benchmarking import benchmarker

    benchmark = benchmarker.benchmark_gpu

    def benchmark_alone(*arguments: Any, **keywords: Any) -> Any:
        with lock_path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return benchmark(*arguments, **keywords)

    vars(benchmarker)["benchmark_gpu"] = benchmark_alone


def _work(jobs: Sequence[Job], device: str, results: Path, locks: Path) -> None:
    def fail(suite: str, task: Task, error: Exception) -> None:
        _record(results, suite, Row(str(task), "fuse", None, describe_failure(error)))

    if device != "cpu":
        _autotune_alone(locks / "autotuning")
    with (locks / "timing").open("w+") as lock, (locks / "working").open("w+") as working:
        fcntl.flock(working, fcntl.LOCK_SH)
        fcntl.flock(lock, fcntl.LOCK_SH)
        ready = []
        for suite, task in jobs:
            try:
                task.prepare(device)
                ready.append((suite, task))
                torch.cuda.empty_cache()
            except Exception as error:
                fail(suite, task, error)
        if device != "cpu":
            torch.cuda.synchronize()
        fcntl.flock(lock, fcntl.LOCK_UN)

        fcntl.flock(lock, fcntl.LOCK_EX)
        for suite, task in ready:
            try:
                for row in task.measure(device):
                    _record(results, suite, row)
                torch.cuda.empty_cache()
            except Exception as error:
                fail(suite, task, error)
        fcntl.flock(lock, fcntl.LOCK_UN)
        # A process that ends disturbs the one that is timing, so all end together.
        fcntl.flock(working, fcntl.LOCK_UN)
        fcntl.flock(working, fcntl.LOCK_EX)


def run_jobs(jobs: Sequence[Job], device: str, processes: int, results: Path) -> bool:
    """Writes `results` in the order of `jobs`. Tells whether all of our own cases ran."""
    header = ["suite", "case", "contender", "microseconds", "note"]
    results.write_text(",".join(header) + "\n")
    # A model takes as long to compile as a whole share of the rest.
    shares = [[job] for job in jobs if job[0] == "models"]
    races = [job for job in jobs if job[0] != "models"]
    count = min(len(races), max(1, processes - len(shares)))
    shares += [races[start::count] for start in range(count)]

    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as locks:
        workers = [
            context.Process(target=_work, args=(share, device, results, Path(locks)))
            for share in shares
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()

    place = {(suite, str(task)): index for index, (suite, task) in enumerate(jobs)}
    with results.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    rows.sort(key=lambda row: (place.get((row[0], row[1]), len(jobs)), row[1]))
    with results.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    has_crashed = any(worker.exitcode != 0 for worker in workers)
    return not has_crashed and all(row[3] for row in rows if row[2].startswith("fuse"))


def main() -> int:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=SUITES[:-1])
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="on names such as rms/bf16/8x4096"
    )
    parser.add_argument("--no-rivals", action="store_true", help="time only our own kernels")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--jobs", type=int, default=min(16, len(os.sched_getaffinity(0))))
    parser.add_argument("--out", type=Path, default=Path("build/bench"), metavar="DIRECTORY")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()}")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; --device cpu runs without one")
    jobs = [
        (suite, task)
        for suite in options.suites
        for task in make_tasks(suite, options.seed, not options.no_rivals)
        if re.search(options.only, str(task))
    ]
    if not jobs:
        parser.error(f"no case matches {options.only}")

    options.out.mkdir(parents=True, exist_ok=True)
    results = options.out / "results.csv"
    is_complete = run_jobs(jobs, options.device, options.jobs, results)
    suites = report.read(results)
    machine = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{machine}, PyTorch {torch.__version__}, microseconds\n{report.summarize(suites)}")
    if "main" in suites and importlib.util.find_spec("matplotlib"):
        report.plot(suites["main"], options.out / "main.png")
    return 0 if is_complete else 1


if __name__ == "__main__":
    sys.exit(main())
