//===- Remarks.h - Telling what fused, and why not --------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_REMARKS_H
#define FUSE_LIB_TRANSFORMS_GROUPING_REMARKS_H

#include "fuse/Dialect/FuseOps.h"

namespace mlir::fuse::grouping {

/// The memory traffic of a kernel and of the ops that it replaces.
struct Traffic {
  double before = 0;
  double after = 0;
  /// The figures take each dynamic size to be `kNominalSize`.
  bool isEstimate = false;
};

/// Reports to the context's remark engine, once for each place and reason.
class Remarks {
public:
  /// `function` must outlive the engine, as the text of an attribute does.
  explicit Remarks(StringRef function) : function(function) {}

  void fused(RowwiseOp op, Location loc, size_t numSources, Traffic traffic);
  /// An op, or an edge between two ops, is left out of a kernel.
  void notFused(Location loc, StringRef reason);
  /// Part of a kernel is nearly an idiom.
  void notNamed(Location loc, StringRef reason);

private:
  void missed(Location loc, StringRef name, StringRef reason);

  StringRef function;
  DenseSet<std::pair<Location, StringAttr>> reported;
};

/// The category and the names of the remarks, and the keys of their arguments.
namespace remarks {
constexpr StringLiteral kCategory = "fuse-operators";
constexpr StringLiteral kFused = "Fused";
constexpr StringLiteral kNotFused = "NotFused";
constexpr StringLiteral kNotNamed = "NotNamed";
constexpr StringLiteral kIdioms = "Idioms";
constexpr StringLiteral kOps = "Ops";
constexpr StringLiteral kBytesMoved = "BytesMoved";
constexpr StringLiteral kBytesSaved = "BytesSaved";
constexpr StringLiteral kDynamicSize = "DynamicSize";
constexpr StringLiteral kReason = "Reason";
} // namespace remarks

/// The names of the idioms in `op`, joined by `+`. Empty if it holds none.
std::string getIdiomNames(RowwiseOp op);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_REMARKS_H
