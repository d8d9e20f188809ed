//===- Stream.h - Device work in upstream's terms ---------------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_PORTABLE_STREAM_H
#define FUSE_LIB_PIPELINES_PORTABLE_STREAM_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::fuse {

/// Replaces a `memref.alloc` or `memref.get_global` whose buffer a kernel may
/// touch by a synchronous `gpu.alloc`, which is freed if it stays in its block.
void moveToDevice(Operation *origin);

/// Puts the launches, allocations and copies of `function` on its argument of
/// type `!gpu.async.token`. Without one they stay synchronous, but in the form
/// that upstream can lower.
void putOnStream(FunctionOpInterface function);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_PORTABLE_STREAM_H
