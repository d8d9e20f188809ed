//===- KernelLibrary.h - The kernels of a module, each emitted once -*- C++
//-*-===//

#ifndef FUSE_LIB_CODEGEN_KERNELLIBRARY_H
#define FUSE_LIB_CODEGEN_KERNELLIBRARY_H

#include "Codegen/Codegen.h"
#include "Codegen/KernelFrame.h"

#include <map>

namespace mlir::fuse {

class KernelLibrary {
public:
  KernelLibrary(ModuleOp module, const Target &target, bool dependentLaunch)
      : symbols(module), target(target), dependentLaunch(dependentLaunch) {}

  /// The kernel for a problem like this one. A new kernel is named after
  /// `stem`.
  const Kernel &get(const Problem &problem, const Schedule &schedule,
                    StringRef stem);

private:
  SymbolTable symbols;
  const Target &target;
  bool dependentLaunch;
  std::map<std::pair<std::vector<intptr_t>, std::string>, Kernel> kernels;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_KERNELLIBRARY_H
