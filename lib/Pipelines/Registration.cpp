//===- Registration.cpp - Adding mlir-fuse to a compiler ------------------===//

#include "fuse/Registration.h"

#include "fuse/Dialect/FuseOps.h"

void mlir::fuse::registerFuse(DialectRegistry &registry) {
  registry.insert<FuseDialect>();
}
