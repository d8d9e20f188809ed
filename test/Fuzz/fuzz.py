"""Runs each libFuzzer target from a few valid inputs.

python3 test/Fuzz/fuzz.py BUILD_DIRECTORY SECONDS_EACH [TARGET...]
"""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "Execution"))

import npy  # noqa: E402


def find_fused_functions():
    for path in sorted(TESTS.glob("Dialect/*.mlir")):
        for part in path.read_text().split("// -----"):
            lines = [line for line in part.splitlines() if not line.lstrip().startswith("//")]
            if any("fuse.rowwise" in line for line in lines):
                yield "\n".join(lines).encode()


SEEDS = {
    "arguments": [b"8x4096=2", b"=1e-6", b"x.npy", b"cuda:1", b"sim:sm_90", b"threads:32,rows:4"],
    "cache": [b""],
    "npy": [
        npy.encode((2, 3), range(6), descr, version, version == 2)
        for descr, version in [("<f4", 1), (">f2", 2), ("<i8", 3), ("|b1", 1)]
    ],
    "ops": list(find_fused_functions()),
}


def main():
    build, seconds, *targets = sys.argv[1:]
    # LLVM's allocators poison memory in their headers, which an ordinary libLLVM never undoes.
    os.environ.setdefault("ASAN_OPTIONS", "allow_user_poisoning=0")
    for target in targets or SEEDS:
        corpus = Path(build, "fuzz", target)
        corpus.mkdir(parents=True, exist_ok=True)
        for i, seed in enumerate(SEEDS[target]):
            (corpus / f"seed-{i}").write_bytes(seed)
        flags = [f"-max_total_time={seconds}", "-max_len=4096", f"-artifact_prefix={corpus}-"]
        command = [Path(build, "bin", f"fuse-fuzz-{target}"), corpus, "-print_funcs=0", *flags]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
