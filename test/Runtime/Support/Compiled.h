//===- Compiled.h - Programs from the compiler ------------------*- C++ -*-===//

#ifndef FUSE_TEST_RUNTIME_SUPPORT_COMPILED_H
#define FUSE_TEST_RUNTIME_SUPPORT_COMPILED_H

#include "Support/Operators.h"

/// Compiles one function of Inputs/operators.mlir.
Plan compile(const std::string &function, const std::string &options = "");

#endif // FUSE_TEST_RUNTIME_SUPPORT_COMPILED_H
