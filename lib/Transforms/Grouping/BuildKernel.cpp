//===- BuildKernel.cpp - The operands of a fuse.rowwise -------------------===//
//
// An indexing map holds only loops, so the rest of an index becomes views:
//
//   x[r, 1408 + c]   ->  tensor.extract_slice, then the map (r, c)
//   x[r, 64 * h + c] ->  tensor.expand_shape, then the map (r, h, c)
//   x[ids[r], c]     ->  the map (s, c), whose symbol the body gives, for a
//                        read or a write
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/BuildKernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

namespace {
/// A tensor's shape with one dimension for each loop that indexes it.
struct Expansion {
  SmallVector<OpFoldResult> sizes;
  SmallVector<ReassociationIndices> reassociation;
  /// The loop over parts is a symbol.
  SmallVector<AffineExpr> indices;
};

class KernelBuilder {
public:
  KernelBuilder(OpBuilder &builder, Location loc, Graph &graph,
                const Trace &trace, const IRMapping &written)
      : builder(builder), loc(loc), graph(graph), trace(trace),
        space(trace.space), written(written) {}

  BuiltKernel build();

private:
  /// Stands in for a loop where all dimensions have size 1.
  static constexpr Loop kUnitLoop = std::numeric_limits<Loop>::max() / 2;

  /// The first output has a dimension for that loop.
  bool needsUnitLoop() const {
    return order.front() == kUnitLoop && outputs.empty();
  }
  void orderForTransposing();
  OpFoldResult getSize(Loop loop);
  Expansion expand(const Layout &layout);
  void addMap(ArrayRef<AffineExpr> indices);
  Value takePart(Value input, Expansion &expansion, ArrayRef<Index> access);
  Value getTensor(Value original);
  Value castTo(Value tensor, Type type);
  void addInput(const Element &load);
  Expansion addOutput(const Output &output);
  Expansion addScatteredOutput(const Output &output);
  RankedTensorType getKnownType(Value tensor);
  Value expandTo(Value tensor, const Expansion &expansion);
  Value capture(Value scalar, unsigned depth);

  OpBuilder &builder;
  Location loc;
  Graph &graph;
  const Trace &trace;
  const Space &space;
  const IRMapping &written;

  Loops order;
  DenseMap<Loop, OpFoldResult> loopSizes;
  SmallVector<Value> inputs, outputs;
  SmallVector<AffineMap> maps;
  /// For each dynamic size, an input and its dimension that have it.
  DenseMap<Size, std::pair<Value, unsigned>> inputDims;
  DenseMap<Value, Value> captured;
};
} // namespace

/// Neighbouring rows should be neighbours in an input that is not contiguous
/// along the row, so its innermost loop goes just outside.
void KernelBuilder::orderForTransposing() {
  for (unsigned id : trace.loads)
    if (Loops loops = getLoops(trace.elements[id].access);
        loops.size() == order.size() && !loops.empty() &&
        loops.back() != order.back()) {
      Loop *moved = llvm::find(order, loops.back());
      std::rotate(moved, moved + 1, order.end() - 1);
      return;
    }
}

OpFoldResult KernelBuilder::getSize(Loop loop) {
  if (loop == kUnitLoop)
    return builder.getIndexAttr(1);
  OpFoldResult &size = loopSizes[loop];
  if (size)
    return size;
  if (!isKnown(space.getSize(loop)))
    for (unsigned id : trace.loads)
      for (auto [dim, index] : llvm::enumerate(trace.elements[id].access))
        if (index.loops == Loops{loop})
          size = size ? size
                      : createResolvedDim(builder, loc,
                                          trace.elements[id].tensor, dim);
  size = size ? size : graph.sizes.create(builder, loc, space.getSize(loop));
  // Types must not know more than the classes of sizes do.
  if (!isKnown(space.getSize(loop)))
    size = getValueOrCreateConstantIndexOp(builder, loc, size);
  return size;
}

