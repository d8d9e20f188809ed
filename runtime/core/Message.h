//===- Message.h - Wording of errors ----------------------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_MESSAGE_H
#define FUSE_RUNTIME_CORE_MESSAGE_H

#include "core/CodeProvider.h"

#include <string>
#include <type_traits>

namespace mlir::fuse::runtime {

/// Joins strings and integers.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&](const auto &part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

/// Fails with `FUSE_ERROR_INVALID_ARGUMENT`.
template <typename... Parts>
[[gnu::cold, gnu::noinline]] FuseStatus refuse(const Parts &...parts) {
  return fail(FUSE_ERROR_INVALID_ARGUMENT, concat(parts...));
}

/// "bf16", as MLIR spells it.
std::string describe(DLDataType type);
/// "cuda:1"
std::string describe(DLDevice device);
/// "[8, ?]" for a shape, or with `isShape` unset, "[64, -1]".
std::string describe(const int64_t *values, int32_t count, bool isShape);

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_CORE_MESSAGE_H
