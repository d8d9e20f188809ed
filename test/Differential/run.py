"""Runs random programs through `fuse-run --check`, and prints each failure made small.

A seed always gives the same program. With several devices, the seeds take turns.
"""

import argparse
import collections
import dataclasses
import functools
import multiprocessing
import re
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import matmuls
import pooling
from generator import choose_schedule, generate

sys.path.append(str(Path(__file__).parents[1] / "Execution"))
from harness import CANNOT_JUDGE, Tester

#: After this many seconds a program counts as hung.
PATIENCE = 120
MOST_SHRINKING_RUNS = 40
#: Of what fuse-run printed, which after a crash ends in a long backtrace.
MOST_LINES = 24
#: Each program has one of these.
OUTCOMES = ["passed", "failed", "cannot judge", "pooled"]
#: The share of programs that the check may be unable to judge, in a run of some length.
MOST_UNJUDGED, FEWEST_FOR_A_SHARE = 0.05, 100


class Runner:
    def __init__(self, options):
        self.options = options
        self.directory = tempfile.TemporaryDirectory(dir=options.directory)
        self.tester = Tester([options.fuse_run], "", self.directory.name, [])

    def run(self, program, device):
        """Gives the kind of failure or None, and what fuse-run printed."""
        path = Path(self.directory.name) / "program.mlir"
        path.write_text(program.text)
        watchdog = threading.Timer(PATIENCE, lambda: self.tester.process.kill())
        watchdog.start()
        status, text = self.tester.call([str(path), *get_flags(program, device)])
        watchdog.cancel()
        self.tester.log.clear()
        if status in (0, CANNOT_JUDGE):
            return None, text
        if status == -signal.SIGKILL:
            return "hung, or out of memory", text
        if "differ from the reference" in text:
            return "mismatch", text
        error = re.search(r"error: (?:\S+:\d+:\d+: )?(.{,40})", text)
        return re.sub(r"\d+", "N", error[1]) if status == 1 and error else "crash", text

    def passes_on_more_draws(self, program, device, text):
        texts = [text]
        while len(texts) < pooling.DRAWS and pooling.read_figures(texts[-1]):
            flags = [flag for flag in program.flags if not flag.startswith("--seed")]
            redrawn = dataclasses.replace(program, flags=(*flags, f"--seed={1000 + len(texts)}"))
            kind, text = self.run(redrawn, device)
            if kind not in (None, "mismatch"):
                return False
            texts.append(text)
        return pooling.pass_together(texts)

    def shrink(self, program, device, kind, text):
        runs, is_smaller = 0, True
        while is_smaller:
            is_smaller = False
            for candidate in get_smaller_programs(program):
                if runs == MOST_SHRINKING_RUNS:
                    break
                runs += 1
                found, printed = self.run(candidate, device)
                if found == kind:
                    program, text, is_smaller = candidate, printed, True
                    break
        return program, text

    def test(self, seed):
        """Gives what to count, and what to report or None."""
        device = self.options.device[seed % len(self.options.device)]
        program = self.options.generate(seed)
        if schedule := choose_schedule(seed, device):
            program = dataclasses.replace(program, flags=(*program.flags, f"--schedule={schedule}"))
        kind, text = self.run(program, device)
        # A signature may ask for a dense tensor, and the call is then rightly refused.
        needs_dense = bool(kind) and "but must be contiguous" in text
        if needs_dense:
            flags = tuple(flag for flag in program.flags if not flag.startswith("--test-layout"))
            program = dataclasses.replace(program, flags=flags)
            kind, text = self.run(program, device)
        is_pooled = kind == "mismatch" and self.passes_on_more_draws(program, device, text)
        if kind:
            outcome = "pooled" if is_pooled else "failed"
        else:
            outcome = "cannot judge" if ": cannot judge" in text else "passed"
        counts = {
            "programs": True,
            outcome: True,
            "with a fused kernel": "kernel 0:" in text,
            "wholly fused": "kernel 0:" in text and "not fused" not in text,
            "with a named idiom": bool(re.search(r"kernel \d+:.*(rms_norm|silu|gelu)", text)),
            "with a look-up": bool(re.search(r"kernel \d+:.*look_up", text)),
            "with blocks": bool(re.search(r"kernel \d+:.*block_reduce", text)),
            "with a scatter": bool(re.search(r"kernel \d+:.*place", text)),
            "with fp4": bool(re.search(r"kernel \d+:.*f4E2M1FN", text)),
            "with a total": bool(re.search(r"kernel \d+:.*tensor_reduce", text)),
            "with a pinned schedule": bool(schedule),
            "run again on dense tensors": needs_dense,
        }
        if self.options.matmuls:
            counts["with a matmul kernel"] = bool(re.search(r"kernel \d+: matmul", text))
            counts["with an activation in it"] = bool(re.search(r"kernel \d+: matmul, ", text))
        if is_pooled:
            reasons = re.findall(r"^check of result \d+: FAILED.*", text, re.MULTILINE)
            return counts, f"POOLED seed {seed}: {'; '.join(reasons)}"
        if not kind:
            return counts, None
        if self.options.shrink:
            program, text = self.shrink(program, device, kind, text)
        lines = text.splitlines(keepends=True)
        text = "".join([*lines[:MOST_LINES], *(x for x in lines[MOST_LINES:] if "FAILED" in x)])
        flags = " ".join(get_flags(program, device))
        return counts, f"FAILED seed {seed}: {kind}\n// fuse-run {flags}\n{program.text}{text}"


