//===- FormMatmuls.cpp - From products to fuse.matmul ---------------------===//
//
// The grouper has already made one op of the work on a product's result, and
// has named its activation. If that op is elementwise, it is the epilogue:
//
//   %g = linalg.matmul ins(%x, %gate)
//   %u = linalg.matmul ins(%x, %up)     =>   fuse.matmul (%x)
//   fuse.rowwise ins(%g, %u) { ... }           weights(%gate, %up) { ... }
//
//===----------------------------------------------------------------------===//

#include "Transforms/Matmuls/FormMatmuls.h"

#include "Dialect/Matmul.h"
#include "Transforms/Grouping/Sizes.h"
#include "Transforms/Grouping/Steps.h"
#include "Transforms/Matmuls/Product.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmuls;

/// Each weight of a projection takes registers and shared memory.
constexpr size_t kMaxWeights = 4;

namespace {

/// An input of a `fuse.rowwise` that is a product, in the loops of that op.
struct Term {
  OpOperand *input;
  Product product;
};

/// The inputs that one op gives.
struct Candidate {
  Operation *source;
  SmallVector<Term, 2> terms;
};

class Former {
public:
  Former(Block &block, grouping::Remarks &remarks, FusionStatistics &statistics)
      : block(block), remarks(remarks), statistics(statistics),
        b(block.getParentOp()->getContext()) {}

  void run();

private:
  std::optional<Candidate> takeInputs(RowwiseOp op, linalg::LinalgOp source,
                                      ArrayRef<OpOperand *> inputs);
  MatmulOp create(Location loc, ArrayRef<Product> products,
                  ProjectionValues values, SmallVector<Value> &results);
  void formWithEpilogue(RowwiseOp op);
  void formAlone(linalg::LinalgOp op);

  Block &block;
  grouping::Remarks &remarks;
  FusionStatistics &statistics;
  OpBuilder b;
  DenseSet<Operation *> formed;
};

} // namespace

static AffineMap getMap(ArrayRef<int> loops, int numLoops, Builder &b) {
  auto indices = llvm::map_to_vector(loops, [&](int loop) {
    return loop == kUnit ? b.getAffineConstantExpr(0)
                         : b.getAffineDimExpr(loop);
  });
  return AffineMap::get(numLoops, /*symbolCount=*/0, indices, b.getContext());
}

/// Creates the op. Its epilogue takes the sums, `values.ins` and the addends,
/// and so far computes only `results`, those of the products. `b` is left
/// there.
MatmulOp Former::create(Location loc, ArrayRef<Product> products,
                        ProjectionValues values, SmallVector<Value> &results) {
  int numLoops = products.front().numLoops;
  auto getIndexed = [&](const Access &access) {
    return IndexedValue{access.tensor, getMap(access.loops, numLoops, b)};
  };
  for (IndexedValue &other :
       llvm::concat<IndexedValue>(values.ins, values.outputs))
    other.map =
        AffineMap::get(numLoops, 0, other.map.getResults(), b.getContext());
  size_t nextAddend = products.size() + values.ins.size();
  for (const Product &product : products) {
    values.weights.push_back(getIndexed(product.weight));
    if (product.addend.tensor)
      values.ins.push_back(getIndexed(product.addend));
  }
  auto op = MatmulOp::create(b, loc, getIndexed(products.front().input),
                             ArrayRef(values));
  formed.insert(op);

  Type sumType = products.front().getSumType();
  SmallVector<Type> types(products.size(), sumType);
  for (const IndexedValue &other : values.ins)
    types.push_back(getElementTypeOrSelf(other.value));
  Block *body = b.createBlock(&op.getEpilogues().front(), {}, types,
                              SmallVector<Location>(types.size(), loc));
  for (auto [index, product] : llvm::enumerate(products)) {
    Value sum = body->getArgument(index);
    if (product.addend.tensor) {
      Value addend = body->getArgument(nextAddend++);
      if (addend.getType() != sumType)
        addend = arith::ExtFOp::create(b, loc, sumType, addend);
      sum = arith::AddFOp::create(b, loc, sum, addend);
    }
    if (product.resultType != sumType)
      sum = arith::TruncFOp::create(b, loc, product.resultType, sum);
    results.push_back(sum);
  }
  return op;
}

