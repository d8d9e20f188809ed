//===- NVIDIATarget.cpp - Kernels for NVIDIA's GPUs -----------------------===//

#include "Target/Chips.h"
#include "Target/Legalize.h"
#include "Target/Lowering.h"
#include "Target/NVIDIA/Arithmetic.h"
#include "Target/NVIDIA/Compile.h"
#include "Target/NVIDIA/Conversions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::fuse;

constexpr int32_t kWarpSize = 32;

static Value createI32(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIntOp::create(b, value, 32);
}

/// Creates an instruction that no access to memory is moved across.
static void createPtx(ImplicitLocOpBuilder &b, const Twine &text,
                      ValueRange operands) {
  std::string constraints;
  for (Type type : operands.getTypes())
    constraints += type.isInteger(32) ? "r," : "l,";
  LLVM::InlineAsmOp::create(b, TypeRange(), operands, text.str(),
                            constraints + "~{memory}",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::tailcallkind::TailCallKind::None,
                            LLVM::AsmDialectAttr(), ArrayAttr());
}

static Type getPointerType(Builder &b, NVVM::NVVMMemorySpace space) {
  return b.getType<LLVM::LLVMPointerType>(static_cast<unsigned>(space));
}

static Value getSharedPointer(ImplicitLocOpBuilder &b, Value memref,
                              Value index) {
  return LLVM::IntToPtrOp::create(
      b, getPointerType(b, NVVM::NVVMMemorySpace::Shared),
      createElementAddress(b, memref, index));
}

/// NVVM gives several registers as a struct.
static Type getStructType(VectorType type) {
  return LLVM::LLVMStructType::getLiteral(
      type.getContext(),
      SmallVector<Type>(type.getNumElements(), type.getElementType()));
}

static Value toVector(ImplicitLocOpBuilder &b, Value fields, VectorType type) {
  SmallVector<Value> elements;
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    elements.push_back(LLVM::ExtractValueOp::create(b, fields, ArrayRef(i)));
  return vector::FromElementsOp::create(b, type, elements);
}

static void lowerPrimitive(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op)) {
    if (shuffle.getMode() != gpu::ShuffleMode::XOR ||
        !shuffle.getValid().use_empty())
      return;
    Value allLanes = createI32(b, -1), lastLane = createI32(b, kWarpSize - 1);
    shuffle.getShuffleResult().replaceAllUsesWith(NVVM::ShflOp::create(
        b, b.getI32Type(), allLanes, shuffle.getValue(), shuffle.getOffset(),
        lastLane, NVVM::ShflKind::bfly, UnitAttr()));
    op->erase();
  } else if (isa<gpu::BarrierOp>(op)) {
    NVVM::Barrier0Op::create(b);
    op->erase();
  }
}

namespace {

class NVIDIALowering : public KernelLowering {
  Value createId(ImplicitLocOpBuilder &b, LLVM::LLVMFuncOp, Id id) override {
    if (id == Id::Thread)
      return NVVM::ThreadIdXOp::create(b, b.getI32Type());
    if (id == Id::Block)
      return NVVM::BlockIdXOp::create(b, b.getI32Type());
    return NVVM::GridDimXOp::create(b, b.getI32Type());
  }

  std::string getMathFunction(StringRef name, FloatType type) override {
    // This is all that libdevice's does, and a norm then needs no libdevice.
    if (name == "rsqrt" && type.isF32())
      return "llvm.nvvm.rsqrt.approx.f";
    return ("__nv_" + name + (type.isF32() ? "f" : "")).str();
  }
};

class NVIDIATarget : public Target {
public:
  NVIDIATarget(Chip chip, bool isForThisChip)
      : chip(std::move(chip)), isForThisChip(isForThisChip) {}

  StringRef getName() const override { return chip.name; }
  const Capabilities &getCapabilities() const override {
    return chip.capabilities;
  }
  bool isHost() const override { return false; }
  unsigned getGlobalAddressSpace() const override { return 1; }

