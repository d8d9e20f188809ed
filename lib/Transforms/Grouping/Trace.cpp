//===- Trace.cpp - One kernel, as elements of tensors ---------------------===//

#include "Transforms/Grouping/Trace.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

ArrayRef<Formula> Element::getFormulas() const {
  ArrayRef<Formula> all = vertex->formulas;
  return vertex->kind == Node::Parts ? all.slice(part, 1) : all;
}

bool Trace::canWrite(const Vertex &vertex, Loops loops) const {
  llvm::erase(loops, space.getPartsLoop());
  Loops all = space.getOrder();
  if (loops.size() == all.size())
    return true;
  size_t numInRow = llvm::count_if(
      loops, [&](Loop loop) { return llvm::is_contained(row, loop); });
  if (vertex.reducedBy == Node::ColumnSum)
    return hasColumnSum && numInRow == row.size() && numInRow == loops.size();
  return vertex.reducedBy && numInRow == 0 &&
         loops.size() + row.size() == all.size();
}

std::optional<Output> Trace::findOutput(Vertex &vertex, Sizes &sizes) const {
  Shape shape = sizes.getShape(vertex.value);
  for (unsigned id : elementsOf.lookup(vertex.value)) {
    const Element &element = elements[id];
    if (element.vertex && space.isWhole(element.access, shape) &&
        canWrite(vertex, getLoops(element.access)))
      return Output{&vertex, getLayout(element.access), {id}};
  }
  return std::nullopt;
}

void Trace::sortLoads() {
  SetVector<unsigned, SmallVector<unsigned>> sorted;
  for (unsigned id : llvm::reverse(computed)) {
    if (elements[id].vertex->isView)
      continue;
    for (unsigned operand : elements[id].operands) {
      while (elements[operand].vertex && elements[operand].vertex->isView)
        operand = elements[operand].operands.front();
      if (!elements[operand].vertex)
        sorted.insert(operand);
    }
  }
  sorted.insert_range(loads);
  loads = sorted.takeVector();
}

double Trace::estimateBytes() const {
  double bytes = 0;
  auto count = [&](const Element &element) {
    bytes += estimateProduct(space.getSizes(getLoops(element.access))) *
             getElementBytes(element.tensor);
  };
  for (unsigned id : loads)
    count(elements[id]);
  for (const Output &output : outputs)
    for (unsigned id : output.elements)
      count(elements[id]);
  return bytes;
}
