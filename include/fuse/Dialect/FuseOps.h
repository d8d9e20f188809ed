//===- FuseOps.h - The fuse dialect -----------------------------*- C++ -*-===//

#ifndef FUSE_DIALECT_FUSEOPS_H
#define FUSE_DIALECT_FUSEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "fuse/Dialect/FuseDialect.h.inc"
#include "fuse/Dialect/FuseEnums.h.inc"

#define GET_OP_CLASSES
#include "fuse/Dialect/FuseOps.h.inc"

#endif // FUSE_DIALECT_FUSEOPS_H
