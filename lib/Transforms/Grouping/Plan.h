//===- Plan.h - Which kernels a block becomes -------------------*- C++ -*-===//
//
// Each root, in program order, gets a kernel that computes as much of what it
// needs as fits. What an earlier kernel computes too is saved by that kernel or
// computed again, whichever moves fewer bytes. The new kernel then merges with
// those that it shares data with.
//
// No op that stays is ever moved. A kernel goes after all that it reads and
// before all that reads it, and two merge only if one place suits both, so
// there can be no cycle.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_PLAN_H
#define FUSE_LIB_TRANSFORMS_GROUPING_PLAN_H

#include "Transforms/Grouping/Trace.h"

namespace mlir::fuse::grouping {

struct Kernel {
  Trace trace;
  Position position;
  /// In order of creation.
  size_t id;
  /// The kernel that now does its work, if it has merged.
  Kernel *successor = nullptr;
};

/// The kernels for the roots of `graph`, in the order in which they run.
std::vector<Kernel> planKernels(Graph &graph, Remarks &remarks);

/// The kernels so far, and which of them computes, writes and loads what.
class Plan {
public:
  explicit Plan(Graph &graph) : graph(graph) {}

  /// The first kernel that computes `vertex`. Views have none.
  Kernel *getOwner(const Vertex *vertex) const;
  Kernel *getWriter(const Vertex *vertex) const;
  /// Whether `tensor`, which is not a view, will be in memory.
  bool isInMemory(Value tensor) const;

  /// How the owner of `vertex` could write it, if it can.
  std::optional<Output> findSave(Vertex &vertex) const;
  bool trySave(Vertex &vertex);

  /// Adds a kernel, all of whose loads are in memory, and merges it with its
  /// producers and siblings where that moves fewer bytes.
  void add(Trace trace);

  std::vector<Kernel> takeKernels();

  Graph &graph;

private:
  /// What a kernel must follow, apart from the two that are being merged.
  Position getEarliest(const Trace &trace, ArrayRef<Kernel *> ignored) const;
  void record(Kernel &kernel);
  SmallVector<Kernel *> findPartners(Kernel &kernel) const;
  std::optional<Trace> traceTogether(ArrayRef<Kernel *> pair,
                                     SmallVector<Vertex *> results) const;
  bool tryMerge(Kernel &kernel, Kernel &other);

  std::deque<Kernel> kernels;
  DenseMap<const Vertex *, Kernel *> owners, writers;
  DenseMap<Value, SmallVector<Kernel *, 2>> loaders;
};

/// Of the vertices of earlier kernels that the loads of `trace` depend on,
/// those that it should compute again. They include none of `unfit`.
DenseSet<const Vertex *>
chooseRecomputed(const Plan &plan, const Trace &trace,
                 const DenseSet<const Vertex *> &unfit);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_PLAN_H
