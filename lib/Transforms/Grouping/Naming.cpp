//===- Naming.cpp - Naming a value everywhere or nowhere ------------------===//

#include "Transforms/Grouping/Naming.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

/// The kernels with arithmetic that they, or others, do more than once.
static SmallVector<const Kernel *> findRepeating(const Graph &graph,
                                                 ArrayRef<Kernel> kernels) {
  std::vector<unsigned> copies(graph.vertices.size());
  for (const Kernel &kernel : kernels)
    for (unsigned id : kernel.trace.computed)
      ++copies[kernel.trace.elements[id].vertex->id];

  SmallVector<const Kernel *> repeating;
  for (const Kernel &kernel : kernels)
    if (llvm::any_of(kernel.trace.computed, [&](unsigned id) {
          const Vertex &vertex = *kernel.trace.elements[id].vertex;
          return copies[vertex.id] > 1 && vertex.computes && !vertex.isView;
        }))
      repeating.push_back(&kernel);
  return repeating;
}

Namer::Namer(RewriterBase &rewriter, Graph &graph, ArrayRef<Kernel> kernels)
    : rewriter(rewriter), graph(graph) {
  SmallVector<const Kernel *> repeating = findRepeating(graph, kernels);
  // A value that stays as written may change what matches after it.
  Steps named, unnamed;
  do {
    named.clear();
    unnamed.clear();
    for (const Kernel *kernel : repeating)
      tryOut(*kernel, named, unnamed);
  } while (llvm::set_union(asWritten, llvm::set_intersection(named, unnamed)));
}

bool Namer::mayName(const BuiltKernel &kernel, Value value) const {
  return llvm::none_of(kernel.origins.lookup(value), [&](const Step *step) {
    return asWritten.contains(step);
  });
}

void Namer::tryOut(const Kernel &kernel, Steps &named, Steps &unnamed) {
  BuiltKernel built = buildKernel(rewriter, rewriter.getUnknownLoc(), graph,
                                  kernel, /*written=*/{});
  matchIdioms(rewriter, built.op, [&](Value value) {
    if (!mayName(built, value))
      return false;
    named.insert_range(built.origins.lookup(value));
    return true;
  });
  for (Operation &op : *built.op.getBody())
    for (Value result : op.getResults())
      unnamed.insert_range(built.origins.lookup(result));
  built.erase();
}

SmallVector<NearMiss> Namer::nameIdioms(const BuiltKernel &kernel) {
  return matchIdioms(rewriter, kernel.op,
                     [&](Value value) { return mayName(kernel, value); });
}
