//===- RowPasses.cpp - The passes over a row that a body needs ------------===//

#include "Codegen/RowPasses.h"

using namespace mlir;
using namespace mlir::fuse;

/// `roots`, and what they are computed from through ops that `follow` accepts.
static DenseSet<Value> getSources(Block &body, ArrayRef<Value> roots,
                                  function_ref<bool(Value)> follow) {
  DenseSet<Value> sources(roots.begin(), roots.end());
  for (Operation &op : llvm::reverse(body))
    if (llvm::any_of(op.getResults(), [&](Value result) {
          return sources.contains(result) && follow(result);
        }))
      sources.insert_range(op.getOperands());
  return sources;
}

static SmallVector<Value> getRoots(const Problem &problem,
                                   const RowPass &pass) {
  SmallVector<Value> roots;
  for (RowReduceOp reduction : pass.reductions)
    roots.push_back(reduction.getInput());
  for (unsigned output : pass.outputs)
    roots.push_back(problem.accesses[output].value);
  for (unsigned sum : pass.columnSums)
    roots.push_back(problem.columnSums[sum]->getOperand(0));
  return roots;
}

RowPasses::RowPasses(const Problem &problem, const Schedule &schedule,
                     const AccessPlan &plan)
    : passes(1) {
  Block &body = problem.op->getRegion(0).front();
  SmallVector<Value> results;
  for (const Access &access : problem.accesses) {
    if (access.isOutput)
      results.push_back(access.value);
    else if (access.variesAlongRow)
      varying.insert(access.value);
  }
  for (ColumnSumOp sum : problem.columnSums)
    results.push_back(sum.getInput());
  DenseSet<Value> needed =
      getSources(body, results, [](Value) { return true; });

  // The first pass that can compute each value.
  DenseMap<Value, size_t> firstPass;
  for (Operation &op : body) {
    if (llvm::none_of(op.getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    size_t pass = 0;
    bool varies = false;
    for (Value operand : op.getOperands()) {
      pass = std::max(pass, firstPass.lookup(operand));
      varies |= varying.contains(operand);
    }
    if (auto reduction = dyn_cast<RowReduceOp>(op)) {
      passes[pass++].reductions.push_back(reduction);
      passes.resize(std::max(passes.size(), pass + 1));
    } else if (varies) {
      varying.insert_range(op.getResults());
    } else {
      passes[pass].scalarOps.push_back(&op);
    }
    for (Value result : op.getResults())
      firstPass[result] = pass;
  }

  // A streaming kernel writes last, as an output may be an input that a later
  // pass reads again.
  auto getPassFor = [&](Value value) {
    return schedule.isStreaming ? passes.size() - 1 : firstPass.lookup(value);
  };
  for (auto [index, sum] : llvm::enumerate(problem.columnSums))
    passes[getPassFor(sum->getOperand(0))].columnSums.push_back(index);
  for (auto [index, access] : llvm::enumerate(problem.accesses)) {
    if (!access.variesAlongRow) {
      if (needed.contains(access.value))
        (access.isOutput ? scalarOutputs : scalarInputs).push_back(index);
    } else if (access.isOutput) {
      size_t pass = getPassFor(access.value);
      if (llvm::is_contained({Transfer::Even, Transfer::Odd},
                             plan.transfers[index]))
        pass = std::max(
            pass, getPassFor(problem.accesses[plan.partners[index]].value));
      passes[pass].outputs.push_back(index);
    } else if (needed.contains(access.value)) {
      (problem.isShared(access) ? sharedInputs : elementInputs)
          .push_back(index);
    }
  }

  for (RowPass &pass : passes) {
    DenseSet<Value> sources =
        getSources(body, getRoots(problem, pass),
                   [&](Value value) { return varying.contains(value); });
    for (unsigned input : llvm::concat<unsigned>(elementInputs, sharedInputs))
      if (sources.contains(problem.accesses[input].value))
        pass.inputs.push_back(input);
  }
}
