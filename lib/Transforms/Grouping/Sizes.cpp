//===- Sizes.cpp - Which dynamic sizes are equal --------------------------===//

#include "Transforms/Grouping/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

bool grouping::haveEqualProducts(ArrayRef<Size> a, ArrayRef<Size> b) {
  auto getClasses = [](ArrayRef<Size> shape) {
    Shape classes = llvm::filter_to_vector<4>(shape, std::not_fn(isKnown));
    llvm::sort(classes);
    return classes;
  };
  return estimateProduct(a, 1) == estimateProduct(b, 1) &&
         getClasses(a) == getClasses(b);
}

std::optional<unsigned> grouping::getInnermostDim(ArrayRef<Size> shape) {
  for (unsigned dim : llvm::reverse(llvm::seq<unsigned>(shape.size())))
    if (shape[dim] != 1)
      return dim;
  return std::nullopt;
}

double grouping::estimateProduct(ArrayRef<Size> shape, double dynamicSize) {
  double product = 1;
  for (Size size : shape)
    product *= isKnown(size) ? double(size) : dynamicSize;
  return product;
}

bool grouping::mayCheckSizes(Operation *op) {
  if (auto check = dyn_cast<cf::AssertOp>(op))
    return !matchPattern(check.getArg(), m_One());
  return !isa<linalg::LinalgOp>(op) && !isMemoryEffectFree(op);
}

static RankedTensorType getRankedType(Value value) {
  return dyn_cast<RankedTensorType>(value.getType());
}

static bool hasDynamicSize(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

/// The sizes of a slice's result, which lacks the dimensions that it drops.
static SmallVector<OpFoldResult> getKeptSizes(tensor::ExtractSliceOp slice) {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  SmallVector<OpFoldResult> kept;
  for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
    if (!dropped[dim])
      kept.push_back(size);
  return kept;
}

Sizes::Sizes(Block &block) : block(block) {
  for (auto [index, op] : llvm::enumerate(block)) {
    if (llvm::any_of(op.getOperandTypes(), hasDynamicSize) ||
        llvm::any_of(op.getResultTypes(), hasDynamicSize))
      learnFrom(&op);
    if (mayCheckSizes(&op))
      lastCheck = index + 1;
  }
}

Size Sizes::get(Value tensor, unsigned dim) {
  int64_t size = getRankedType(tensor).getDimSize(dim);
  return ShapedType::isStatic(size) ? size : get(Key(tensor, dim));
}

Size Sizes::get(OpFoldResult scalar) {
  if (std::optional<int64_t> size = getConstantIntValue(scalar))
    return std::max<int64_t>(*size, 0);
  auto value = cast<Value>(scalar);
  auto dimOp = value.getDefiningOp<tensor::DimOp>();
  if (dimOp && getRankedType(dimOp.getSource()))
    if (std::optional<int64_t> dim = dimOp.getConstantIndex();
        dim && *dim >= 0 && *dim < getRankedType(dimOp.getSource()).getRank())
      return get(dimOp.getSource(), *dim);
  return get(Key(value, kScalar));
}

Shape Sizes::getShape(Value tensor) {
  Shape shape;
  for (int64_t dim : llvm::seq(getRankedType(tensor).getRank()))
    shape.push_back(get(tensor, dim));
  return shape;
}

Size Sizes::get(Key key) {
  auto [name, isNew] = names.try_emplace(key, ~Size(classes.size()));
  if (isNew)
    classes.push_back({name->second, key});
  return find(name->second);
}

size_t Sizes::getCheck(Value tensor) {
  size_t check = 0;
  for (int64_t dim : llvm::seq(getRankedType(tensor).getRank()))
    if (auto name = names.find(Key(tensor, dim)); name != names.end())
      check = std::max(check, findRoot(name->second).check);
  return check;
}

const Sizes::Class &Sizes::findRoot(Size name) {
  Size root = name;
  while (!isKnown(classes[~root].parent) && classes[~root].parent != root)
    root = classes[~root].parent;
  while (name != root)
    name = std::exchange(classes[~name].parent, root);
  return classes[~root];
}

Size Sizes::find(Size size) {
  return isKnown(size) ? size : findRoot(size).parent;
}

bool Sizes::isEarlier(Value a, Value b) const {
  auto getLocalOp = [&](Value value) {
    return value.getParentBlock() == &block ? value.getDefiningOp() : nullptr;
  };
  Operation *first = getLocalOp(a), *second = getLocalOp(b);
  return second && (!first || first->isBeforeInBlock(second));
}

void Sizes::join(Size a, Size b) {
  a = find(a);
  b = find(b);
  if (isKnown(b) || (!isKnown(a) && isEarlier(getWitness(b), getWitness(a))))
    std::swap(a, b);
  if (isKnown(b))
    return;
  classes[~b].parent = a;
  if (isKnown(a))
    classes[~b].check = lastCheck;
}

void Sizes::joinShape(Value tensor, ArrayRef<OpFoldResult> sizes) {
  for (auto [dim, size] : llvm::enumerate(sizes))
    join(get(tensor, dim), get(size));
}

void Sizes::learnFrom(Operation *op) {
  auto joinAll = [&](Value a, Value b) {
    if (getRankedType(a) && getRankedType(b))
      for (auto [first, second] : llvm::zip(getShape(a), getShape(b)))
        join(first, second);
  };
  auto joinGroups = [&](Value collapsed, Value expanded,
                        ArrayRef<ReassociationIndices> groups) {
    for (auto [dim, group] : llvm::enumerate(groups)) {
      auto varying = llvm::filter_to_vector(
          group, [&](int64_t member) { return get(expanded, member) != 1; });
      if (varying.size() == 1)
        join(get(collapsed, dim), get(expanded, varying.front()));
    }
  };

  if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op)) {
    SmallVector<std::optional<Size>> loops(linalgOp.getNumLoops());
    for (auto [operand, map] :
         llvm::zip(op->getOperands(), linalgOp.getIndexingMapsArray()))
      for (auto [dim, index] : llvm::enumerate(map.getResults()))
        if (auto loop = dyn_cast<AffineDimExpr>(index);
            loop && getRankedType(operand)) {
          std::optional<Size> &size = loops[loop.getPosition()];
          size = size.value_or(get(operand, dim));
          join(*size, get(operand, dim));
        }
  }

  if (auto dps = dyn_cast<DestinationStyleOpInterface>(op)) {
    for (auto [result, init] : llvm::zip(op->getResults(), dps.getDpsInits()))
      joinAll(result, init);
  } else if (auto empty = dyn_cast<tensor::EmptyOp>(op)) {
    joinShape(empty, empty.getMixedSizes());
  } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    joinShape(slice, getKeptSizes(slice));
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    joinShape(expand, expand.getMixedOutputShape());
    joinGroups(expand.getSrc(), expand, expand.getReassociationIndices());
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    joinGroups(collapse, collapse.getSrc(), collapse.getReassociationIndices());
  } else if (auto reshape = dyn_cast<tensor::ReshapeOp>(op)) {
    auto shape = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
    if (shape && getRankedType(reshape))
      joinShape(reshape, getAsOpFoldResult(shape.getElements()));
  } else if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
    for (Value input : concat.getInputs())
      for (uint64_t dim : llvm::seq<uint64_t>(concat.getRank()))
        if (dim != concat.getDim())
          join(get(concat, dim), get(input, dim));
  } else if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    llvm::SmallBitVector padded = pad.getPaddedDims();
    for (unsigned dim : llvm::seq<unsigned>(padded.size()))
      if (!padded[dim])
        join(get(pad, dim), get(pad.getSource(), dim));
  } else if (isa<tensor::CastOp>(op) || op->hasTrait<OpTrait::Elementwise>()) {
    for (Value result : op->getResults())
      for (Value operand : op->getOperands())
        joinAll(result, operand);
  }
}

