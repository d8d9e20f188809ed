//===- LiftLinalg.cpp - Linalg ops as nodes -------------------------------===//

#include "Transforms/Grouping/Lift.h"
#include "Transforms/Grouping/LiftBody.h"
#include "Transforms/Grouping/Limits.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

/// For each loop of a linalg op, the loop of a node that it becomes.
using Renaming = SmallVector<std::optional<unsigned>, 4>;

static FailureOr<Shape> getLoopSizes(linalg::LinalgOp op, Sizes &sizes) {
  SmallVector<std::optional<Size>, 4> found(op.getNumLoops());
  for (auto [operand, map] :
       llvm::zip(op->getOperands(), op.getIndexingMapsArray()))
    for (auto [dim, index] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        found[loop.getPosition()] = sizes.get(operand, dim);
  if (llvm::is_contained(found, std::nullopt))
    return failure();
  return llvm::map_to_vector<4>(found, [](auto size) { return *size; });
}

/// Names the loops that index a result after its dimensions. Fails unless each
/// element is written, and each parallel loop writes another one.
static FailureOr<Renaming> nameByResult(linalg::LinalgOp op, OpResult result,
                                        ArrayRef<Size> loopSizes,
                                        Sizes &sizes) {
  AffineMap map = op.getIndexingMapMatchingResult(result);
  if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return failure();
  Renaming renaming(loopSizes.size());
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      renaming[loop.getPosition()] = dim;
    else if (sizes.get(result, dim) != 1)
      return failure();
  }
  for (auto [name, size, iterator] :
       llvm::zip(renaming, loopSizes, op.getIteratorTypesArray()))
    if (size != 1 && !name && iterator == utils::IteratorType::parallel)
      return failure();
  return renaming;
}

static Formula rename(Formula formula, const Renaming &renaming) {
  for (Read &read : formula.reads)
    for (Subscript &subscript : read.subscripts)
      if (subscript.loop)
        subscript.loop = renaming[*subscript.loop];
  return formula;
}

/// Of truth values, "any" is a maximum and "all" a minimum.
static std::optional<ReductionKind> getReductionKind(Operation *combiner) {
  Type type = combiner ? combiner->getResult(0).getType() : Type();
  if (!type || !(isa<FloatType>(type) || type.isInteger(1)))
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<ReductionKind>>(combiner)
      .Case([](arith::OrIOp) { return ReductionKind::Maximum; })
      .Case([](arith::AndIOp) { return ReductionKind::Minimum; })
      .Case([](arith::AddFOp) { return ReductionKind::Add; })
      .Case([](arith::MaximumFOp) { return ReductionKind::Maximum; })
      .Case([](arith::MinimumFOp) { return ReductionKind::Minimum; })
      .Case([](arith::MaxNumFOp) { return ReductionKind::MaxNum; })
      .Case([](arith::MinNumFOp) { return ReductionKind::MinNum; })
      .Default([](Operation *) { return std::nullopt; });
}

/// Whether `step` depends on the running value of any result.
static bool dependsOnAccumulator(const LiftedBody &body, unsigned step) {
  SmallVector<bool> depends;
  for (unsigned i : llvm::seq(step + 1))
    depends.push_back(llvm::is_contained(body.initial, i) ||
                      llvm::any_of(body.formula.steps[i].operands,
                                   [&](unsigned j) { return depends[j]; }));
  return depends.back();
}

/// Appends the steps of `from` to `into`, where `loop` stands at `position`.
/// Gives the last.
static unsigned appendAt(Formula &into, const Formula &from, unsigned loop,
                         int64_t position) {
  SmallVector<unsigned> steps;
  for (const Step &step : from.steps) {
    if (step.read) {
      Read read = from.reads[*step.read];
      for (Subscript &subscript : read.subscripts)
        if (subscript.loop == loop)
          subscript = {std::nullopt,
                       subscript.offset + subscript.step * position};
      steps.push_back(into.addRead(std::move(read)));
    } else if (step.scalar) {
      steps.push_back(into.addScalar(step.scalar));
    } else {
      steps.push_back(
          into.addOp(step.prototype,
                     llvm::map_to_vector(step.operands, [&](unsigned operand) {
                       return steps[operand];
                     })));
    }
  }
  return steps.back();
}

