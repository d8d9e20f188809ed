//===- LoopOps.cpp - Ops that run a scalar body ---------------------------===//

#include "fuse-run/Reference/BodyBuilder.h"

#include "fuse-run/Types.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::createStringError;

namespace mlir::fuse::run {

namespace {
/// The index `start + step * loop`.
struct Progression {
  int64_t start = 0, step = 0;
  unsigned loop = 0;
};
} // namespace

static std::optional<Progression> readProgression(AffineExpr index) {
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return Progression{constant.getValue()};
  if (auto loop = dyn_cast<AffineDimExpr>(index))
    return Progression{0, 1, loop.getPosition()};
  // An affine expression keeps its constant on the right.
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary || !isa<AffineConstantExpr>(binary.getRHS()))
    return std::nullopt;
  int64_t number = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  std::optional<Progression> p = readProgression(binary.getLHS());
  if (p && index.getKind() == AffineExprKind::Add &&
      !llvm::AddOverflow(p->start, number, p->start))
    return p;
  if (p && index.getKind() == AffineExprKind::Mul &&
      !llvm::MulOverflow(p->start, number, p->start) &&
      !llvm::MulOverflow(p->step, number, p->step))
    return p;
  return std::nullopt;
}

/// The view that `map` takes of `shape`, if each index follows at most one of
/// the `loops`, at a fixed step, and stays inside.
static std::optional<View> getView(AffineMap map, ArrayRef<int64_t> shape,
                                   ArrayRef<int64_t> loops) {
  View view{0, Shape(loops.size(), 0)};
  if (llvm::is_contained(loops, 0))
    return view;
  for (auto [index, size, stride] :
       llvm::zip(map.getResults(), shape, getRowMajorStrides(shape))) {
    std::optional<Progression> p = readProgression(index);
    if (!p)
      return std::nullopt;
    int64_t steps = p->step ? loops[p->loop] - 1 : 0, last = 0;
    if (llvm::MulOverflow(steps, p->step, last) ||
        llvm::AddOverflow(last, p->start, last) ||
        std::min(p->start, last) < 0 || std::max(p->start, last) >= size)
      return std::nullopt;
    view.offset += p->start * stride;
    if (steps > 0)
      view.strides[p->loop] += p->step * stride;
  }
  return view;
}

/// Whether `op` reduces the last axis of an input that has all of its loops.
static bool reducesRows(linalg::LinalgOp op) {
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    AffineMap map = op.getMatchingIndexingMap(input);
    return map.isPermutation() && map.getNumResults() > 0 &&
           op.getIteratorTypesArray()[map.getDimPosition(
               map.getNumResults() - 1)] == utils::IteratorType::reduction;
  });
}

static Expected<Shape> getLoopSizes(linalg::LinalgOp op,
                                    Interpreter &interpreter) {
  Shape sizes(op.getNumLoops(), -1);
  for (auto [operand, map] :
       llvm::zip(op->getOperands(), op.getIndexingMapsArray())) {
    for (auto [index, size] :
         llvm::zip(map.getResults(), interpreter.getShape(operand))) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      int64_t &known = sizes[loop.getPosition()];
      if (known >= 0 && known != size)
        return createStringError(
            llvm::formatv("the operands give loop {0} both {1} and {2} steps",
                          loop.getPosition(), known, size));
      known = size;
    }
  }
  return sizes;
}

/// The ops that carry an output from step to step, and a contraction's product.
static DenseSet<Operation *> findAccumulation(linalg::LinalgOp op) {
  DenseSet<Operation *> ops;
  if (op.getNumReductionLoops() == 0)
    return ops;
  SmallVector<Value> carried(op.getRegionOutputArgs());
  while (!carried.empty())
    for (Operation *user : carried.pop_back_val().getUsers())
      if (ops.insert(user).second)
        llvm::append_range(carried, user->getResults());
  // Upstream's test looks through casts and functions, which keep its rounding.
  if (linalg::isaContractionOpInterface(op))
    op->walk([&](arith::MulFOp product) {
      if (llvm::any_of(product->getUsers(),
                       [&](Operation *user) { return ops.contains(user); }))
        ops.insert(product);
    });
  return ops;
}

