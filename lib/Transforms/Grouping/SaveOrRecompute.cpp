//===- SaveOrRecompute.cpp - Sharing between kernels ----------------------===//
//
// A kernel needs a value that an earlier kernel computes. Saving it costs a
// write and a read. Computing it again costs reading what it is made from,
// which is free where that is read anyway. A backward pass that reads x thus
// rebuilds x * r from a saved r, and the residual sum of a layer is saved.
//
// The input of SiLU or GELU reaches their result along two paths, so a cut
// inside one costs more than a cut at its input, and is not chosen.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/MinCut.h"
#include "Transforms/Grouping/Plan.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

namespace {
class Pricing {
public:
  Pricing(const Plan &plan, const DenseSet<const Vertex *> &unfit)
      : plan(plan), unfit(unfit), graph(plan.graph) {}

  void want(Value tensor);
  DenseSet<const Vertex *> solve();

private:
  /// The name of `tensor` in the cut, unless having it costs nothing. `user` is
  /// the kernel whose work is being followed back.
  std::optional<unsigned> add(Value tensor, Kernel *user);
  unsigned addRowsOf(const Vertex &gather);
  bool isAlwaysSaved(Vertex &vertex) const;

  const Plan &plan;
  const DenseSet<const Vertex *> &unfit;
  Graph &graph;
  MinCut cut;
  DenseMap<Value, std::optional<unsigned>> names;
  /// The vertices that can be computed, each with the kernel that does.
  SmallVector<std::pair<Vertex *, Kernel *>> computable;
};
} // namespace

/// The reductions of `trace` that `elements` follow with no broadcast between.
static DenseSet<unsigned> findReductions(const Trace &trace,
                                         ArrayRef<unsigned> elements) {
  DenseSet<unsigned> reductions;
  SetVector<unsigned> reached(llvm::from_range, elements);
  for (size_t i = 0; i < reached.size(); ++i) {
    const Element &element = trace.elements[reached[i]];
    if (!element.vertex || !element.vertex->reducedBy)
      continue;
    if (element.vertex->isReduction())
      reductions.insert(reached[i]);
    else
      reached.insert_range(element.operands);
  }
  return reductions;
}

/// Whether the kernel spreads a reduction that `vertex` follows over a larger
/// value, as a norm does.
static bool appliesReduction(Graph &graph, const Trace &trace,
                             const Vertex &vertex) {
  SmallVector<unsigned> spread;
  for (unsigned id : trace.computed)
    for (unsigned operand : trace.elements[id].operands)
      if (graph.estimateCount(trace.elements[id].tensor) >
          graph.estimateCount(trace.elements[operand].tensor))
        spread.push_back(operand);
  return llvm::set_intersects(
      findReductions(trace, spread),
      findReductions(trace, trace.elementsOf.lookup(vertex.value)));
}

/// What follows a reduction is small and expensive, and another kernel might
/// add in another order: its `y` would not be the one whose maximum this one
/// took. But a kernel that stops at the reduction holds only the first half of
/// a norm, so a later one may redo it.
bool Pricing::isAlwaysSaved(Vertex &vertex) const {
  Kernel *owner = plan.getOwner(&vertex);
  if (!owner || !vertex.reducedBy ||
      !(plan.getWriter(&vertex) || plan.findSave(vertex)))
    return false;
  auto isLarger = [&](const Output &output) {
    return graph.estimateCount(output.vertex->value) >
           graph.estimateCount(vertex.value);
  };
  return llvm::any_of(owner->trace.outputs, isLarger) ||
         appliesReduction(graph, owner->trace, vertex);
}

std::optional<unsigned> Pricing::add(Value tensor, Kernel *user) {
  auto [entry, isNew] = names.try_emplace(tensor);
  Vertex *vertex = graph.lookup(tensor);
  if (!isNew || (vertex && (vertex->isUniform || isAlwaysSaved(*vertex))))
    return entry->second;

  // At equal bytes, loading a result beats computing it again.
  constexpr double kTieBreak = 0.25;
  double bytes = graph.estimateBytes(tensor);
  double price = std::numeric_limits<double>::infinity();
  bool isInput = false;
  bool isUnfit = vertex && (vertex->isBoundary || unfit.contains(vertex));
  Kernel *owner = plan.getOwner(vertex);
  if (plan.getWriter(vertex)) {
    price = bytes - kTieBreak;
    isInput = isUnfit || (user && user != owner);
  } else if (!vertex || (vertex->stays && vertex->isBoundary)) {
    price = bytes;
    isInput = true;
  } else if (vertex->isView) {
    // A slice is priced by its own size, not by that of the whole.
    Value whole = vertex->getReads().front()->tensor;
    isInput = !vertex->computes &&
              graph.estimateCount(tensor) < graph.estimateCount(whole);
    price = isInput ? bytes : price;
  } else {
    // What its owner cannot write needs a kernel, which reads as much again.
    price = (plan.findSave(*vertex) ? 2 : 3) * bytes - kTieBreak;
    isInput = isUnfit;
  }

  unsigned name = cut.addValue(price);
  if (isInput)
    cut.markInput(name);
  else
    computable.emplace_back(vertex, owner ? owner : user);
  return entry->second = name;
}

/// A gather reads the rows that it gives, however large their table is.
unsigned Pricing::addRowsOf(const Vertex &gather) {
  unsigned name = cut.addValue(graph.estimateBytes(gather.value));
  cut.markInput(name);
  return name;
}

void Pricing::want(Value tensor) {
  if (std::optional<unsigned> name = add(tensor, /*user=*/nullptr))
    cut.markWanted(*name);
}

DenseSet<const Vertex *> Pricing::solve() {
  for (size_t i = 0; i < computable.size(); ++i) {
    auto [vertex, kernel] = computable[i];
    for (const Read *read : vertex->getReads())
      if (std::optional<unsigned> operand =
              llvm::any_of(read->subscripts,
                           std::mem_fn(&Subscript::isLookedUp))
                  ? addRowsOf(*vertex)
                  : add(read->tensor, kernel))
        cut.addOperand(*names.at(vertex->value), *operand);
  }
  llvm::BitVector isComputed = cut.solve();
  DenseSet<const Vertex *> recomputed;
  for (auto [vertex, kernel] : computable)
    if (isComputed[*names.at(vertex->value)] && plan.getOwner(vertex))
      recomputed.insert(vertex);
  return recomputed;
}

DenseSet<const Vertex *>
grouping::chooseRecomputed(const Plan &plan, const Trace &trace,
                           const DenseSet<const Vertex *> &unfit) {
  auto isShared = [&](unsigned id) {
    Value source = plan.graph.getSource(trace.elements[id].tensor);
    return plan.getOwner(plan.graph.lookup(source));
  };
  if (llvm::none_of(trace.loads, isShared))
    return {};
  Pricing pricing(plan, unfit);
  for (unsigned id : trace.loads)
    pricing.want(trace.elements[id].tensor);
  return pricing.solve();
}
