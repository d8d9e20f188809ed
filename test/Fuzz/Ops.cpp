//===- Ops.cpp - Fuzzing the syntax and the verifiers of our ops ----------===//

#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

/// A context costs more than a parse, but keeps every attribute that it sees.
static MLIRContext &getContext() {
  static std::unique_ptr<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 1000 == 0) {
    context = std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED);
    context->loadDialect<fuse::FuseDialect, func::FuncDialect>();
  }
  return *context;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  MLIRContext &context = getContext();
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
