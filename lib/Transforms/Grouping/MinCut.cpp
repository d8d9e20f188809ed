//===- MinCut.cpp - The cheapest values to load ---------------------------===//

#include "Transforms/Grouping/MinCut.h"

#include <limits>

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

unsigned MinCut::addValue(double price) {
  unsigned value = outgoing.size() / 2 - 1;
  outgoing.resize(outgoing.size() + 2);
  addEdge(getEntry(value), getExit(value), price);
  return value;
}

void MinCut::addOperand(unsigned value, unsigned operand) {
  addEdge(getExit(operand), getEntry(value), kUnbounded);
}

void MinCut::markInput(unsigned value) {
  addEdge(kSource, getEntry(value), kUnbounded);
}

void MinCut::markWanted(unsigned value) {
  addEdge(getExit(value), kSink, kUnbounded);
}

void MinCut::addEdge(unsigned from, unsigned to, double capacity) {
  outgoing[from].push_back(edges.size());
  edges.push_back({to, capacity});
  outgoing[to].push_back(edges.size());
  edges.push_back({from, 0});
}

std::vector<std::optional<unsigned>> MinCut::search() const {
  std::vector<std::optional<unsigned>> arrivals(outgoing.size());
  std::vector<unsigned> queue = {kSource};
  for (size_t i = 0; i < queue.size(); ++i)
    for (unsigned edge : outgoing[queue[i]])
      if (auto [target, capacity] = edges[edge];
          capacity > 0 && target != kSource && !arrivals[target]) {
        arrivals[target] = edge;
        queue.push_back(target);
      }
  return arrivals;
}

llvm::BitVector MinCut::solve() {
  std::vector<std::optional<unsigned>> arrivals;
  while ((arrivals = search())[kSink]) {
    SmallVector<unsigned> path;
    double flow = kUnbounded;
    for (auto edge = arrivals[kSink]; edge;
         edge = arrivals[edges[*edge ^ 1].target]) {
      path.push_back(*edge);
      flow = std::min(flow, edges[*edge].capacity);
    }
    for (unsigned edge : path) {
      edges[edge].capacity -= flow;
      edges[edge ^ 1].capacity += flow;
    }
  }

  llvm::BitVector computed(outgoing.size() / 2 - 1);
  for (unsigned value = 0; value < computed.size(); ++value)
    computed[value] = !arrivals[getEntry(value)];
  return computed;
}
