//===- Idioms.h - Finding and expanding named idioms ------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_IDIOMS_H
#define FUSE_LIB_TRANSFORMS_IDIOMS_H

#include "fuse/Dialect/FuseOps.h"
#include "mlir/IR/PatternMatch.h"

#include <string>

namespace mlir::fuse {

/// Something in a body that is nearly an idiom, and why it is not.
struct NearMiss {
  Location location;
  std::string reason;
};

/// Is asked before naming changes the bits of a value. One that it refuses
/// stays as written.
using MayName = function_ref<bool(Value)>;

/// Replaces each spelling of RMSNorm, SiLU and GELU in the body of `op` by its
/// op, and erases what that leaves dead.
SmallVector<NearMiss> matchIdioms(RewriterBase &rewriter, RowwiseOp op,
                                  MayName mayName);

/// Replaces each idiom in the body of `op` by its formula, in `arith`, `math`
/// and `fuse.row_reduce` ops. What needs a dynamic row length is computed just
/// above `op`.
void expandIdioms(RewriterBase &rewriter, RowwiseOp op);
/// The same for any scalar body, such as an epilogue.
void expandIdioms(RewriterBase &rewriter, Block &body);

} // namespace mlir::fuse

#endif // FUSE_LIB_TRANSFORMS_IDIOMS_H