/// Spells out a short reduction across memory, as that over a token's experts
/// is. It then needs no loop, and so can feed a kernel with other rows. A sum
/// must be in its accumulator's type.
static Node unrollIfShort(Node node) {
  auto type = cast<ShapedType>(node.value.getType());
  Size length = node.reducedSizes.front();
  if (!node.runsAcrossMemory || node.reducedSizes.size() > 1 ||
      !isKnown(length) || length > kMaxUnrolled ||
      length * (node.formulas[0].reads.size() + node.formulas[0].countOps()) >=
          kMaxOperands ||
      (node.reduction == ReductionKind::Add &&
       type.getElementTypeBitWidth() < 32))
    return node;
  Formula sum;
  unsigned running = appendAt(sum, node.formulas[1], type.getRank(), 0);
  for (int64_t position : llvm::seq(length))
    running = sum.addOp(
        node.combiner,
        {running, appendAt(sum, node.formulas[0], type.getRank(), position)});
  Node unrolled(Node::Map, node.value);
  unrolled.formulas = {std::move(sum)};
  return unrolled;
}

/// Lifts a result of the form `accumulator = combine(accumulator, term)`.
static Lifted liftReduction(const LiftedBody &body, OpResult result,
                            ArrayRef<Size> loopSizes, Renaming renaming) {
  const Step &last = body.formula.steps[body.yielded[result.getResultNumber()]];
  std::optional<unsigned> initial = body.initial[result.getResultNumber()];
  std::optional<ReductionKind> kind = getReductionKind(last.prototype);
  if (!kind || !llvm::is_contained(last.operands, initial))
    return decline("only a sum, a maximum or a minimum of floats can be "
                   "reduced, in the type of its result, or an 'and' or an 'or' "
                   "of truth values");
  unsigned termStep = last.operands[last.operands[0] == initial ? 1 : 0];
  if (dependsOnAccumulator(body, termStep))
    return decline("what is reduced depends on the running value");
  Formula term = body.formula.slice(termStep);

  // An input that every loop indexes tells which way the reduction runs. With
  // none, the op is a matmul.
  size_t numLoops = loopSizes.size() - llvm::count(loopSizes, 1);
  SmallVector<unsigned> order;
  for (const Read &read : term.reads) {
    order.clear();
    for (const Subscript &subscript : read.subscripts)
      if (subscript.loop)
        order.push_back(*subscript.loop);
    if (order.size() == numLoops)
      break;
  }
  auto isReduced = [&](unsigned loop) { return !renaming[loop]; };
  if (order.size() != numLoops || llvm::none_of(order, isReduced))
    return {};

  bool isInnermost = isReduced(order.back());
  bool isColumnSum = !isInnermost && *kind == ReductionKind::Add &&
                     llvm::is_sorted(order, [&](int a, int b) {
                       return isReduced(a) > isReduced(b);
                     });
  Node node(isColumnSum ? Node::ColumnSum : Node::RowReduction, result);
  node.runsAcrossMemory = !isInnermost && !isColumnSum;
  node.isLargeTotal =
      numLoops > 1 && llvm::all_of(order, isReduced) &&
      estimateProduct(loopSizes, /*dynamicSize=*/4096) > kMaxWholeReduction;

  unsigned rank = cast<ShapedType>(result.getType()).getRank();
  for (unsigned loop : llvm::filter_to_vector(order, isReduced)) {
    renaming[loop] = rank + node.reducedSizes.size();
    node.reducedSizes.push_back(loopSizes[loop]);
  }
  node.reduction = *kind;
  node.combiner = last.prototype;
  node.isContraction =
      isa_and_present<arith::MulFOp>(term.steps.back().prototype) &&
      linalg::isaContractionOpInterface(
          cast<linalg::LinalgOp>(result.getOwner()));
  node.formulas = {rename(std::move(term), renaming),
                   rename(body.formula.slice(*initial), renaming)};
  return accept(unrollIfShort(std::move(node)));
}

