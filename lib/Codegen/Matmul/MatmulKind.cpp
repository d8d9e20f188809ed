//===- MatmulKind.cpp - Kernels for fuse.matmul ---------------------------===//

#include "Codegen/Matmul/MatmulKind.h"

#include "Codegen/Common/KernelKey.h"
#include "Codegen/Matmul/Library.h"
#include "Codegen/Matmul/Tile.h"
#include "Transforms/Idioms.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

#include <map>

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

namespace {

struct Choice {
  Schedule schedule;
  std::optional<int64_t> maxRows;
};

class MatmulKind : public KernelKind {
public:
  using KernelKind::KernelKind;

  bool takes(Operation *op) const override {
    auto matmul = dyn_cast<MatmulOp>(op);
    return matmul && matmul.hasPureBufferSemantics();
  }
  FailureOr<SmallVector<VariantAttr>> schedule(Operation *op) override {
    return chooseVariants(cast<MatmulOp>(op), context);
  }
  LogicalResult emit(Operation *op, ArrayRef<VariantAttr> variants) override;

private:
  gpu::GPUFuncOp emitKernel(Location loc, Problem problem,
                            const Schedule &schedule);
  void launch(ImplicitLocOpBuilder &b, Problem &problem,
              const Schedule &schedule);
  void launchFirstFit(ImplicitLocOpBuilder &b, MatmulOp op, Problem &problem,
                      ArrayRef<Choice> choices);

  std::map<KernelKey, gpu::GPUFuncOp> kernels;
};

} // namespace

/// All that the emitter reads.
static KernelKey describe(Problem &problem, MatmulScheduleAttr schedule) {
  KernelKeyBuilder key;
  key.addUniqued(schedule);
  for (const Part &part : problem.parts) {
    for (size_t count :
         {part.sizes.batch.size(), part.sizes.row.size(),
          part.sizes.column.size(), part.sizes.contracted.size(),
          part.weights.size(), part.ins.size(), part.outputs.size()})
      key.addList(int64_t(count));
    key.addRegion(*part.epilogue->getParent());
  }
  problem.forEachValue(
      [&](Value value) { key.addUniqued(value.getType()); },
      [&](const Index &index) {
        key.addList(index.getConstant().value_or(ShapedType::kDynamic));
      });
  return key.take();
}

/// Where a block keeps its sums until the epilogue.
static Value allocateSums(ImplicitLocOpBuilder &b, gpu::GPUFuncOp kernel,
                          const Schedule &schedule, Type type) {
  if (schedule.isForCpu()) {
    Value size =
        arith::ConstantIntOp::create(b, getCpuBufferSize(schedule), 64);
    return LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(), type,
                                  size);
  }
  auto space = gpu::AddressSpaceAttr::get(
      b.getContext(), gpu::GPUDialect::getWorkgroupAddressSpace());
  int64_t size = schedule.getSharedBytes() / schedule.outline->sumBytes;
  return kernel.addWorkgroupAttribution(
      MemRefType::get({size}, type, MemRefLayoutAttrInterface(), space),
      b.getLoc());
}

/// Emits `if (condition) onTrue() else onFalse()`.
static void branch(const Condition &condition, function_ref<void()> onTrue,
                   function_ref<void()> onFalse) {
  auto yieldNothing = [](function_ref<void()> side) {
    return [side] {
      side();
      return SmallVector<Value>();
    };
  };
  condition.branch({}, yieldNothing(onTrue), yieldNothing(onFalse));
}

/// Emits the work of `block`, for the part that it belongs to.
static void
forPartOf(const Index &block, ArrayRef<Part> parts, const Schedule &schedule,
          function_ref<void(const Part &, const Index &)> emitBlock) {
  if (parts.size() == 1)
    return emitBlock(parts.front(), block);
  Index count = parts.front().countBlocks(schedule);
  branch(
      block < count, [&] { emitBlock(parts.front(), block); },
      [&] {
        forPartOf(block - count, parts.drop_front(), schedule, emitBlock);
      });
}

