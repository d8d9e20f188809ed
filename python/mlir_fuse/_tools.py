"""Entry points of the command-line tools that the wheel carries."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def _execute(name: str) -> NoReturn:
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def fuse_opt() -> NoReturn:
    _execute("fuse-opt")


def fuse_run() -> NoReturn:
    _execute("fuse-run")
