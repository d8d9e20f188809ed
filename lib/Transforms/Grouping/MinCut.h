//===- MinCut.h - The cheapest values to load -------------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_MINCUT_H
#define FUSE_LIB_TRANSFORMS_GROUPING_MINCUT_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/BitVector.h"

#include <vector>

namespace mlir::fuse::grouping {

/// A graph of values, each of which is loaded at a price or computed for free
/// from its operands. Finds the cheapest way to obtain some of them, as a
/// minimum vertex cut.
class MinCut {
public:
  /// A value that cannot be loaded has an infinite `price`.
  unsigned addValue(double price);
  void addOperand(unsigned value, unsigned operand);
  /// The value cannot be computed. Its price must be finite.
  void markInput(unsigned value);
  void markWanted(unsigned value);

  /// The values to compute. Of equally cheap choices, it computes the most.
  llvm::BitVector solve();

private:
  struct Edge {
    unsigned target;
    double capacity;
  };

  /// Each value is an edge, from its entry to its exit.
  static unsigned getEntry(unsigned value) { return 2 * value + 2; }
  static unsigned getExit(unsigned value) { return 2 * value + 3; }
  static constexpr unsigned kSource = 0, kSink = 1;

  void addEdge(unsigned from, unsigned to, double capacity);
  /// For each point that more flow can reach, the edge by which it arrives.
  std::vector<std::optional<unsigned>> search() const;

  /// An edge and its reverse are neighbours.
  std::vector<Edge> edges;
  std::vector<SmallVector<unsigned, 4>> outgoing{2};
};

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_MINCUT_H