Expansion KernelBuilder::expand(const Layout &layout) {
  Expansion expansion;
  SmallVector<AffineExpr> &indices = expansion.indices;
  for (const Loops &loops : layout) {
    ReassociationIndices &group = expansion.reassociation.emplace_back();
    auto addDim = [&](AffineExpr index, OpFoldResult size) {
      group.push_back(int64_t(indices.size()));
      indices.push_back(index);
      expansion.sizes.push_back(size);
    };
    if (loops.empty())
      addDim(builder.getAffineConstantExpr(0), builder.getIndexAttr(1));
    for (Loop loop : loops)
      addDim(loop == space.getPartsLoop()
                 ? builder.getAffineSymbolExpr(0)
                 : builder.getAffineDimExpr(llvm::find(order, loop) -
                                            order.begin()),
             getSize(loop));
  }
  return expansion;
}

void KernelBuilder::addMap(ArrayRef<AffineExpr> indices) {
  unsigned numSymbols = 0;
  for (AffineExpr index : indices)
    if (auto symbol = dyn_cast<AffineSymbolExpr>(index))
      numSymbols = std::max(numSymbols, symbol.getPosition() + 1);
  maps.push_back(
      AffineMap::get(order.size(), numSymbols, indices, builder.getContext()));
}

/// Slices the expanded `input` where `access` pins the loop over parts.
Value KernelBuilder::takePart(Value input, Expansion &expansion,
                              ArrayRef<Index> access) {
  if (llvm::none_of(access, [](const Index &index) { return index.pinned; }))
    return input;
  size_t rank = expansion.sizes.size();
  SmallVector<OpFoldResult> offsets(rank, builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(rank, builder.getIndexAttr(1));
  for (auto [index, group] : llvm::zip(access, expansion.reassociation))
    for (auto [loop, dim] : llvm::zip(index.loops, group))
      if (loop == index.pinned) {
        offsets[dim] = builder.getIndexAttr(index.part);
        expansion.sizes[dim] = builder.getIndexAttr(1);
        expansion.indices[dim] = builder.getAffineConstantExpr(0);
      }
  return tensor::ExtractSliceOp::create(builder, loc, input, offsets,
                                        expansion.sizes, strides);
}

/// What stands for `original` here. The views of a written tensor may come
/// before the kernel that writes it, so they are made again.
Value KernelBuilder::getTensor(Value original) {
  Value source = graph.getSource(original);
  Value tensor = written.lookupOrNull(source);
  if (!tensor)
    return original;
  SmallVector<Vertex *> views;
  for (Value view = original; view != source;
       view = views.back()->getReads().front()->tensor)
    views.push_back(graph.lookup(view));
  IRMapping mapping;
  mapping.map(source, tensor);
  for (Vertex *view : llvm::reverse(views))
    builder.clone(*view->getOp(), mapping);
  return mapping.lookup(original);
}

Value KernelBuilder::castTo(Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(builder, loc, type, tensor);
}

RankedTensorType KernelBuilder::getKnownType(Value tensor) {
  auto shape = llvm::map_to_vector(graph.sizes.getShape(tensor), [](Size size) {
    return isKnown(size) ? size : ShapedType::kDynamic;
  });
  return RankedTensorType::get(shape, getElementTypeOrSelf(tensor));
}

Value KernelBuilder::expandTo(Value tensor, const Expansion &expansion) {
  if (expansion.sizes.size() == expansion.reassociation.size())
    return tensor;
  return tensor::ExpandShapeOp::create(
      builder, loc,
      RankedTensorType::get(decomposeMixedValues(expansion.sizes).first,
                            getElementTypeOrSelf(tensor)),
      tensor, expansion.reassociation, expansion.sizes);
}

void KernelBuilder::addInput(const Element &load) {
  Shape shape = graph.sizes.getShape(load.tensor);
  Value input = castTo(getTensor(load.tensor), getKnownType(load.tensor));

  Access withAllParts = load.access;
  for (Index &index : withAllParts)
    index.pinned.reset();
  if (!space.isWhole(withAllParts, shape)) {
    SmallVector<OpFoldResult> offsets, sizes, strides;
    for (auto [dim, index] : llvm::enumerate(load.access)) {
      Shape counts =
          index.isLookedUp ? Shape{shape[dim]} : space.getSizes(index.loops);
      offsets.push_back(builder.getIndexAttr(index.offset));
      strides.push_back(builder.getIndexAttr(index.step));
      if (llvm::all_of(counts, isKnown))
        sizes.push_back(builder.getIndexAttr(llvm::product_of(counts)));
      else
        sizes.push_back(getValueOrCreateConstantIndexOp(
            builder, loc, createResolvedDim(builder, loc, load.tensor, dim)));
    }
    input = tensor::ExtractSliceOp::create(builder, loc, input, offsets, sizes,
                                           strides);
  }

  Layout layout = getLayout(load.access);
  Expansion expansion = expand(layout);
  for (auto [index, group, size] :
       llvm::zip(load.access, expansion.reassociation, shape))
    if (index.isLookedUp) {
      expansion.sizes[group.front()] = builder.getIndexAttr(size);
      expansion.indices[group.front()] = builder.getAffineSymbolExpr(0);
    }
  input = takePart(expandTo(input, expansion), expansion, load.access);
  for (auto [dim, index] : llvm::enumerate(expansion.indices))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      inputDims.try_emplace(space.getSize(order[loop.getPosition()]), input,
                            dim);
  inputs.push_back(input);
  addMap(expansion.indices);
}

Expansion KernelBuilder::addOutput(const Output &output) {
  Value value = output.vertex->value;
  Layout layout = output.layout;
  if (needsUnitLoop())
    (layout.empty() ? layout.emplace_back() : layout.back())
        .push_back(kUnitLoop);
  Expansion expansion = expand(layout);
  if (output.layout.empty())
    expansion.reassociation.clear();
  addMap(expansion.indices);

  // An argument as the destination asks for the result in that very buffer.
  auto type = RankedTensorType::get(decomposeMixedValues(expansion.sizes).first,
                                    getElementTypeOrSelf(value));
  Value init;
  if (auto dps = value.getDefiningOp<DestinationStyleOpInterface>())
    init = dps.getTiedOpOperand(cast<OpResult>(value))->get();
  if (!isa_and_present<BlockArgument>(init) || init.getType() != type ||
      llvm::is_contained(outputs, init))
    init = tensor::EmptyOp::create(builder, loc, expansion.sizes,
                                   type.getElementType());
  outputs.push_back(init);
  return expansion;
}

/// Groups the dimensions of the target of `scatter` so as to merge the chosen.
static SmallVector<ReassociationIndices> groupChosen(const Scatter &scatter) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim = 0; groups.size() < scatter.updateDims.size();) {
    int64_t count = dim == scatter.firstChosen ? scatter.numChosen : 1;
    groups.push_back(llvm::to_vector<2>(llvm::seq(dim, dim + count)));
    dim += count;
  }
  return groups;
}

