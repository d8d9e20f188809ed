//===- OptMain.cpp - fuse-opt ---------------------------------------------===//

#include "Pipelines/OutputFiles.h"
#include "Tools/Input.h"
#include "Tools/Opt/FusionTable.h"
#include "Tools/Tools.h"
#include "fuse/Registration.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::fuse;

static LogicalResult fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "fuse-opt") << message << "\n";
  return failure();
}

static LogicalResult optimize(StringRef inputPath, StringRef outputPath,
                              DialectRegistry &registry,
                              const MlirOptMainConfig &stock,
                              bool printsFusions) {
  if (printsFusions && stock.shouldEmitRemarks())
    return fail("--print-fusions and the --remarks-filter options both take "
                "the remarks; give only one");
  if (llvm::Error error = checkOutputPaths(outputPath.str()))
    return fail(llvm::toString(std::move(error)));
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> input =
      readInput(inputPath);
  if (!input)
    return fail(llvm::toString(input.takeError()));

  bool hasParsed = false;
  MlirOptMainConfig config = stock;
  config.setPassPipelineSetupFn([&](PassManager &manager) {
    hasParsed = true;
    if (printsFusions &&
        failed(enableFusionTable(*manager.getContext(), llvm::errs())))
      return failure();
    return stock.setupPassPipeline(manager);
  });

  std::string contents;
  llvm::raw_string_ostream buffer(contents);
  raw_ostream &output =
      outputPath == "-" ? static_cast<raw_ostream &>(llvm::outs()) : buffer;
  LogicalResult result = MlirOptMain(
      output, llvm::MemoryBuffer::getMemBuffer((*input)->getMemBufferRef()),
      registry, config);
  if (llvm::Error error = takeStreamError(llvm::outs(), "<stdout>"))
    return fail(llvm::toString(std::move(error)));
  if (failed(result)) {
    StringRef advice =
        hasParsed ? "" : suggestConversion((*input)->getBuffer());
    if (!advice.empty())
      llvm::WithColor::note(llvm::errs()) << advice << "\n";
    return failure();
  }
  if (outputPath == "-")
    return success();
  if (llvm::Error error = writeOutputFiles({{outputPath, {contents}}}))
    return fail(llvm::toString(std::move(error)));
  return success();
}

int fuseOptMain(int argc, char **argv) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllPasses();
  registerFuse(registry);

  static llvm::cl::opt<bool> printsFusions(
      "print-fusions",
      llvm::cl::desc("Print to standard error a table of what --fuse-operators "
                     "fused, and why near misses did not fuse"));
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "mlir-fuse optimizer\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, inputPath, outputPath, registry));

  llvm::InitLLVM init(argc, argv);
  return asMainReturnCode(
      optimize(inputPath, outputPath, registry, config, printsFusions));
}