OpFoldResult Sizes::create(OpBuilder &builder, Location loc, Size size) const {
  if (isKnown(size))
    return builder.getIndexAttr(size);
  auto [value, dim] = classes[~size].witness;
  if (dim != kScalar)
    return createResolvedDim(builder, loc, value, dim);
  return getValueOrCreateCastToIndexLike(builder, loc, builder.getIndexType(),
                                         value);
}

/// A tensor with the shape of `tensor` that is one op earlier, if there is one.
static Value getShapeSource(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto dps = dyn_cast_if_present<DestinationStyleOpInterface>(op))
    return dps.getTiedOpOperand(cast<OpResult>(tensor))->get();
  if (op && (isa<tensor::CastOp>(op) || op->hasTrait<OpTrait::Elementwise>()))
    for (Value operand : op->getOperands())
      if (getRankedType(operand))
        return operand;
  return nullptr;
}

OpFoldResult grouping::createResolvedDim(OpBuilder &builder, Location loc,
                                         Value tensor, unsigned dim) {
  while (getRankedType(tensor).isDynamicDim(dim))
    if (Value source = getShapeSource(tensor))
      tensor = source;
    else
      break;
  if (!getRankedType(tensor).isDynamicDim(dim))
    return builder.getIndexAttr(getRankedType(tensor).getDimSize(dim));

  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return empty.getDynamicSize(dim);
  if (auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>())
    return getKeptSizes(slice)[dim];
  if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>())
    return expand.getMixedOutputShape()[dim];
  if (auto reshape = tensor.getDefiningOp<tensor::ReshapeOp>())
    if (auto shape = reshape.getShape().getDefiningOp<tensor::FromElementsOp>())
      return getValueOrCreateCastToIndexLike(
          builder, loc, builder.getIndexType(), shape.getElements()[dim]);

  auto createSize = [&](Value source, int64_t sourceDim) {
    return getValueOrCreateConstantIndexOp(
        builder, loc, createResolvedDim(builder, loc, source, sourceDim));
  };
  if (auto collapse = tensor.getDefiningOp<tensor::CollapseShapeOp>()) {
    ReassociationIndices group = collapse.getReassociationIndices()[dim];
    Value product = createSize(collapse.getSrc(), group.front());
    for (int64_t member : llvm::drop_begin(group))
      product = builder.createOrFold<arith::MulIOp>(
          loc, product, createSize(collapse.getSrc(), member));
    return product;
  }
  if (auto concat = tensor.getDefiningOp<tensor::ConcatOp>();
      concat && dim != concat.getDim())
    return createSize(concat.getInputs().front(), dim);
  if (auto pad = tensor.getDefiningOp<tensor::PadOp>();
      pad && !pad.getPaddedDims()[dim])
    return createSize(pad.getSource(), dim);
  return tensor::DimOp::create(builder, loc, tensor, dim).getResult();
}