Expansion KernelBuilder::addScatteredOutput(const Output &output) {
  const Scatter &scatter = *output.vertex->scatter;
  Value target =
      castTo(getTensor(scatter.target), getKnownType(scatter.target));
  if (scatter.numChosen > 1)
    target = tensor::CollapseShapeOp::create(builder, loc, target,
                                             groupChosen(scatter));
  Layout layout;
  for (std::optional<unsigned> dim : scatter.updateDims)
    layout.push_back(dim ? output.layout[*dim] : Loops());
  // The one dimension that is not empty then holds the parts of the row.
  if (needsUnitLoop())
    llvm::find_if_not(layout, std::mem_fn(&Loops::empty))->push_back(kUnitLoop);
  Expansion expansion = expand(layout);
  int64_t placed = expansion.reassociation[scatter.firstChosen].front();
  expansion.sizes[placed] =
      tensor::getMixedSize(builder, loc, target, scatter.firstChosen);
  expansion.indices[placed] = builder.getAffineSymbolExpr(1);
  addMap(expansion.indices);
  outputs.push_back(expandTo(target, expansion));
  return expansion;
}

/// Where `scalar` is cast or multiplied from sizes that inputs have, makes it
/// from those inputs, so that a mean is seen to divide by the row's length.
Value KernelBuilder::capture(Value scalar, unsigned depth) {
  constexpr unsigned kMaxDepth = 8;
  if (Value known = captured.lookup(scalar))
    return known;
  Value result = scalar;
  Operation *op = scalar.getDefiningOp();
  Size size = scalar.getType().isIndex() ? graph.sizes.get(scalar) : 0;
  if (auto found = inputDims.find(size);
      !isKnown(size) && found != inputDims.end()) {
    auto [input, dim] = found->second;
    auto dimOp = dyn_cast_if_present<tensor::DimOp>(op);
    if (!dimOp || dimOp.getSource() != input || dimOp.getConstantIndex() != dim)
      result = tensor::DimOp::create(builder, loc, input, dim);
  } else if (depth < kMaxDepth &&
             isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp,
                             arith::ExtSIOp, arith::TruncIOp, arith::SIToFPOp,
                             arith::UIToFPOp, arith::TruncFOp, arith::ExtFOp,
                             arith::MulIOp, arith::DivFOp>(op)) {
    IRMapping mapping;
    for (Value operand : op->getOperands())
      if (Value changed = capture(operand, depth + 1); changed != operand)
        mapping.map(operand, changed);
    if (!mapping.getValueMap().empty())
      result = builder.clone(*op, mapping)->getResult(0);
  }
  return captured[scalar] = result;
}

