//===- Sizes.h - Which dynamic sizes are equal ------------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_SIZES_H
#define FUSE_LIB_TRANSFORMS_GROUPING_SIZES_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::fuse::grouping {

/// A number, or if negative the name of a class of equal dynamic sizes.
using Size = int64_t;
using Shape = SmallVector<Size, 4>;

inline bool isKnown(Size size) { return size >= 0; }

/// Whether two shapes certainly hold as many elements as each other.
bool haveEqualProducts(ArrayRef<Size> a, ArrayRef<Size> b);

/// The last dimension that is not of size 1.
std::optional<unsigned> getInnermostDim(ArrayRef<Size> shape);

/// What a dynamic size is taken to be where costs are compared.
constexpr int64_t kNominalSize = 1024;

/// The number of elements, taking each dynamic size to be `dynamicSize`.
double estimateProduct(ArrayRef<Size> shape, double dynamicSize = kNominalSize);

/// Whether `op` may stop the program because some sizes disagree.
bool mayCheckSizes(Operation *op);

/// The sizes that the ops of one block require to be equal. Frontends seldom
/// give equal sizes one SSA value, but each linalg op ties the dimensions that
/// share a loop.
class Sizes {
public:
  explicit Sizes(Block &block);

  Size get(Value tensor, unsigned dim);
  Size get(OpFoldResult scalar);
  Shape getShape(Value tensor);

  /// How many ops of the block must have run before the dynamic sizes of
  /// `tensor` are sure to be the numbers that they are known as. An op that
  /// requires a number may rely on an assert before it.
  size_t getCheck(Value tensor);

  /// The earliest value that tells a dynamic size: a tensor or an index.
  Value getWitness(Size size) const { return classes[~size].witness.first; }
  /// Creates the size from its witness, which must be in scope.
  OpFoldResult create(OpBuilder &builder, Location loc, Size size) const;

private:
  /// A dimension of a tensor, or an index and `kScalar`.
  using Key = std::pair<Value, int>;
  static constexpr int kScalar = -1;

  struct Class {
    /// Itself, a class that it has joined, or the number it is known to be.
    Size parent;
    Key witness;
    /// `lastCheck` when it became a number.
    size_t check = 0;
  };

  Size get(Key key);
  const Class &findRoot(Size name);
  Size find(Size size);
  bool isEarlier(Value a, Value b) const;
  void join(Size a, Size b);
  void joinShape(Value tensor, ArrayRef<OpFoldResult> sizes);
  void learnFrom(Operation *op);

  Block &block;
  DenseMap<Key, Size> names;
  std::vector<Class> classes;
  /// The ops up to and with the last that may check sizes, of those seen.
  size_t lastCheck = 0;
};

/// Creates dimension `dim` of `tensor` from the operands of the ops that
/// compute it, so that asking for a size keeps no intermediate alive.
OpFoldResult createResolvedDim(OpBuilder &builder, Location loc, Value tensor,
                               unsigned dim);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_SIZES_H
