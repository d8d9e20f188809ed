//===- Elementwise.h - Writing scalar and vector code alike -----*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_ELEMENTWISE_H
#define FUSE_LIB_TARGET_ELEMENTWISE_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

/// Creates ops on values of the shape of one value, be it a scalar or a vector.
class Elementwise {
public:
  Elementwise(ImplicitLocOpBuilder &b, Value model)
      : b(b), vector(dyn_cast<VectorType>(model.getType())) {}

  Type typeOf(Type element) const {
    return vector ? VectorType::get(vector.getShape(), element) : element;
  }

  Value constant(TypedAttr scalar) const {
    if (vector)
      scalar = DenseElementsAttr::get(
          llvm::cast<ShapedType>(typeOf(scalar.getType())), scalar);
    return arith::ConstantOp::create(b, scalar);
  }
  Value i32(int64_t value) const {
    return constant(b.getI32IntegerAttr(static_cast<int32_t>(value)));
  }
  Value f32(float value) const { return constant(b.getF32FloatAttr(value)); }
  /// A constant of the type of `other`.
  Value intLike(Value other, int64_t value) const {
    return constant(b.getIntegerAttr(getElementTypeOrSelf(other), value));
  }
  Value floatLike(Value other, double value) const {
    return constant(b.getFloatAttr(getElementTypeOrSelf(other), value));
  }

  template <typename Op, typename... Operands>
  Value make(Operands... operands) const {
    return Op::create(b, operands...);
  }
  /// Does nothing to a value that has the type already.
  template <typename CastOp>
  Value cast(Value value, Type element) const {
    Type type = typeOf(element);
    return value.getType() == type ? value : CastOp::create(b, type, value);
  }
  Value bitcast(Value value, Type element) const {
    return cast<arith::BitcastOp>(value, element);
  }
  Value compare(arith::CmpIPredicate predicate, Value x, Value y) const {
    return arith::CmpIOp::create(b, predicate, x, y);
  }
  Value compare(arith::CmpFPredicate predicate, Value x, Value y) const {
    return arith::CmpFOp::create(b, predicate, x, y);
  }
  Value select(Value condition, Value x, Value y) const {
    return arith::SelectOp::create(b, condition, x, y);
  }

  ImplicitLocOpBuilder &b;

private:
  VectorType vector;
};

/// Replaces each op of one result under `root` for which `rewrite` gives a
/// value. New ops are not visited.
template <typename Op = Operation *, typename Rewrite>
void replaceEach(Operation *root, Rewrite &&rewrite) {
  root->walk([&](Op op) {
    if (op->getNumResults() != 1)
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (Value value = rewrite(Elementwise(b, op->getResult(0)), op)) {
      op->getResult(0).replaceAllUsesWith(value);
      op->erase();
    }
  });
}

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_ELEMENTWISE_H