BuiltKernel KernelBuilder::build() {
  order = space.getOrder();
  llvm::erase_if(
      order, [&](Loop loop) { return llvm::is_contained(trace.row, loop); });
  order.append(trace.row);
  if (trace.row.empty() && trace.outputs.back().vertex->isView)
    orderForTransposing();
  if (order.empty())
    order.push_back(kUnitLoop);

  for (unsigned id : trace.loads)
    addInput(trace.elements[id]);
  SmallVector<Expansion> expansions;
  for (const Output &output : trace.outputs)
    expansions.push_back(output.vertex->scatter ? addScatteredOutput(output)
                                                : addOutput(output));

  BuiltKernel kernel;
  kernel.op = RowwiseOp::create(builder, loc, inputs, outputs, maps,
                                std::max<int64_t>(trace.row.size(), 1));
  builder.setInsertionPoint(kernel.op);
  kernel.origins = buildBody(kernel.op, trace,
                             [&](Value scalar) { return capture(scalar, 0); });
  builder.setInsertionPointAfter(kernel.op);

  for (auto [output, expansion, result] :
       llvm::zip(trace.outputs, expansions, kernel.op.getResults())) {
    Value value = result;
    if (expansion.sizes.size() != expansion.reassociation.size())
      value = tensor::CollapseShapeOp::create(builder, loc, value,
                                              expansion.reassociation);
    if (const Scatter *scatter = output.vertex->scatter;
        scatter && scatter->numChosen > 1)
      value = tensor::ExpandShapeOp::create(builder, loc,
                                            getKnownType(scatter->target),
                                            value, groupChosen(*scatter));
    kernel.results.push_back(
        castTo(value, output.vertex->getWritten().getType()));
  }
  return kernel;
}

BuiltKernel grouping::buildKernel(OpBuilder &builder, Location loc,
                                  Graph &graph, const Kernel &kernel,
                                  const IRMapping &written) {
  Operation *next = graph.getOpAfter(kernel.position);
  Operation *previous = next->getPrevNode();
  builder.setInsertionPoint(next);
  BuiltKernel built =
      KernelBuilder(builder, loc, graph, kernel.trace, written).build();
  for (Operation *op = next->getPrevNode(); op != previous;
       op = op->getPrevNode())
    built.created.push_back(op);
  return built;
}

void BuiltKernel::erase() {
  for (Operation *op : created)
    op->erase();
}
