# ruff: noqa: F821
import os
import shlex
import shutil
import sys

import lit.formats

config.name = "mlir-fuse"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "Python"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.fuse_binary_dir, "test")

path = os.pathsep.join(
    [os.path.join(config.fuse_binary_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["PATH"] = path
# Tests neither read nor fill the user's cache of compiled kernels.
config.environment["XDG_CACHE_HOME"] = os.path.join(config.test_exec_root, "cache")
for name in ("HOME", "FUSE_VENDOR_PATH", "CUDA_HOME", "ROCM_PATH", "CUDA_VISIBLE_DEVICES"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

config.available_features.update(
    tool for tool in ("ptxas", "cuobjdump", "nvdisasm") if shutil.which(tool, path=path)
)
if config.fuse_sanitize:
    config.available_features.add("sanitized")

config.substitutions += [
    ("%{source}", config.fuse_source_dir),
    ("%{build}", config.fuse_binary_dir),
    ("%{cc}", config.c_compiler),
    ("%{cxx}", config.cxx_compiler),
    ("%{cmake}", config.cmake),
    ("%python", shlex.quote(sys.executable)),
]
