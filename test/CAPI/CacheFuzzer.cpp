//===- CacheFuzzer.cpp - libFuzzer on cache entries -----------------------===//

#include "CAPI/DiskCache.h"
#include "CAPI/StoredSignature.h"

using namespace mlir;
using namespace mlir::fuse;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef bytes(reinterpret_cast<const char *>(data), size);
  // No fuzzer finds a checksum, and every entry survives its own.
  std::string entry = DiskCache::encode("key", bytes);
  if (DiskCache::decode("key", bytes) || DiskCache::decode("other", entry) ||
      DiskCache::decode("key", entry) != bytes)
    std::abort();

  if (std::optional<Signature> signature = decodeSignature(bytes)) {
    std::string encoded = encodeSignature(*signature);
    std::optional<Signature> again = decodeSignature(encoded);
    if (!again || encodeSignature(*again) != encoded)
      std::abort();
  }
  return 0;
}