/// Whether `formula` only copies whole rows of a table, and so moves vectors.
static bool gathersRows(const Formula &formula, ArrayRef<Size> shape,
                        Sizes &sizes) {
  std::optional<unsigned> innermost = getInnermostDim(shape);
  std::optional<unsigned> last = formula.steps.back().read;
  if (!last || !innermost || formula.countLookUps() != 1)
    return false;
  const Read &table = formula.reads[*last];
  std::optional<unsigned> dim = getInnermostDim(sizes.getShape(table.tensor));
  auto movesAlongRow = [&](const Read &read) {
    return llvm::any_of(read.subscripts, [&](const Subscript &subscript) {
      return subscript.loop == innermost;
    });
  };
  return dim && table.subscripts[*dim].loop == innermost &&
         llvm::count_if(formula.reads, movesAlongRow) == 1;
}

static Lifted liftResult(linalg::LinalgOp op, OpResult result,
                         const LiftedBodies &bodies, ArrayRef<Size> loopSizes,
                         Sizes &sizes) {
  FailureOr<Renaming> renaming = nameByResult(op, result, loopSizes, sizes);
  if (failed(renaming))
    return decline("it does not write each element of its result once");

  // A reduction over loops of size 1 runs its body once, as any other op does.
  bool hasParts = bodies.parts.size() > 1;
  bool looksUp = llvm::any_of(bodies.parts, [](const LiftedBody &body) {
    return body.formula.countLookUps() > 0;
  });
  for (auto [name, size] : llvm::zip(*renaming, loopSizes))
    if (!name && size != 1)
      return hasParts || looksUp ? Lifted()
                                 : liftReduction(bodies.parts.front(), result,
                                                 loopSizes, *renaming);

  Node node(hasParts ? Node::Parts : Node::Map, result);
  if (hasParts)
    node.partsDim = *(*renaming)[bodies.partsLoop];
  for (const LiftedBody &body : bodies.parts)
    node.formulas.push_back(rename(
        body.formula.slice(body.yielded[result.getResultNumber()]), *renaming));
  if (looksUp && (hasParts || !gathersRows(node.formulas.front(),
                                           sizes.getShape(result), sizes)))
    return {};
  return accept(std::move(node));
}

Lifted grouping::liftLinalgOp(linalg::LinalgOp op, Sizes &sizes,
                              bool skipAsserts) {
  FailureOr<Shape> loopSizes = getLoopSizes(op, sizes);
  if (failed(loopSizes))
    return {};
  LiftedBodies bodies = liftBody(op, *loopSizes, sizes, skipAsserts);
  if (bodies.parts.empty())
    return decline(std::move(bodies.reason));

  Lifted all;
  for (OpResult result : op->getResults()) {
    Lifted one = liftResult(op, result, bodies, *loopSizes, sizes);
    if (one.nodes.empty())
      return one;
    all.nodes.push_back(std::move(one.nodes.front()));
  }

  // Beside a reduction, a result that reads a running value is a scan.
  auto reduces = [](const Node &node) {
    return node.kind == Node::RowReduction || node.kind == Node::ColumnSum;
  };
  if (llvm::any_of(all.nodes, reduces))
    for (auto [index, node] : llvm::enumerate(all.nodes))
      if (const LiftedBody &body = bodies.parts.front();
          !reduces(node) && dependsOnAccumulator(body, body.yielded[index]))
        return decline("a result holds the running value of a reduction");
  return all;
}
