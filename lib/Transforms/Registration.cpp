//===- Registration.cpp - Adding the fusion alone -------------------------===//

#include "fuse/Transforms/Registration.h"

#include "fuse/Dialect/Interfaces.h"
#include "fuse/Transforms/Passes.h"

#include <mutex>

void mlir::fuse::registerFuseTransforms(DialectRegistry &registry) {
  registry.insert<FuseDialect>();
  registerBufferizableOpInterfaceExternalModels(registry);
  registerTilingInterfaceExternalModels(registry);
  static std::once_flag registered;
  std::call_once(registered, registerFuseTransformsPasses);
}
