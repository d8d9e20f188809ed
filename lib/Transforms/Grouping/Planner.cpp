//===- Planner.cpp - A kernel for each root -------------------------------===//

#include "Transforms/Grouping/Plan.h"
#include "Transforms/Grouping/Remarks.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

/// The vertices that `trace` loads, or loads views of, and no kernel writes.
static SmallVector<Vertex *> findUnwritten(const Plan &plan,
                                           const Trace &trace) {
  SmallVector<Vertex *> unwritten;
  for (unsigned id : trace.loads) {
    Value source = plan.graph.getSource(trace.elements[id].tensor);
    if (!plan.isInMemory(source))
      unwritten.push_back(plan.graph.lookup(source));
  }
  return unwritten;
}

/// Adds a kernel for `root`, or gives vertices that need one first.
static SmallVector<Vertex *> tryPlan(Plan &plan, Vertex &root,
                                     Remarks &remarks) {
  DenseSet<const Vertex *> recomputed;
  auto trace = [&] {
    return traceKernel(plan.graph, &root, [&](const Vertex &vertex) {
      return !vertex.isBoundary &&
             (!plan.getOwner(&vertex) || recomputed.contains(&vertex));
    });
  };
  std::optional<Trace> chosen = trace();
  if (!chosen) {
    remarks.notFused(root.getOp()->getLoc(),
                     "it fits no kernel: a loop indexes no tensor, or it has "
                     "too many operands");
    return plan.graph.keep(root);
  }
  for (auto &[vertex, reason] : chosen->cuts)
    if (vertex->computes)
      remarks.notFused(vertex->getOp()->getLoc(), reason);
  SmallVector<Vertex *> first = findUnwritten(plan, *chosen);
  llvm::erase_if(first, [&](Vertex *vertex) { return plan.getOwner(vertex); });
  if (!first.empty())
    return first;

  recomputed = chooseRecomputed(plan, *chosen);
  if (!recomputed.empty())
    if (std::optional<Trace> longer = trace();
        longer &&
        llvm::all_of(findUnwritten(plan, *longer),
                     [&](Vertex *vertex) { return plan.findSave(*vertex); }))
      chosen = std::move(longer);
  for (Vertex *vertex : findUnwritten(plan, *chosen))
    if (!plan.isInMemory(vertex->value) && !plan.trySave(*vertex))
      first.push_back(vertex);
  if (first.empty())
    plan.add(std::move(*chosen));
  return first;
}

std::vector<Kernel> grouping::planKernels(Graph &graph, Remarks &remarks) {
  Plan plan(graph);
  SmallVector<Vertex *> stack;
  for (Vertex &vertex : llvm::reverse(graph.vertices))
    if (vertex.isRoot)
      stack.push_back(&vertex);

  while (!stack.empty()) {
    Vertex &root = *stack.back();
    if (plan.isInMemory(root.value) || plan.trySave(root)) {
      stack.pop_back();
      continue;
    }
    SmallVector<Vertex *> first = tryPlan(plan, root, remarks);
    llvm::sort(first, [](Vertex *a, Vertex *b) { return a->id > b->id; });
    for (Vertex *vertex : first) {
      vertex->isBoundary = true;
      stack.push_back(vertex);
    }
  }
  return plan.takeKernels();
}
