//===- Ops.cpp - Fuzzing the syntax and the verifiers of our ops ----------===//

#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<fuse::FuseDialect, func::FuncDialect>();
  ScopedDiagnosticHandler quiet(&context,
                                [](Diagnostic &) { return success(); });
  ParserConfig config(&context);
  auto module = parseSourceString<ModuleOp>(std::string(data, size), config);
  if (!module)
    return 0;

  // What the verifier accepts can be queried and printed.
  module->walk([](fuse::RowwiseOp op) {
    if (op.getStaticLoopSizes().size() != op.getNumLoops())
      std::abort();
    for (OpOperand &output : op.getOutputsMutable())
      if (op.getYieldedValues(output).empty())
        std::abort();
  });
  module->print(llvm::nulls());
  return 0;
}
