//===- DiskCache.h - Compiled code that outlives the process ----*- C++ -*-===//

#ifndef FUSE_LIB_CAPI_DISKCACHE_H
#define FUSE_LIB_CAPI_DISKCACHE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir::fuse {

/// A directory of entries, one file each, which any number of processes may
/// share. Whatever goes wrong with it is a miss, never an error.
class DiskCache {
public:
  /// Keeps nothing if `directory` is empty.
  explicit DiskCache(std::string directory = "")
      : directory(std::move(directory)) {}

  /// `$FUSE_CACHE_DIR`, or `mlir-fuse` in the user's cache directory.
  static std::string getDefaultDirectory();

  /// A file name that depends on every part, and on the build of this library.
  static std::string createKey(llvm::ArrayRef<llvm::StringRef> parts,
                               llvm::StringRef extension);

  std::optional<std::string> load(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef contents) const;

  /// An entry as it is stored: a checksum of `key` and `contents`, then those.
  static std::string encode(llvm::StringRef key, llvm::StringRef contents);
  /// Gives nothing unless `encode` made `entry` for this key.
  static std::optional<llvm::StringRef> decode(llvm::StringRef key,
                                               llvm::StringRef entry);

private:
  std::string directory;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CAPI_DISKCACHE_H