/// Whether the function's arguments bound `size`, so that a temporary can have
/// it.
static bool isBounded(Value size, int depth = 8) {
  Operation *op = size.getDefiningOp();
  if (!op)
    return isa<FunctionOpInterface>(size.getParentBlock()->getParentOp());
  auto holds = [&](Value operand) { return isBounded(operand, depth - 1); };
  if (depth == 0)
    return false;
  if (auto least = dyn_cast<affine::AffineMinOp>(op))
    return llvm::any_of(least.getMap().getResults(),
                        llvm::IsaPred<AffineConstantExpr>);
  if (isa<arith::MinSIOp, arith::MinUIOp>(op))
    return llvm::any_of(op->getOperands(), holds);
  return (isa<tensor::DimOp>(op) ||
          isa_and_present<arith::ArithDialect>(op->getDialect())) &&
         llvm::all_of(op->getOperands(), holds);
}

/// The source needs no temporary for such a result, and could have none.
static bool fillsUnboundedSlice(Value init) {
  while (auto earlier = init.getDefiningOp<linalg::LinalgOp>())
    init = earlier.getDpsInits()[cast<OpResult>(init).getResultNumber()];
  auto slice = init.getDefiningOp<tensor::ExtractSliceOp>();
  return slice && !llvm::all_of(slice.getSizes(),
                                [](Value size) { return isBounded(size); });
}

void Former::formAlone(linalg::LinalgOp op) {
  StringRef reason;
  std::optional<Product> product = matchProduct(op, reason);
  if (!reason.empty())
    remarks.notFused(op.getLoc(), reason);
  if (!product)
    return;
  if (fillsUnboundedSlice(op.getDpsInits()[0]))
    return remarks.notFused(op.getLoc(),
                            "the matmul writes a slice whose size does not "
                            "follow from the function's arguments");
  Loops loops;
  for (auto [dim, loop] : llvm::enumerate(product->result))
    loops.push_back(loop == kUnit ? kUnit : int(dim));
  product->renumber(loops, int(loops.size()));

  Location loc = op.getLoc();
  Value init = op.getDpsInits()[0];
  auto type = cast<RankedTensorType>(init.getType());
  SmallVector<Value> sizes, results;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    if (ShapedType::isDynamic(size))
      sizes.push_back(getValueOrCreateConstantIndexOp(
          b, loc, grouping::createResolvedDim(b, loc, init, dim)));
  ProjectionValues values;
  values.outputs.push_back({tensor::EmptyOp::create(b, loc, type, sizes),
                            getMap(loops, product->numLoops, b)});
  op->replaceAllUsesWith(create(loc, *product, values, results));
  YieldOp::create(b, loc, results);
  ++statistics.fusedOps;
}

//===----------------------------------------------------------------------===//
// Epilogues
//===----------------------------------------------------------------------===//

static bool indexesAllLoops(AffineMap map, ArrayRef<int64_t> sizes) {
  return llvm::all_of(llvm::enumerate(sizes), [&](auto loop) {
    return loop.value() == 1 || map.isFunctionOfDim(loop.index());
  });
}

static bool canBeEpilogue(RowwiseOp op) {
  SmallVector<int64_t> sizes = op.getStaticLoopSizes();
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getIndexingMap(operand);
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    // Only a row-wise kernel can pack fp4.
    if (!type || isa<Float4E2M1FNType>(type.getElementType()) ||
        failed(getLoops(map, type.getShape(), sizes)) ||
        (op.isDpsInit(&operand) && !indexesAllLoops(map, sizes)))
      return false;
  }
  // A computed scalar may have to move to the device, into this op.
  SetVector<Value> scalars;
  getUsedValuesDefinedAbove(op.getRegion(), op.getRegion(), scalars);
  return llvm::all_of(op.getBody()->without_terminator(), mayBeInEpilogue) &&
         llvm::all_of(scalars, [](Value scalar) {
           return isa<BlockArgument>(scalar) ||
                  matchPattern(scalar, m_Constant());
         });
}

