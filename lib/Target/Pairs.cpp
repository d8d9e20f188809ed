//===- Pairs.cpp - Instructions for one or two elements -------------------===//

#include "Target/Pairs.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

static int64_t getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

static SmallVector<Value> split(ImplicitLocOpBuilder &b, Value vector) {
  return llvm::map_to_vector(llvm::seq(getLength(vector)),
                             [&](int64_t i) -> Value {
                               return vector::ExtractOp::create(b, vector, i);
                             });
}

static Value join(ImplicitLocOpBuilder &b, ArrayRef<Value> elements) {
  return vector::FromElementsOp::create(
      b, VectorType::get({int64_t(elements.size())}, elements[0].getType()),
      elements);
}

Value fuse::mapElements(ImplicitLocOpBuilder &b, Value value,
                        function_ref<Value(Value)> convert) {
  if (!isa<VectorType>(value.getType()))
    return convert(value);
  return join(b, llvm::map_to_vector(split(b, value), convert));
}

bool fuse::hasPairs(Value value) {
  return isa<VectorType>(value.getType()) && getLength(value) % 2 == 0;
}

Value fuse::packPairs(ImplicitLocOpBuilder &b, Value value,
                      function_ref<Value(int64_t)> convert) {
  SmallVector<Value> pairs;
  for (int64_t first = 0; first < getLength(value); first += 2)
    pairs.push_back(convert(first));
  return vector::BitCastOp::create(
      b, VectorType::get({getLength(value)}, b.getI8Type()), join(b, pairs));
}

Value fuse::unpackPairs(ImplicitLocOpBuilder &b, Value bytes,
                        function_ref<Value(Value)> convert) {
  Value pairs = vector::BitCastOp::create(
      b, VectorType::get({getLength(bytes) / 2}, b.getI16Type()), bytes);
  SmallVector<Value> elements;
  for (Value pair : split(b, pairs))
    elements.append(split(b, convert(pair)));
  return join(b, elements);
}
