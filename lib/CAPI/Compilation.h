//===- Compilation.h - One function, compiled piece by piece ----*- C++ -*-===//

#ifndef FUSE_LIB_CAPI_COMPILATION_H
#define FUSE_LIB_CAPI_COMPILATION_H

#include "Pipelines/Native/Program.h"
#include "llvm/Support/SourceMgr.h"

#include <map>

namespace mlir::fuse {

/// The name of the `FuseProgram` in the objects of `Compilation::compileHost`.
constexpr llvm::StringLiteral kProgramSymbol = "fuse.program";

/// Everything of a plan that needs MLIR. A plan that finds its code on disk
/// never makes one. Nothing is printed: errors are returned as text.
class Compilation {
public:
  static llvm::Expected<std::unique_ptr<Compilation>>
  create(StringRef ir, StringRef function, const ProgramOptions &options);

  const Signature &getSignature() const { return prepared.signature; }

  /// An object that holds a program with one image, whose kernels lack code.
  llvm::Expected<std::string> compileHost(const std::string &target);

  /// What `Target::compile` gives for a kernel of that image.
  llvm::Expected<std::string> compileKernel(const std::string &target,
                                            int64_t index);

  /// Whether the last error was that the compiler does not know the target.
  bool lacksTarget() const { return isTargetUnknown; }

private:
  struct Image {
    std::unique_ptr<Target> target;
    OwningOpRef<ModuleOp> host;
    ImageSource source;
  };

  explicit Compilation(const ProgramOptions &options);
  LogicalResult prepare(StringRef ir, StringRef function);
  Image *getImage(const std::string &target);
  llvm::Error takeErrors();

  ProgramOptions options;
  llvm::SourceMgr sources;
  MLIRContext context;
  std::string errors;
  bool isTargetUnknown = false;
  PreparedFunction prepared;
  std::map<std::string, Image> images;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CAPI_COMPILATION_H
