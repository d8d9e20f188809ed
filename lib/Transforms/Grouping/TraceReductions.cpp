//===- TraceReductions.cpp - Fitting reductions to the loops of a kernel --===//

#include "Transforms/Grouping/Attempt.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

/// `loops` in the order in which `shape` has their sizes, if it has just those.
/// A sum over rows may follow a transpose, such as of heads and tokens.
static Loops sortLike(const Space &space, const Loops &loops,
                      ArrayRef<Size> shape) {
  Loops sorted, rest = loops;
  for (Size size : shape) {
    Loop *found = llvm::find_if(
        rest, [&](Loop loop) { return space.getSize(loop) == size; });
    if (found != rest.end()) {
      sorted.push_back(*found);
      rest.erase(found);
    }
  }
  return rest.empty() ? sorted : loops;
}

/// How `reduced` counts through `shape`: alone, or once for each part.
SmallVector<Index, 1> Attempt::getTerms(const Loops &reduced,
                                        ArrayRef<Size> shape) const {
  const Space &space = trace.space;
  if (space.spans(reduced, shape))
    return {Index{reduced}};
  std::optional<Loop> partsLoop = space.getPartsLoop();
  Loops loops = space.getOrder(/*withParts=*/true);
  llvm::erase_if(loops, [&](Loop loop) {
    return loop != partsLoop && !llvm::is_contained(reduced, loop);
  });
  SmallVector<Index, 1> terms;
  if (partsLoop && space.spans(loops, shape) && llvm::all_of(shape, isKnown))
    for (int64_t part : llvm::seq(space.getSize(*partsLoop)))
      terms.push_back(space.pin({loops}, part));
  return terms;
}

/// Whether `row` is the kernel's row, a block of it, or can become its row. A
/// sum may be a norm's, which is named only if it has a whole row.
bool Attempt::adoptRow(const Loops &row, const Vertex &reduction) {
  auto isBlockOf = [&](const Loops &block, const Loops &whole) {
    return block.size() == 1 && block.back() == whole.back() &&
           block.back() == trace.space.getOrder().back() &&
           isBlockLength(trace.space.getSize(block.back()));
  };
  bool mayBeBlock =
      reduction.reduction != ReductionKind::Add && !reduction.runsAcrossMemory;
  if (!trace.row.empty() && trace.row != row) {
    if (!(mayBeBlock && isBlockOf(row, trace.row)) &&
        !(mayBeBlocks && isBlockOf(trace.row, row)))
      return false;
    trace.hasBlocks = true;
  }
  if (row.size() > trace.row.size())
    trace.row = row;
  mayBeBlocks &= mayBeBlock;
  return true;
}

/// A reduction takes the loops that its result does not use.
Outcome Attempt::visitReduction(unsigned id) {
  Vertex &vertex = *trace.elements[id].vertex;
  bool isColumnSum = vertex.kind == Node::ColumnSum;
  Access loops = trace.elements[id].access;
  Loops order = trace.space.getOrder(), used = getLoops(loops), kept, reduced;
  for (Loop loop : order)
    (llvm::is_contained(used, loop) ? kept : reduced).push_back(loop);
  if (reduced.empty() && trace.row.empty() &&
      trace.space.addLoops(vertex.reducedSizes, isColumnSum))
    return Outcome::Retry;
  if (isColumnSum)
    reduced = sortLike(trace.space, reduced, vertex.reducedSizes);

  const Loops &row = isColumnSum ? kept : reduced;
  bool isInnermost = !row.empty() && row.back() == order.back();
  SmallVector<Index, 1> terms = getTerms(reduced, vertex.reducedSizes);
  // A total that ends the kernel leaves the choice of the row to the others.
  bool isTotal = kept.empty() && reduced.size() > 1 && !origins[id].isSpread;
  if (terms.empty() || row.empty() || (vertex.isLargeTotal && !isTotal) ||
      (isColumnSum && (!isInnermost || origins[id].isSpread)) ||
      (!isTotal && !adoptRow(row, vertex)))
    return cutAfterReduction(id);
  trace.hasTotal |= isTotal;
  hasLargeTotal |= vertex.isLargeTotal;
  for (const Index &term : terms) {
    std::optional<Access> inner =
        trace.space.unflatten(term, vertex.reducedSizes, /*maySplit=*/true);
    if (!inner)
      return hasSpaceChanged() ? Outcome::Retry : cutAfterReduction(id);
    inner->insert(inner->begin(), loops.begin(), loops.end());
    follow(id, vertex.formulas[0], *inner, /*isReduced=*/true);
  }
  follow(id, vertex.formulas[1], loops, /*isReduced=*/false);

  if (!crossing && (!isInnermost || vertex.runsAcrossMemory))
    crossing = id;
  trace.elements[id].numTerms = terms.size();
  trace.elements[id].numReducedLoops = reduced.size();
  trace.hasColumnSum |= isColumnSum;
  ++numReductions;
  numOps += 1 + terms.size();
  return Outcome::Continue;
}

/// A reduction does not fit, so it goes in an earlier kernel. That kernel takes
/// along what follows it in its own loops, as far as the narrowest value, so
/// that a norm stays whole and keeps its weight.
Outcome Attempt::cutAfterReduction(unsigned id) {
  Vertex *reduction = trace.elements[id].vertex;
  SmallVector<Vertex *> users;
  for (auto user = origins[id].user; user; user = origins[*user].user)
    users.push_back(trace.elements[*user].vertex);
  if (cuts.partsOwner && !llvm::is_contained(users, cuts.partsOwner) &&
      !llvm::is_contained(results, cuts.partsOwner))
    return cut(cuts.partsOwner, "its user reduces across its parts");

  Shape small = graph.sizes.getShape(reduction->value), full = small;
  full.append(reduction->reducedSizes);
  Vertex *best = reduction;
  bool isFull = false;
  for (Vertex *user : users) {
    if (llvm::is_contained(results, user) || user->isReduction() ||
        user->kind == Node::Parts ||
        llvm::any_of(user->getReads(),
                     [](const Read *read) { return isTransposed(*read); }))
      break;
    Shape shape = graph.sizes.getShape(user->value);
    if (!isFull && haveEqualProducts(shape, small)) {
      best = user->isView ? best : user;
      continue;
    }
    if (reduction->kind == Node::ColumnSum || !haveEqualProducts(shape, full))
      break;
    if (!user->isView) {
      if (!isFull ||
          getElementBytes(user->value) <= getElementBytes(best->value))
        best = user;
      isFull = true;
    }
    if (isFull && !user->value.hasOneUse())
      break;
  }
  return cut(best, reduction->kind == Node::ColumnSum
                       ? "it follows a sum over the outer dimensions, which "
                         "must end before its result is used"
                       : "it follows a reduction along other dimensions than "
                         "the rows of its user");
}
