//===- VendorFiles.cpp - Finding a vendor's libraries and tools -----------===//

#include "Target/VendorFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <dlfcn.h>

using namespace mlir;

SmallVector<std::string> mlir::fuse::getPackageRoots() {
  SmallVector<std::string> roots;
  if (const char *list = std::getenv("FUSE_VENDOR_PATH"))
    for (StringRef root : llvm::split(list, ':'))
      if (!root.empty())
        roots.push_back(root.str());

  Dl_info self;
  SmallString<256> file;
  if (dladdr(reinterpret_cast<void *>(&getPackageRoots), &self) &&
      !llvm::sys::fs::real_path(self.dli_fname, file)) {
    using llvm::sys::path::parent_path;
    StringRef prefix = parent_path(parent_path(file));
    roots.push_back((prefix + "/vendor").str());
    // Not any parent will do: a build in /tmp must not run others' programs.
    if (parent_path(prefix).ends_with("-packages") ||
        prefix.ends_with("/mlir_fuse"))
      roots.push_back(parent_path(prefix).str());
  }
  return roots;
}

std::optional<std::string> mlir::fuse::findFile(ArrayRef<std::string> roots,
                                                ArrayRef<StringRef> paths) {
  for (const std::string &root : roots)
    for (StringRef path : paths) {
      std::string file = (root + "/" + path).str();
      if (llvm::sys::fs::is_regular_file(file))
        return file;
    }
  return std::nullopt;
}