gpu::GPUFuncOp MatmulKind::emitKernel(Location loc, Problem problem,
                                      const Schedule &schedule) {
  ImplicitLocOpBuilder b(loc, loc.getContext());
  gpu::GPUFuncOp kernel =
      createKernel(b, schedule.getBlockSize(), schedule.str());
  Block &entry = kernel.front();
  problem.forEachValue(
      [&](Value &value) { value = entry.addArgument(value.getType(), loc); },
      [&](Index &index) {
        if (!index.getConstant())
          index = Index(b, Value(entry.addArgument(b.getIndexType(), loc)));
      });
  kernel.setFunctionType(b.getFunctionType(entry.getArgumentTypes(), {}));

  Value sums = allocateSums(
      b, kernel, schedule, problem.parts[0].epilogue->getArgument(0).getType());
  bool awaits = context.dependentLaunch && schedule.chip->hasDependentLaunch;
  if (awaits)
    kernel->setAttr(kDependentLaunchAttrName, b.getUnitAttr());
  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  forPartOf(Index(b, block), problem.parts, schedule,
            [&](const Part &part, const Index &own) {
              Tile tile(b, problem, part, schedule, context.target, own);
              if (schedule.isForCpu())
                emitOnCpu(tile, sums);
              else
                emitOnGpu(tile, sums, awaits);
            });
  // Left to itself, ptxas saves registers by waiting for each load in turn.
  context.target.annotateKernel(kernel, /*blocks=*/1);
  IRRewriter rewriter(loc.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  return kernel;
}

void MatmulKind::launch(ImplicitLocOpBuilder &b, Problem &problem,
                        const Schedule &schedule) {
  Index blocks = 0;
  for (const Part &part : problem.parts)
    blocks = blocks + part.countBlocks(schedule);
  (0 < blocks).guard([&] {
    gpu::GPUFuncOp &kernel =
        kernels[describe(problem, schedule.getAttr(b.getContext()))];
    if (!kernel) {
      kernel = emitKernel(b.getLoc(), problem, schedule);
      addKernel(context, kernel, "matmul_" + Twine(kernels.size() - 1));
    }
    SmallVector<Value> arguments;
    problem.forEachValue([&](Value value) { arguments.push_back(value); },
                         [&](const Index &index) {
                           if (!index.getConstant())
                             arguments.push_back(index.materialize(b));
                         });
    Value one = Index(1).materialize(b);
    gpu::KernelDim3 grid{blocks.materialize(b), one, one};
    gpu::KernelDim3 block{Index(schedule.getBlockSize()).materialize(b), one,
                          one};
    gpu::LaunchFuncOp::create(b, kernel, grid, block,
                              /*dynamicSharedMemorySize=*/nullptr, arguments);
  });
}

void MatmulKind::launchFirstFit(ImplicitLocOpBuilder &b, MatmulOp op,
                                Problem &problem, ArrayRef<Choice> choices) {
  const Choice &first = choices.front();
  bool usesLibrary = first.schedule.usesLibrary;
  Condition fits =
      usesLibrary ? suitsLibrary(problem) : problem.suits(b, first.schedule);
  if (first.maxRows)
    for (const Part &part : problem.parts)
      fits = fits & (product(part.sizes.row) < *first.maxRows + 1);
  auto tryOthers = [&] {
    launchFirstFit(b, op, problem, choices.drop_front());
  };
  if (!usesLibrary)
    return branch(fits, [&] { launch(b, problem, first.schedule); }, tryOthers);

  Condition hasManyRows = false;
  for (const Part &part : problem.parts)
    hasManyRows = hasManyRows | (first.schedule.rows < product(part.sizes.row));
  auto ask = [&]() -> SmallVector<Value> {
    return {emitLibraryCalls(b, op, problem, hasManyRows)};
  };
  auto decline = [&]() -> SmallVector<Value> {
    return {arith::ConstantIntOp::create(b, 0, 1)};
  };
  Value isDone = (fits & hasManyRows).branch(b.getI1Type(), ask, decline)[0];
  branch(Condition(b, isDone), [] {}, tryOthers);
}

static LogicalResult checkOperands(MatmulOp op) {
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes())) {
    auto memref = cast<MemRefType>(type);
    Type element = memref.getElementType();
    if (memref.getMemorySpace() ||
        (!element.isIndex() &&
         !llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                             element.getIntOrFloatBitWidth())))
      return op.emitOpError("operand ")
             << index << " is " << type
             << ", but kernels take index, i1, and elements of 8, 16, 32 or 64 "
                "bits, in the default memory space";
  }
  return success();
}

LogicalResult MatmulKind::emit(Operation *untyped,
                               ArrayRef<VariantAttr> variants) {
  auto op = cast<MatmulOp>(untyped);
  if (failed(checkOperands(op)))
    return failure();
  Outline outline(op);
  SmallVector<Choice> choices;
  for (VariantAttr variant : variants) {
    auto attribute = dyn_cast<MatmulScheduleAttr>(variant.getSchedule());
    if (!attribute || variant.getMaxRowLength())
      return emitError(op.getLoc(), "a variant of a 'fuse.matmul' needs a "
                                    "#fuse.matmul_schedule and no "
                                    "'max_row_length'");
    Schedule schedule(outline, context.target.getCapabilities(), attribute);
    if (std::optional<StringRef> fault = schedule.findFault())
      return emitError(op.getLoc(), "schedule '")
             << schedule.str() << "' does not suit this op: " << *fault;
    if (schedule.usesLibrary && context.isPortable)
      return emitError(op.getLoc(), "only our own runtime can call a library");
    choices.push_back({schedule, variant.getMaxRows()});
  }
  if (choices.empty() || !choices.back().schedule.isStrided ||
      choices.back().schedule.usesLibrary || choices.back().maxRows)
    return emitError(op.getLoc(),
                     "the last variant must take any operands, so "
                     "it is a 'strided' kernel without 'max_rows'");

  IRRewriter rewriter(op);
  for (Region &epilogue : op.getEpilogues()) {
    // Nothing contracts here, whatever the source allows.
    for (auto product : epilogue.getOps<arith::MulFOp>())
      product.setFastmath(arith::FastMathFlags::none);
    expandIdioms(rewriter, epilogue.front());
  }
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Problem problem(b, op);
  launchFirstFit(b, op, problem, choices);
  op.erase();
  return success();
}

std::unique_ptr<KernelKind>
fuse::createMatmulKind(const KernelContext &context) {
  return std::make_unique<MatmulKind>(context);
}
