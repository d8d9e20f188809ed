//===- fuse-plugin.cpp - mlir-fuse inside stock mlir-opt ------------------===//

#include "fuse/Registration.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Fuse", LLVM_VERSION_STRING,
          [](DialectRegistry *registry) { fuse::registerFuse(*registry); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Fuse", LLVM_VERSION_STRING, [] {
            DialectRegistry unused;
            fuse::registerFuse(unused);
          }};
}
