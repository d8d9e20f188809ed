//===- Source.cpp - The program that fuse-run was given -------------------===//

#include "Tools/Run/Source.h"

#include "Pipelines/EntryPoint.h"
#include "Pipelines/Signless.h"
#include "Tools/Input.h"
#include "Tools/Run/Types.h"
#include "fuse/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

using llvm::createStringError;

namespace mlir::fuse::run {

Error Source::load(MLIRContext &context, StringRef path,
                   StringRef functionName) {
  Expected<std::unique_ptr<llvm::MemoryBuffer>> input = readInput(path);
  if (!input)
    return input.takeError();
  StringRef text = (*input)->getBuffer();
  std::string name = "'" + (*input)->getBufferIdentifier().str() + "'";
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(*input), SMLoc());
  SourceMgrDiagnosticHandler handler(*sources, &context);

  module = parseSourceFile<ModuleOp>(sources, ParserConfig(&context));
  if (!module) {
    StringRef advice = suggestConversion(text);
    return createStringError(advice.empty() ? name + " is not valid MLIR"
                                            : advice.str());
  }
  if (failed(lowerTosa(*module)))
    return createStringError("the TOSA in " + name +
                             " cannot be lowered to linalg");
  original = findEntryPoint(*module, functionName).value_or(nullptr);
  FailureOr<OwningOpRef<ModuleOp>> copy;
  if (original)
    copy = isolateFunction(original);
  if (failed(copy))
    return createStringError("there is nothing to run in " + name);
  isolated = std::move(*copy);

  fused = isolated->clone();
  dropSignedness(*fused);
  PassManager passes(&context);
  passes.addPass(createFuseOperatorsPass());
  if (failed(passes.run(*fused)))
    return createStringError(name + " cannot be fused");
  return Error::success();
}

func::FuncOp Source::getFunction() {
  return cast<func::FuncOp>(isolated->getBody()->front());
}

func::FuncOp Source::getFused() {
  return cast<func::FuncOp>(fused->getBody()->front());
}

SmallVector<RowwiseOp> Source::getKernels() {
  SmallVector<RowwiseOp> kernels;
  getFused().walk([&](RowwiseOp op) { kernels.push_back(op); });
  return kernels;
}

std::string describeBody(RowwiseOp op) {
  SetVector<StringRef> names;
  for (Operation &inner : op.getBody()->without_terminator())
    if (isa<FuseDialect>(inner.getDialect()))
      names.insert(inner.getName().stripDialect());
  return names.empty() ? "elementwise" : llvm::join(names, ", ");
}

void Source::printFusion(raw_ostream &os) {
  auto printTypes = [&](ValueRange values) {
    llvm::interleaveComma(values.getTypes(), os,
                          [&](Type type) { os << formatType(type); });
  };
  SmallVector<RowwiseOp> kernels = getKernels();
  for (auto [i, op] : llvm::enumerate(kernels)) {
    os << "kernel " << i << ": " << describeBody(op) << " (";
    printTypes(op.getInputs());
    os << ") -> (";
    printTypes(op.getOutputs());
    os << ")\n";
  }
  if (kernels.empty())
    os << "nothing was fused\n";

  llvm::MapVector<OperationName, int64_t> counts;
  getFused().walk([&](linalg::LinalgOp op) { ++counts[op->getName()]; });
  for (auto [i, count] : llvm::enumerate(counts))
    os << (i ? ", " : "not fused: ") << count.second << ' ' << count.first;
  if (!counts.empty())
    os << '\n';
}

} // namespace mlir::fuse::run