Expected<Arrays> Interpreter::evaluateLinalg(linalg::LinalgOp op) {
  if (!op.hasPureTensorSemantics())
    return unsupported(op);
  LoopNest nest;
  if (Error error = getLoopSizes(op, *this).moveInto(nest.sizes))
    return error;
  BodyBuilder builder(*this, nest);
  builder.widened = findAccumulation(op);

  Arrays results;
  for (OpOperand &operand : op->getOpOperands()) {
    bool isOutput = op.isDpsInit(&operand);
    Expected<Array> array =
        isOutput ? copy(operand.get()) : read(operand.get());
    if (!array)
      return array.takeError();
    AffineMap map = op.getMatchingIndexingMap(&operand);
    std::optional<View> view = getView(map, array->shape, nest.sizes);
    if (isOutput && !view)
      return createStringError("the reference cannot write through the map " +
                               llvm::formatv("{0}", AffineMapAttr::get(map)));

    Register r =
        view ? builder.allocateInput(*array) : builder.addGather(*array, map);
    if (operand.getOperandNumber() < op.getBlock()->getNumArguments())
      builder.map(op.getBlock()->getArgument(operand.getOperandNumber()), r);
    if (isOutput) {
      results.push_back(*array);
      nest.outputs.push_back({{*array, *view, r},
                              0,
                              cantFail(getFormat(operand.get().getType()))});
    } else if (view) {
      nest.inputs.push_back({*array, *view, r});
    }
  }

  Expected<SmallVector<Register>> yielded = builder.addBlock(*op.getBlock());
  if (!yielded)
    return yielded.takeError();
  for (auto [output, r] : llvm::zip_equal(nest.outputs, *yielded))
    output.yielded = r;
  for (auto [result, init, r] :
       llvm::zip_equal(results, op.getDpsInitsMutable(), *yielded))
    result.isSameAlongRow =
        reducesRows(op) || (builder.isSameAlongRow(r) &&
                            op.getMatchingIndexingMap(&init).isPermutation());
  if (Error error = run(nest))
    return error;
  return results;
}

/// Adds an output of the nest's own shape.
static Expected<Array> addDenseOutput(LoopNest &nest, BodyBuilder &builder,
                                      Type type, Register yielded) {
  Expected<Array> array = createCells(type, nest.sizes);
  if (!array)
    return array;
  array->isSameAlongRow = builder.isSameAlongRow(yielded);
  nest.outputs.push_back(
      {{*array, {0, getRowMajorStrides(nest.sizes)}, builder.allocate()},
       yielded,
       cantFail(getFormat(type))});
  return array;
}

Expected<Arrays> Interpreter::evaluateElementwise(Operation *op) {
  LoopNest nest;
  BodyBuilder builder(*this, nest);
  for (Value operand : op->getOperands()) {
    if (isa<tensor::ExtractOp>(op) || getShape(operand).empty())
      continue;
    if (!nest.inputs.empty() && nest.sizes != getShape(operand))
      return createStringError("the operands have the shapes " +
                               formatShape(nest.sizes) + " and " +
                               formatShape(getShape(operand)));
    Expected<Array> array = read(operand);
    if (!array)
      return array.takeError();
    nest.sizes = array->shape;
    nest.inputs.push_back({*array,
                           {0, getRowMajorStrides(nest.sizes)},
                           builder.allocateInput(*array)});
    builder.map(operand, nest.inputs.back().value);
  }
  if (Error error = builder.add(op))
    return error;

  Arrays results;
  for (Value result : op->getResults())
    if (Error error =
            addDenseOutput(nest, builder, result.getType(), builder.get(result))
                .moveInto(results.emplace_back()))
      return error;
  if (Error error = run(nest))
    return error;
  return results;
}

Expected<Array> Interpreter::generate(Block &body, Type type,
                                      ArrayRef<int64_t> shape) {
  if (Error error = countElements(shape).takeError())
    return error;
  LoopNest nest;
  nest.sizes.assign(shape);
  BodyBuilder builder(*this, nest);
  for (BlockArgument index : body.getArguments())
    builder.map(index, builder.getLoopIndex(index.getArgNumber()));
  Expected<SmallVector<Register>> yielded = builder.addBlock(body);
  if (!yielded)
    return yielded.takeError();
  Expected<Array> result =
      addDenseOutput(nest, builder, type, yielded->front());
  if (result)
    if (Error error = run(nest))
      return error;
  return result;
}

} // namespace mlir::fuse::run
