//===- Backend.h - From the LLVM dialect to machine code --------*- C++ -*-===//
//
// The steps of `Target::compile`. Each reports its failure at the module.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TARGET_BACKEND_H
#define FUSE_LIB_TARGET_BACKEND_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::fuse {

class Backend {
public:
  enum class Effort {
    /// No optimization.
    None,
    /// A few cheap passes.
    Light,
    /// LLVM's -O2, without its vectorizers.
    Full,
  };

  /// Translates `module` to LLVM IR. The caller has initialized LLVM's target.
  static FailureOr<std::unique_ptr<Backend>>
  create(gpu::GPUModuleOp module, StringRef triple, StringRef chip,
         StringRef features, Effort effort);
  ~Backend();

  llvm::Module &getModule() { return *module; }

  /// The functions and variables that are used but not defined.
  SmallVector<std::string> getUndefinedSymbols() const;

  /// Links what the module needs from a bitcode file, and makes that internal.
  LogicalResult link(StringRef path);

  void optimize();

  FailureOr<std::string> emitAssembly() { return emit(/*assembly=*/true); }
  FailureOr<std::string> emitObject() { return emit(/*assembly=*/false); }
  /// Each function in it carries the chip, its features and the effort.
  std::string emitBitcode();

private:
  Backend(Location location, Effort effort);
  FailureOr<std::string> emit(bool assembly);

  Location location;
  Effort effort;
  /// The errors that LLVM has reported.
  std::string errors;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_BACKEND_H