  Value shuffleXor(ImplicitLocOpBuilder &b, Value value,
                   int32_t mask) const override {
    return gpu::ShuffleOp::create(b, value, mask, kWarpSize,
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  }

  void barrier(ImplicitLocOpBuilder &b) const override {
    gpu::BarrierOp::create(b);
  }

  void startNextKernel(ImplicitLocOpBuilder &b) const override {
    if (chip.capabilities.hasDependentLaunch)
      NVVM::GriddepcontrolOp::create(
          b, NVVM::GridDepActionKind::launch_dependents);
  }

  void awaitPreviousKernel(ImplicitLocOpBuilder &b) const override {
    NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  }

  void prefetch(ImplicitLocOpBuilder &b, Value pointer) const override {
    // LLVM aborts on the op for older chips, although they have the
    // instruction.
    if (chip.computeCapability < 90)
      return createPtx(b, "prefetch.global.L2 [$0];", pointer);
    NVVM::PrefetchOp::create(
        b,
        b.getAttr<NVVM::PrefetchCacheLevelAttr>(NVVM::PrefetchCacheLevel::L2),
        /*evictPriority=*/nullptr, pointer, /*predicate=*/nullptr,
        /*tensormap=*/false);
  }

  /// NVVM has no op for these hints.
  Value loadOnce(ImplicitLocOpBuilder &b, Type type, Value pointer,
                 int64_t alignment) const override {
    auto words = VectorType::get({4}, b.getI32Type());
    if (chip.computeCapability < 80 || type != words || alignment < 16)
      return Target::loadOnce(b, type, pointer, alignment);
    auto load = LLVM::InlineAsmOp::create(
        b, getStructType(words), pointer,
        "ld.global.L1::no_allocate.L2::128B.v4.b32 {$0, $1, $2, $3}, [$4];",
        "=r,=r,=r,=r,l,~{memory}", /*has_side_effects=*/true,
        /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
        LLVM::AsmDialectAttr(), ArrayAttr());
    return toVector(b, load.getResult(0), words);
  }

  Value multiplyMatrices(ImplicitLocOpBuilder &b, Type elementType, Value lhs,
                         Value rhs, Value sums) const override {
    auto getRegisters = [&](Value fragment) {
      SmallVector<Value> registers;
      int64_t count = cast<VectorType>(fragment.getType()).getNumElements();
      for (int64_t i = 0; i < count; ++i) {
        Value word = vector::ExtractOp::create(b, fragment, i);
        if (elementType.isF16() && fragment != sums)
          word = LLVM::BitcastOp::create(b, VectorType::get({2}, elementType),
                                         word);
        registers.push_back(word);
      }
      return registers;
    };
    SmallVector<Value> registers[] = {getRegisters(lhs), getRegisters(rhs),
                                      getRegisters(sums)};
    auto type = cast<VectorType>(sums.getType());
    auto factor =
        elementType.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
    Value result = NVVM::MmaOp::create(
        b, getStructType(type), registers[0], registers[1], registers[2],
        ArrayRef<int64_t>{16, 8, 16}, /*b1Op=*/std::nullopt,
        /*intOverflow=*/std::nullopt, std::array{factor, factor},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    return toVector(b, result, type);
  }

  void annotateKernel(gpu::GPUFuncOp kernel, int64_t blocks) const override {
    Builder b(kernel);
    if (blocks > 0)
      kernel->setAttr("nvvm.minctasm",
                      b.getI32IntegerAttr(static_cast<int32_t>(blocks)));
    if (auto size = kernel->getAttrOfType<IntegerAttr>(kClusterSizeAttrName))
      kernel->setAttr(
          "nvvm.cluster_dim",
          b.getDenseI32ArrayAttr({static_cast<int32_t>(size.getInt()), 1, 1}));
  }

  /// Its one arrival in each phase is the thread that expects the bytes.
  void initMbarrier(ImplicitLocOpBuilder &b, Value barriers,
                    Value index) const override {
    NVVM::MBarrierInitOp::create(b, getSharedPointer(b, barriers, index),
                                 createI32(b, 1),
                                 /*predicate=*/nullptr);
    NVVM::FenceMbarrierInitOp::create(b);
  }

  void clusterArrive(ImplicitLocOpBuilder &b) const override {
    NVVM::ClusterArriveRelaxedOp::create(b, /*aligned=*/b.getUnitAttr());
  }

  void clusterWait(ImplicitLocOpBuilder &b) const override {
    NVVM::ClusterWaitOp::create(b, /*aligned=*/b.getUnitAttr());
  }

  void expectBytes(ImplicitLocOpBuilder &b, Value barriers, Value index,
                   int64_t bytes) const override {
    NVVM::MBarrierArriveExpectTxOp::create(
        b, b.getI64Type(), getSharedPointer(b, barriers, index),
        createI32(b, bytes), NVVM::MemScopeKind::CTA, /*relaxed=*/false,
        /*predicate=*/nullptr);
  }

  /// NVVM has no op for `st.async`.
  void storeAsync(ImplicitLocOpBuilder &b, Value value, Value rank, Value slots,
                  Value slot, Value barriers, Value index) const override {
    auto inPeer = [&](Value memref, Value element) -> Value {
      Value pointer = NVVM::MapaOp::create(
          b, getPointerType(b, NVVM::NVVMMemorySpace::SharedCluster),
          getSharedPointer(b, memref, element), rank);
      return LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer);
    };
    unsigned width = value.getType().getIntOrFloatBitWidth();
    createPtx(b,
              "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b" +
                  Twine(width) + " [$1], $0, [$2];",
              {arith::BitcastOp::create(b, b.getIntegerType(width), value),
               inPeer(slots, slot), inPeer(barriers, index)});
  }

  /// `st.async` releases at the scope of the cluster. The default scope of a
  /// wait is its own block, which would not order the other blocks' stores.
  void waitMbarrier(ImplicitLocOpBuilder &b, Value barriers, Value index,
                    Value parity) const override {
    Value barrier = getSharedPointer(b, barriers, index);
    auto tryWait = [&](OpBuilder &nested, Location loc, ValueRange) {
      Value isDone = NVVM::MBarrierTryWaitOp::create(
          nested, loc, b.getI1Type(), barrier, parity,
          /*ticks=*/nullptr, NVVM::MemScopeKind::CLUSTER);
      Value always = arith::ConstantIntOp::create(nested, loc, 1, 1);
      scf::ConditionOp::create(
          nested, loc, arith::XOrIOp::create(nested, loc, isDone, always),
          ValueRange());
    };
    scf::WhileOp::create(b, TypeRange(), ValueRange(), tryWait,
                         [](OpBuilder &nested, Location loc, ValueRange) {
                           scf::YieldOp::create(nested, loc);
                         });
  }

  LogicalResult legalize(gpu::GPUModuleOp module) const override {
    FloatSupport support;
    support.f16Conversion = true;
    support.bf16Truncation = support.f16Arithmetic = support.bf16Arithmetic =
        chip.computeCapability >= 80;
    addNVIDIAConversions(support, chip.computeCapability,
                         isForThisChip && convertsFp4(chip.computeCapability));
    if (failed(legalizeArithmetic(module, support)))
      return failure();
    batchDivisions(module);
    return success();
  }

  LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const override {
    FailureOr<gpu::GPUFuncOp> kernel = getKernel(module);
    if (failed(kernel))
      return failure();
    if ((*kernel)->hasAttr(kClusterSizeAttrName) &&
        chip.capabilities.maxClusterSize == 1)
      return kernel->emitOpError("uses clusters, which ")
             << chip.name << " does not have";
    annotateKernel(*kernel, 0);
    (*kernel)->setAttr("nvvm.kernel", UnitAttr::get(module.getContext()));
    (*kernel)->setAttr("nvvm.maxntid", kernel->getKnownBlockSizeAttr());
    module->walk(lowerPrimitive);
    NVIDIALowering lowering;
    return lowerKernel(module, lowering);
  }

  FailureOr<gpu::ObjectAttr> compile(gpu::GPUModuleOp module) const override {
    return compileForNVIDIA(module, chip.computeCapability, /*keepsPtx=*/false);
  }

  FailureOr<gpu::ObjectAttr>
  compileForLinking(gpu::GPUModuleOp module) const override {
    return compileForNVIDIA(module, chip.computeCapability, /*keepsPtx=*/true);
  }

  FailureOr<Listing> list(gpu::GPUModuleOp module) const override {
    return listForNVIDIA(module, chip.computeCapability);
  }

private:
  Chip chip;
  bool isForThisChip;
};

} // namespace

std::unique_ptr<Target> mlir::fuse::createNVIDIATarget(const Chip &chip,
                                                       bool isForThisChip) {
  return std::make_unique<NVIDIATarget>(chip, isForThisChip);
}
