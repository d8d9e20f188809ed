//===- Registration.cpp - Adding mlir-fuse to a compiler ------------------===//

#include "fuse/Registration.h"

#include "Pipelines/Dependencies.h"
#include "fuse/Dialect/Interfaces.h"
#include "fuse/Pipelines/Passes.h"
#include "fuse/Transforms/Passes.h"

#include <mutex>

void mlir::fuse::registerFuse(DialectRegistry &registry) {
  registerPipelineDependencies(registry);
  registerTilingInterfaceExternalModels(registry);
  static std::once_flag registered;
  std::call_once(registered, [] {
    registerFuseTransformsPasses();
    registerFusePipelinesPasses();
  });
}
