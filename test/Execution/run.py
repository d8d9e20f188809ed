"""Runs the execution tests on one device. Needs only Python and fuse-run.

python3 test/Execution/run.py --device cuda:0 [--full] [PATTERN...]
"""

import argparse
import fnmatch
import importlib
import os
import queue
import shlex
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

from harness import CASES, Skipped, Tester

SUITES = [
    "hard_cases",
    "shapes",
    "layouts",
    "rounding",
    "narrow_types",
    "shared_values",
    "special_values",
    "frontends",
    "products",
]


def parse_arguments():
    built = Path(__file__).resolve().parents[2] / "build/bin/fuse-run"
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="cases to run, such as 'shapes/softmax/*'")
    add("--device", required=True, help="cpu, cuda:N, hip:N or sim:CHIP")
    add("--fuse-run", default=built if built.exists() else "fuse-run", help="the tool to test")
    add("--full", action="store_true", help="every operator at every width, type and row count")
    add("--huge", action=argparse.BooleanOptionalAction, help="cases of many GB (default: on GPUs)")
    add("--jobs", "-j", type=int, default=min(os.cpu_count(), 16))
    add("--wrapper", default="", help="a command to run fuse-run under, such as compute-sanitizer")
    add("--flag", action="append", default=[], help="a flag for each run: --flag=--cache=false")
    add("--verbose", "-v", action="store_true", help="list the cases that pass, with their time")
    return parser.parse_args()


class Session:
    def __init__(self, options, directory):
        self.options, self.directory = options, directory
        self.counts = Counter()
        self.lock = threading.Lock()

    def report(self, status, name, details):
        with self.lock:
            self.counts[status] += 1
            if status != "passed" or self.options.verbose:
                print(f"{status.upper()} {name}: {details}", flush=True)

    def run_case(self, case, tester):
        tester.log.clear()
        tester.directory = Path(self.directory, case.name)
        tester.directory.mkdir(parents=True)
        start = time.monotonic()
        try:
            if case.huge and not (
                tester.is_gpu if self.options.huge is None else self.options.huge
            ):
                raise Skipped("it needs many GB; pass --huge")
            case.function(tester)
            self.report("passed", case.name, f"{time.monotonic() - start:.2f} s")
        except Skipped as reason:
            self.report("skipped", case.name, reason)
        except Exception:
            if not (shortage := tester.printed("out of memory")) or not case.huge:
                details = traceback.format_exc(limit=-2) + "".join(tester.log[-2:])
                self.report("failed", case.name, "\n" + details)
                return
            self.report("skipped", case.name, shortage)
        shutil.rmtree(tester.directory)

    def work(self, pending):
        options = self.options
        command = [*shlex.split(options.wrapper), str(options.fuse_run)]
        tester = Tester(command, options.device, self.directory, options.flag)
        while case := pending.get():
            self.run_case(case, tester)
        status, text = tester.close()
        if status != 0:
            self.report("failed", "fuse-run", f"it exited with status {status}\n{text}")
        elif text:
            print(text, end="")

    def run(self, cases, jobs):
        pending = queue.SimpleQueue()
        for item in [*cases, *[None] * jobs]:
            pending.put(item)
        threads = [threading.Thread(target=self.work, args=(pending,)) for _ in range(jobs)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def main():
    options = parse_arguments()
    for suite in SUITES:
        importlib.import_module(suite)
    cases = [
        case
        for case in CASES
        if (options.full or not case.extra)
        and any(fnmatch.fnmatchcase(case.name, pattern) for pattern in options.patterns)
    ]
    session = Session(options, tempfile.mkdtemp(prefix="fuse-execution-"))
    session.run([case for case in cases if not case.huge], options.jobs)
    session.run([case for case in cases if case.huge], 1)

    counts = session.counts
    summary = ", ".join(f"{counts[status]} {status}" for status in ("passed", "skipped", "failed"))
    print(f"{options.device}: {summary}")
    if counts["failed"]:
        sys.exit(f"The files of the failed cases are in {session.directory}")
    shutil.rmtree(session.directory)
    if not cases or counts.total() != len(cases):
        sys.exit("No case matches" if not cases else "Some cases did not run")


if __name__ == "__main__":
    main()
