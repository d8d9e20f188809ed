//===- EntryPoint.cpp - The function to compile ---------------------------===//

#include "Pipelines/EntryPoint.h"

#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::fuse;

/// Bounds what a few functions that each call the next twice can grow to.
static constexpr int64_t kMaxInlinedOps = 2'000'000;

FailureOr<func::FuncOp> fuse::findEntryPoint(ModuleOp module, StringRef name) {
  SmallVector<func::FuncOp> candidates;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    if (function.getName() == (name.empty() ? "main" : name))
      return function;
    if (function.isPublic())
      candidates.push_back(function);
  }
  if (name.empty() && candidates.size() == 1)
    return candidates.front();

  InFlightDiagnostic error = emitError(module.getLoc());
  if (!name.empty())
    error << "there is no function '" << name << "'";
  else if (candidates.empty())
    error << "the module has no public function"
          << (module.getOps<ModuleOp>().empty()
                  ? ""
                  : "; nested modules are not searched");
  else
    error << "there is no function 'main', so name the one to compile";
  for (auto [index, function] : llvm::enumerate(candidates))
    error << (index ? ", '" : "; the public functions are '")
          << function.getName() << "'";
  return error;
}

static void addTosaPasses(OpPassManager &passes) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createTosaToSCFPass());
  tosa::addTosaToLinalgPasses(passes, TosaToLinalgOptions(),
                              TosaToLinalgNamedOptions(),
                              /*validationOptions=*/std::nullopt);
  passes.addNestedPass<func::FuncOp>(createTosaToArithPass());
  passes.addNestedPass<func::FuncOp>(createTosaToTensorPass());
  passes.addPass(createCanonicalizerPass());
}

void fuse::registerTosaDependencies(DialectRegistry &registry) {
  OpPassManager passes(ModuleOp::getOperationName());
  addTosaPasses(passes);
  passes.getDependentDialects(registry);
}

LogicalResult fuse::lowerTosa(ModuleOp module) {
  WalkResult search = module.walk([](Operation *op) {
    return op->getName().getDialectNamespace() == "tosa"
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  if (!search.wasInterrupted())
    return success();
  PassManager passes(module->getName());
  addTosaPasses(passes);
  return passes.run(module);
}

LogicalResult fuse::inlineCalls(func::FuncOp function,
                                const SymbolTable &symbols) {
  // Each call, with the number of calls that it was inlined through.
  SmallVector<std::pair<func::CallOp, size_t>> calls;
  function.walk([&](func::CallOp call) { calls.emplace_back(call, 0); });
  size_t numSymbols =
      symbols.getOp()->getRegion(0).front().getOperations().size();
  int64_t numOps = 0;
  while (!calls.empty()) {
    auto [call, depth] = calls.pop_back_val();
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (callee.isExternal())
      continue;
    if (depth >= numSymbols)
      return emitError(call.getLoc()) << "function '" << callee.getName()
                                      << "' is part of a recursion, which "
                                         "cannot be compiled";
    if (!callee.getBody().hasOneBlock())
      return emitError(callee.getLoc())
             << "function '" << callee.getName()
             << "' branches between blocks; use the scf dialect";

    OpBuilder b(call);
    IRMapping mapping;
    mapping.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator()) {
      b.clone(op, mapping)->walk([&, depth = depth](Operation *nested) {
        ++numOps;
        if (auto inner = dyn_cast<func::CallOp>(nested))
          calls.emplace_back(inner, depth + 1);
      });
    }
    if (numOps > kMaxInlinedOps)
      return emitError(function.getLoc())
             << "function '" << function.getName() << "' has more than "
             << kMaxInlinedOps << " ops once its calls are inlined";
    for (auto [result, returned] :
         llvm::zip(call.getResults(), callee.front().back().getOperands()))
      result.replaceAllUsesWith(mapping.lookup(returned));
    call.erase();
  }
  return success();
}

FailureOr<OwningOpRef<ModuleOp>> fuse::isolateFunction(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc())
           << "function '" << function.getName()
           << "' branches between blocks; use the scf dialect";
  SymbolTable source(function->getParentOp());
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  SymbolTable symbols(*module);
  func::FuncOp copy = function.clone();
  copy.setPublic();
  symbols.insert(copy);
  if (failed(inlineCalls(copy, source)))
    return failure();

  // The loop reaches what it appends.
  for (Operation &op : *module->getBody()) {
    auto uses = SymbolTable::getSymbolUses(&op);
    if (!uses)
      continue;
    for (const SymbolTable::SymbolUse &use : *uses) {
      StringAttr name = use.getSymbolRef().getRootReference();
      if (Operation *symbol = source.lookup(name))
        if (!symbols.lookup(name))
          symbols.insert(symbol->clone());
    }
  }
  return module;
}
