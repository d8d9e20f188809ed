//===- KernelLibrary.cpp - The kernels of a module, each emitted once -----===//

#include "Codegen/KernelLibrary.h"

#include "Codegen/KernelEmitter.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::fuse;

/// All that the emitter reads of a problem. Types, attributes and op names are
/// uniqued, so their addresses stand for them.
static std::vector<intptr_t> describe(const Problem &problem) {
  std::vector<intptr_t> words;
  auto addUniqued = [&](auto handle) {
    words.push_back(intptr_t(handle.getAsOpaquePointer()));
  };
  auto addList = [&](ArrayRef<int64_t> list) {
    words.push_back(intptr_t(list.size()));
    llvm::append_range(words, list);
  };
  DenseMap<Value, intptr_t> numbers;
  auto addValue = [&](Value value) {
    Attribute constant;
    matchPattern(value, m_Constant(&constant));
    addUniqued(constant);
    addUniqued(value.getType());
    words.push_back(numbers.try_emplace(value, numbers.size()).first->second);
  };

  addList(problem.sizes);
  addList({problem.numOuterLoops, int64_t(problem.accesses.size())});
  DenseMap<Value, int64_t> roots;
  for (const Access &access : problem.accesses) {
    addValue(access.value);
    addList({access.isOutput, access.variesByRow, access.variesAlongRow,
             access.known.offset, access.expected.offset,
             roots.try_emplace(access.root, roots.size()).first->second});
    addList(access.known.strides);
    addList(access.expected.strides);
  }
  for (Operation &op : problem.op->getRegion(0).front()) {
    addUniqued(op.getName());
    addUniqued(op.getAttrDictionary());
    llvm::for_each(op.getOperands(), addValue);
    llvm::for_each(op.getResults(), addValue);
  }
  return words;
}

const Kernel &KernelLibrary::get(const Problem &problem,
                                 const Schedule &schedule, StringRef stem) {
  auto [entry, isNew] =
      kernels.try_emplace({describe(problem), schedule.str()});
  if (!isNew)
    return entry->second;

  OpBuilder builder(problem.op->getContext());
  auto module =
      gpu::GPUModuleOp::create(builder, problem.op->getLoc(),
                               (stem + "_" + Twine(kernels.size() - 1)).str());
  symbols.insert(module);
  symbols.getOp()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                           builder.getUnitAttr());
  entry->second =
      emitKernel(module, problem, schedule, target, dependentLaunch);
  return entry->second;
}
