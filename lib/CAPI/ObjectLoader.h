//===- ObjectLoader.h - Object files in this process ------------*- C++ -*-===//

#ifndef FUSE_LIB_CAPI_OBJECTLOADER_H
#define FUSE_LIB_CAPI_OBJECTLOADER_H

#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm::orc {
class ExecutionSession;
class ObjectLinkingLayer;
} // namespace llvm::orc

namespace mlir::fuse {

/// Links objects into memory, where they stay for as long as the loader lives.
/// They see the symbols of the process, and not each other's.
class ObjectLoader {
public:
  ObjectLoader();
  ~ObjectLoader();

  /// Gives the address of `symbol` in `object`.
  llvm::Expected<const void *> load(llvm::StringRef object,
                                    llvm::StringRef symbol);

private:
  std::unique_ptr<llvm::orc::ExecutionSession> session;
  std::unique_ptr<llvm::orc::ObjectLinkingLayer> linker;
  /// What went wrong in the current `load`.
  std::string problem;
  unsigned numObjects = 0;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CAPI_OBJECTLOADER_H
