//===- FuseBlock.cpp - Carrying out a plan --------------------------------===//
//
// Kernels are added beside the ops that they replace, and take over uses that
// come after them. The old ops go only once they are dead. So a kernel can be
// refused without regard to the others.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/Naming.h"
#include "Transforms/Grouping/Remarks.h"
#include "Transforms/Grouping/Steps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

void grouping::eraseDeadOps(ArrayRef<Operation *> candidates,
                            function_ref<bool(Operation *)> mayErase) {
  SetVector<Operation *> worklist(candidates.begin(), candidates.end());
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val();
    if (!isOpTriviallyDead(op) || (op->getNumRegions() && !mayErase(op)))
      continue;
    op->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (Operation *producer = operand.getDefiningOp();
            producer && !op->isAncestor(producer))
          worklist.insert(producer);
    });
    op->erase();
  }
}

/// The vertices that a kernel computes, in program order, without constants.
static SmallVector<Vertex *> getSourceVertices(const Trace &trace) {
  SmallVector<Vertex *> vertices;
  for (unsigned id : llvm::reverse(trace.computed))
    if (Vertex *vertex = trace.elements[id].vertex; !vertex->isUniform)
      vertices.push_back(vertex);
  vertices.erase(llvm::unique(vertices), vertices.end());
  return vertices;
}

static Traffic estimateTraffic(Graph &graph, const Trace &trace) {
  Traffic traffic;
  traffic.after = trace.estimateBytes();
  traffic.isEstimate =
      !llvm::all_of(trace.space.getSizes(trace.space.getOrder()), isKnown);
  for (Vertex *vertex : getSourceVertices(trace)) {
    if (vertex->isView && !isa<linalg::LinalgOp>(vertex->getOp()))
      continue;
    traffic.before += graph.estimateBytes(vertex->value);
    SmallPtrSet<Value, 4> seen;
    for (const Read *read : vertex->getReads())
      if (Vertex *input = graph.lookup(read->tensor);
          !(input && input->isUniform) && seen.insert(read->tensor).second)
        traffic.before += graph.estimateBytes(read->tensor);
  }
  return traffic;
}

namespace {
class BlockFuser {
public:
  BlockFuser(Block &block, const FusionOptions &options, Remarks &remarks,
             FusionStatistics &statistics)
      : scatters(addScatterProxies(block, remarks)),
        graph(block, scatters, remarks), options(options), remarks(remarks),
        statistics(statistics), rewriter(block.getParentOp()->getContext()) {}

  void run();

private:
  bool isInTime(const Kernel &kernel, Location loc);
  bool accepts(const FusionCandidate &candidate, Location loc);
  void emit(const Kernel &kernel, Namer &namer);

  std::vector<Scatter> scatters;
  Graph graph;
  const FusionOptions &options;
  Remarks &remarks;
  FusionStatistics &statistics;
  IRRewriter rewriter;
  IRMapping written;
  SmallVector<Value> replaced;
  SmallVector<Operation *> created;
};
} // namespace

/// Whether the kernel comes before the ops that need its results. If not, the
/// old ops stay for those, and the kernel would only repeat their work.
bool BlockFuser::isInTime(const Kernel &kernel, Location loc) {
  if (llvm::any_of(kernel.trace.outputs, [&](const Output &output) {
        return kernel.position <= output.vertex->deadline;
      }))
    return true;
  remarks.notFused(loc, "its result is used before the assert or call that "
                        "may check one of its sizes; cast the inputs to their "
                        "static sizes first");
  return false;
}

bool BlockFuser::accepts(const FusionCandidate &candidate, Location loc) {
  if (options.scope == FusionScope::Idioms &&
      getIdiomNames(candidate.fused).empty())
    return false;
  if (!options.shouldFuse || options.shouldFuse(candidate))
    return true;
  remarks.notFused(loc, "the host compiler refused it");
  return false;
}

void BlockFuser::emit(const Kernel &kernel, Namer &namer) {
  const Trace &trace = kernel.trace;
  SmallVector<Operation *> sources =
      llvm::map_to_vector(getSourceVertices(trace),
                          [](Vertex *vertex) { return vertex->getSourceOp(); });
  sources.erase(llvm::unique(sources), sources.end());
  Location loc = rewriter.getFusedLoc(
      llvm::map_to_vector(sources, [](Operation *op) { return op->getLoc(); }));

  BuiltKernel built = buildKernel(rewriter, loc, graph, kernel, written);
  for (const NearMiss &miss : namer.nameIdioms(built))
    remarks.notNamed(miss.location, miss.reason);

  Location last = sources.back()->getLoc();
  if (!isInTime(kernel, last) || !accepts({built.op, sources}, last)) {
    built.erase();
    return;
  }
  created.append(built.created);
  for (auto [output, result] : llvm::zip(trace.outputs, built.results)) {
    written.map(output.vertex->getWritten(), result);
    replaced.push_back(output.vertex->getWritten());
  }
  remarks.fused(built.op, last, sources.size(), estimateTraffic(graph, trace));
  ++statistics.kernels;
  statistics.fusedOps += int64_t(sources.size());
}

void BlockFuser::run() {
  std::vector<Kernel> kernels = planKernels(graph, remarks);
  Namer namer(rewriter, graph, kernels);
  for (const Kernel &kernel : kernels)
    emit(kernel, namer);
  for (Vertex &vertex : graph.vertices)
    created.push_back(vertex.getSourceOp());
  DenseSet<Operation *> erasable(llvm::from_range, created);
  for (const Scatter &scatter : scatters) {
    erasable.erase(scatter.proxy);
    scatter.proxy->erase();
    for (Operation *counter : scatter.counters)
      if (counter->use_empty()) {
        erasable.erase(counter);
        counter->erase();
      }
  }
  if (replaced.empty())
    return;

  for (Value value : replaced) {
    Value result = written.lookup(value);
    value.replaceUsesWithIf(result, [&](OpOperand &use) {
      Operation *user = graph.block.findAncestorOpInBlock(*use.getOwner());
      return !user || result.getDefiningOp()->isBeforeInBlock(user);
    });
  }
  llvm::erase_if(created,
                 [&](Operation *op) { return !erasable.contains(op); });
  eraseDeadOps(created, [&](Operation *op) {
    return isa<RowwiseOp>(op) || erasable.contains(op);
  });
}

void grouping::fuseBlock(Block &block, const FusionOptions &options,
                         Remarks &remarks, FusionStatistics &statistics) {
  keepStatisticsInTensors(block);
  BlockFuser(block, options, remarks, statistics).run();
}