/// The uses by which `input` comes from an op that is no view, the last first.
static SmallVector<OpOperand *> traceViews(OpOperand *input) {
  SmallVector<OpOperand *> uses = {input};
  while (isView(uses.back()->get().getDefiningOp()))
    uses.push_back(&uses.back()->get().getDefiningOp()->getOpOperand(0));
  return uses;
}

std::optional<Candidate> Former::takeInputs(RowwiseOp op,
                                            linalg::LinalgOp source,
                                            ArrayRef<OpOperand *> inputs) {
  StringRef reason;
  std::optional<Product> whole = matchProduct(source, reason);
  if (!whole)
    return std::nullopt;
  auto decline = [&](StringRef why) {
    remarks.notFused(source.getLoc(), why);
    return std::nullopt;
  };
  SmallPtrSet<OpOperand *, 8> uses;
  for (OpOperand *input : inputs)
    uses.insert_range(traceViews(input));
  for (OpOperand *use : uses)
    for (OpOperand &other : use->get().getUses())
      if (!uses.contains(&other))
        return decline("the matmul's result has several users, so none is its "
                       "epilogue");

  SmallVector<int64_t> sizes = op.getStaticLoopSizes();
  Candidate candidate = {source, {}};
  auto countElements = [](const Product &product) {
    RankedTensorType type = product.weight.getType();
    return type.hasStaticShape() ? type.getNumElements() : 0;
  };
  int64_t unread = countElements(*whole);
  for (OpOperand *input : inputs) {
    Product product = *whole;
    SmallVector<OpOperand *> path = traceViews(input);
    for (OpOperand *use : llvm::reverse(llvm::drop_begin(path)))
      if (failed(product.takeView(b, use->getOwner())))
        return decline("a view stands between the matmul and its epilogue that "
                       "its operands do not have");
    AffineMap map = op.getIndexingMap(*input);
    unread -= countElements(product);
    if (!indexesAllLoops(map, sizes) || (unread < 0 && countElements(*whole)))
      return decline("as an epilogue, the user of the matmul's result would "
                     "compute sums more than once");
    auto type = cast<ShapedType>(input->get().getType());
    product.renumber(*getLoops(map, type.getShape(), sizes), int(sizes.size()));
    candidate.terms.push_back({input, product});
  }
  return candidate;
}

/// Whether one loop over the same input can compute both, at full speed.
static bool canShareInput(const Product &a, const Product &b) {
  auto getKind = [](const Product &product) {
    return std::tuple(product.input.loops, product.getSumType(),
                      product.weight.getType().getElementType(),
                      product.isSummedInnermost(product.weight));
  };
  return getKind(a) == getKind(b) &&
         areEquivalent(a.input.tensor, b.input.tensor) &&
         llvm::all_of(llvm::seq(a.numLoops), [&](int loop) {
           return a.weight.has(loop) == b.weight.has(loop);
         });
}

/// The terms of all the candidates that share an input with the first to fit.
static SmallVector<Term> chooseTerms(ArrayRef<Candidate> candidates) {
  SmallVector<Term> chosen;
  for (const Candidate &candidate : candidates) {
    const Term &model = chosen.empty() ? candidate.terms[0] : chosen[0];
    if (chosen.size() + candidate.terms.size() <= kMaxWeights &&
        llvm::all_of(candidate.terms, [&](const Term &term) {
          return canShareInput(model.product, term.product);
        }))
      chosen.append(candidate.terms);
  }
  return chosen;
}

