# ruff: noqa: F821
import os

import lit.formats

config.name = "mlir-fuse"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.fuse_binary_dir, "test")
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.fuse_binary_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.substitutions += [
    ("%{source}", config.fuse_source_dir),
    ("%{build}", config.fuse_binary_dir),
]