def get_flags(program, device):
    return [f"--device={device}", "--check", "--cache=false", *program.flags, *program.inputs]


def get_smaller_programs(program):
    """Fewer results, earlier results, and arguments in place of steps."""
    replace = dataclasses.replace
    results, steps = program.results, program.steps
    if len(results) > 1:
        for i, result in enumerate(results):
            yield replace(program, results=(result,))
            if len(results) > 2:
                yield replace(program, results=results[:i] + results[i + 1 :])
    inner = [step for step in steps if step.shape is not None and step not in results]
    inner = [step for step in inner if not step.has_holes]
    if len(results) == 1:
        for step in inner[len(inner) // 2 :][:1] + inner[-1:]:
            yield replace(program, results=(step,))
    for step in reversed(inner):
        # A random argument would not keep a root's or a divisor's operand positive.
        if step.operands and step.least < 0:
            yield replace(program, cuts=program.cuts | {step})


def start_worker(options):
    global runner
    runner = Runner(options)


def test_seed(seed):
    return runner.test(seed)


def summarize(totals, seconds):
    """Prints the counts, and gives the exit status."""
    programs = totals.pop("programs", 0)
    outcomes = {name: totals.pop(name, 0) for name in OUTCOMES}

    def listed(counts):
        return ", ".join(f"{n} {name} ({n / max(programs, 1):.1%})" for name, n in counts.items())

    print(f"{programs} programs in {seconds:.0f} s: {listed(outcomes)}\n{listed(totals)}")
    is_blind = outcomes["cannot judge"] >= MOST_UNJUDGED * max(programs, FEWEST_FOR_A_SHARE)
    if is_blind:
        print(f"FAILED: under {MOST_UNJUDGED:.0%} of programs may be beyond the check's judgement")
    return 1 if outcomes["failed"] or is_blind else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuse-run", default="fuse-run")
    parser.add_argument("--device", action="append", help="default: cpu, sim:sm_90, sim:gfx942")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seconds", type=float, help="stop early after this long")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--shrink", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--print", action="store_true", help="print the programs and run none")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--neighbours", action="store_true", help="mostly look-ups, rotations and block scales"
    )
    kind.add_argument("--matmuls", action="store_true", help="draw programs around matmuls")
    options = parser.parse_args()
    general = functools.partial(generate, favours_neighbours=options.neighbours)
    options.generate = matmuls.generate if options.matmuls else general
    options.device = options.device or ["cpu", "sim:sm_90", "sim:gfx942"]
    seeds = range(options.first, options.first + options.count)
    if options.print:
        print(*(options.generate(seed).text for seed in seeds), sep="// -----\n", end="")
        return 0

    totals, start = collections.Counter(), time.monotonic()
    with (
        tempfile.TemporaryDirectory() as options.directory,
        multiprocessing.Pool(options.jobs, start_worker, [options]) as pool,
    ):
        for counts, report in pool.imap_unordered(test_seed, seeds):
            totals.update({name: int(count) for name, count in counts.items()})
            if report:
                print(report, flush=True)
            if options.seconds and time.monotonic() - start > options.seconds:
                break
    return summarize(totals, time.monotonic() - start)


if __name__ == "__main__":
    sys.exit(main())