void Former::formWithEpilogue(RowwiseOp op) {
  llvm::MapVector<Operation *, SmallVector<OpOperand *>> sources;
  for (OpOperand &input : op.getInputsMutable())
    if (Operation *source = traceViews(&input).back()->get().getDefiningOp();
        isa_and_present<linalg::LinalgOp>(source) &&
        source->getBlock() == &block)
      sources[source].push_back(&input);
  if (sources.empty() || !canBeEpilogue(op))
    return;
  std::vector<Candidate> candidates;
  for (auto &[source, inputs] : sources)
    if (auto candidate = takeInputs(op, cast<linalg::LinalgOp>(source), inputs))
      candidates.push_back(std::move(*candidate));

  // What several products share is their input, whichever factor it is.
  SmallVector<Term> terms = chooseTerms(candidates);
  for (Candidate &candidate : candidates)
    for (Term &term : candidate.terms) {
      std::swap(term.product.input, term.product.weight);
      term.product.renumber(term.product.result, int(op.getNumLoops()));
    }
  if (SmallVector<Term> other = chooseTerms(candidates);
      other.size() > terms.size())
    terms = std::move(other);
  if (terms.empty())
    return;

  SmallVector<Product> products;
  SmallVector<Value> arguments, results;
  SetVector<Operation *> replaced;
  for (const Term &term : terms) {
    products.push_back(term.product);
    arguments.push_back(
        op.getBody()->getArgument(term.input->getOperandNumber()));
    replaced.insert(traceViews(term.input).back()->get().getDefiningOp());
  }
  ProjectionValues values;
  for (auto [input, argument] :
       llvm::zip(op.getInputsMutable(), op.getBody()->getArguments()))
    if (!llvm::is_contained(arguments, argument)) {
      values.ins.push_back({input.get(), op.getIndexingMap(input)});
      arguments.push_back(argument);
    }
  for (OpOperand &output : op.getOutputsMutable())
    values.outputs.push_back({output.get(), op.getIndexingMap(output)});
  SmallVector<Location> locations = llvm::map_to_vector(
      replaced, [](Operation *source) { return source->getLoc(); });
  locations.push_back(op.getLoc());

  op->replaceAllUsesWith(
      create(b.getFusedLoc(locations), products, values, results));
  llvm::append_range(results, b.getBlock()->getArguments().slice(
                                  products.size(), values.ins.size()));
  IRMapping mapping;
  mapping.map(arguments, results);
  for (Operation &nested : *op.getBody())
    b.clone(nested, mapping);
  statistics.fusedOps += int64_t(replaced.size());
  --statistics.kernels;
}

void Former::run() {
  // Only ops before `op` die with it, the views that were made in vain too.
  auto visit = [&](auto op, auto form) {
    Operation *previous = op->getPrevNode();
    size_t numFormed = formed.size();
    b.setInsertionPoint(op);
    (this->*form)(op);
    SmallVector<Operation *> maybeDead;
    for (Operation *made = op->getPrevNode(); made != previous;
         made = made->getPrevNode())
      maybeDead.push_back(made);
    if (formed.size() > numFormed)
      maybeDead.push_back(op);
    grouping::eraseDeadOps(maybeDead,
                           llvm::IsaPred<linalg::LinalgOp, RowwiseOp>);
  };
  for (RowwiseOp op : llvm::to_vector(block.getOps<RowwiseOp>()))
    visit(op, &Former::formWithEpilogue);
  for (linalg::LinalgOp op : llvm::to_vector(block.getOps<linalg::LinalgOp>()))
    visit(op, &Former::formAlone);
  statistics.kernels += mergeSiblings(
      llvm::filter_to_vector(block.getOps<MatmulOp>(),
                             [&](MatmulOp op) { return formed.contains(op); }));
}

void fuse::formMatmuls(Block &block, grouping::Remarks &remarks,
                       FusionStatistics &statistics) {
  Former(block, remarks, statistics).run();
}
