//===- Codegen.cpp - From fuse.rowwise to kernels and launches ------------===//

#include "Codegen/Codegen.h"

#include "Codegen/Finishing.h"
#include "Codegen/Launcher.h"
#include "Codegen/Vectors.h"
#include "Transforms/Idioms.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::fuse;

static LogicalResult checkOperands(RowwiseOp op) {
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes())) {
    auto memref = cast<MemRefType>(type);
    Type element = memref.getElementType();
    bool isWholeBytes = element.isIntOrFloat() &&
                        llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                                           element.getIntOrFloatBitWidth());
    if (!isWholeBytes && !element.isIndex())
      return op.emitOpError("operand ")
             << index << " has elements of type " << element
             << ", but kernels take index, i1, and integers and floats of 8, "
                "16, 32 or 64 bits";
    if (memref.getMemorySpace())
      return op.emitOpError("operand ")
             << index << " is in memory space " << memref.getMemorySpace()
             << ", but kernels take the default one";
  }
  return success();
}

/// The idioms of `op`, in order and each once.
static std::string getKernelStem(RowwiseOp op) {
  SetVector<StringRef> idioms;
  for (Operation &nested : *op.getBody())
    if (isa<RmsNormOp, SiluOp, GeluOp>(nested))
      idioms.insert(nested.getName().stripDialect());
  return idioms.empty() ? "rowwise" : llvm::join(idioms, "_");
}

/// Leaves a body without idioms, dead ops or sums over a single row.
static Problem simplify(RowwiseOp op) {
  IRRewriter rewriter(op);
  expandIdioms(rewriter, op);
  for (Operation &nested :
       llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
    if (!isa<YieldOp>(nested) && nested.use_empty())
      nested.erase();
  Problem problem(op);
  if (problem.numOuterLoops > 0 || problem.columnSums.empty())
    return problem;

  for (ColumnSumOp sum : problem.columnSums) {
    ImplicitLocOpBuilder b(sum.getLoc(), sum);
    rewriter.replaceOp(
        sum,
        arith::AddFOp::create(b, sum.getInput(), createZero(b, sum.getType())));
  }
  // The row is still reduced as one of a larger batch would be.
  Problem oneRow(op);
  oneRow.sumBytes = oneRow.reducesRows ? problem.sumBytes : 0;
  return oneRow;
}

static LogicalResult convert(RowwiseOp op, StringRef stem,
                             KernelLibrary &library, const Target &target,
                             const CodegenOptions &options,
                             std::optional<Schedule> pinned) {
  Problem problem = simplify(op);
  const Capabilities &chip = target.getCapabilities();
  SmallVector<Variant> variants =
      chooseVariants(problem, chip, options.schedule.batchInvariant);
  if (pinned)
    variants.insert(variants.begin(), {*pinned, std::nullopt, std::nullopt});
  for (const Variant &variant : variants)
    if (auto fault = variant.schedule.findFault(problem, chip))
      return op.emitError("schedule '")
             << variant.schedule.str() << "' does not suit this op: " << *fault;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  Launcher launcher(b, problem, library, target, options, stem);
  Index numPartialRows = launcher.launch(variants);
  FailureOr<RowwiseOp> finishing =
      createFinishingOp(b, problem, launcher.getPartials(), numPartialRows);
  if (failed(finishing) ||
      (*finishing && failed(convert(*finishing, "column_sum", library, target,
                                    options, std::nullopt))))
    return failure();
  if (options.release)
    for (Value buffer : launcher.getPartials())
      options.release(b, buffer);
  op.erase();
  return success();
}

LogicalResult fuse::convertRowwiseToGpu(ModuleOp module, const Target &target,
                                        const CodegenOptions &options) {
  std::optional<Schedule> pinned;
  if (!options.schedule.pinned.empty()) {
    FailureOr<Schedule> parsed =
        Schedule::parse(options.schedule.pinned, module.getLoc());
    if (failed(parsed))
      return failure();
    // A plan may meet both a GPU and the CPU, which has one schedule.
    if (target.getCapabilities().subgroupSize > 1)
      pinned = *parsed;
  }

  SmallVector<RowwiseOp> ops;
  module.walk([&](RowwiseOp op) {
    if (op.hasPureBufferSemantics())
      ops.push_back(op);
  });
  KernelLibrary library(module, target, options.dependentLaunch);
  for (RowwiseOp op : ops)
    if (failed(checkOperands(op)) ||
        failed(
            convert(op, getKernelStem(op), library, target, options, pinned)))
      return failure();
  return success();
}

void fuse::registerCodegenDependencies(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  vector::VectorDialect>();
}
