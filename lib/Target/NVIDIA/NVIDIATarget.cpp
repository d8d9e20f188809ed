//===- NVIDIATarget.cpp - Kernels for NVIDIA's GPUs -----------------------===//

#include "Target/Chips.h"
#include "Target/Legalize.h"
#include "Target/Lowering.h"
#include "Target/NVIDIA/Arithmetic.h"
#include "Target/NVIDIA/Compile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::fuse;

constexpr int32_t kWarpSize = 32;

static Value createI32(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantIntOp::create(b, value, 32);
}

/// Creates an instruction that no access to memory is moved across.
static void createPtx(ImplicitLocOpBuilder &b, const Twine &text,
                      ValueRange operands = {}) {
  std::string constraints;
  for (Type type : operands.getTypes())
    constraints += type.isInteger(32) ? "r," : "l,";
  LLVM::InlineAsmOp::create(b, TypeRange(), operands, text.str(),
                            constraints + "~{memory}",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::tailcallkind::TailCallKind::None,
                            LLVM::AsmDialectAttr(), ArrayAttr());
}

static Value getSharedAddress(ImplicitLocOpBuilder &b, Value memref,
                              Value index) {
  return arith::TruncIOp::create(b, b.getI32Type(),
                                 createElementAddress(b, memref, index));
}

static void lowerPrimitive(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op)) {
    if (shuffle.getMode() != gpu::ShuffleMode::XOR ||
        !shuffle.getValid().use_empty())
      return;
    Value allLanes = createI32(b, -1), lastLane = createI32(b, kWarpSize - 1);
    shuffle.getShuffleResult().replaceAllUsesWith(
        callIntrinsic(
            b, "shfl.sync.bfly.i32", b.getI32Type(),
            {allLanes, shuffle.getValue(), shuffle.getOffset(), lastLane})
            ->getResult(0));
    op->erase();
  } else if (isa<gpu::BarrierOp>(op)) {
    callIntrinsic(b, "barrier.cta.sync.aligned.all", {}, createI32(b, 0));
    op->erase();
  }
}

namespace {

class NVIDIALowering : public KernelLowering {
  Value createId(ImplicitLocOpBuilder &b, LLVM::LLVMFuncOp, Id id) override {
    StringRef name = id == Id::Thread  ? "tid"
                     : id == Id::Block ? "ctaid"
                                       : "nctaid";
    return callIntrinsic(b, "read.ptx.sreg." + name + ".x", b.getI32Type(), {})
        ->getResult(0);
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
  explicit NVIDIATarget(Chip chip) : chip(std::move(chip)) {}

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

  void awaitPreviousKernel(ImplicitLocOpBuilder &b) const override {
    createPtx(b, "griddepcontrol.launch_dependents;");
    createPtx(b, "griddepcontrol.wait;");
  }

  void prefetch(ImplicitLocOpBuilder &b, Value pointer) const override {
    createPtx(b, "prefetch.global.L2 [$0];", pointer);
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

  // A mailbox is an mbarrier whose one arrival is the thread that expects.

  void initMailbox(ImplicitLocOpBuilder &b, Value boxes,
                   Value box) const override {
    createPtx(b, "mbarrier.init.shared::cta.b64 [$0], 1;",
              getSharedAddress(b, boxes, box));
    createPtx(b, "fence.mbarrier_init.release.cluster;");
  }

  void clusterArrive(ImplicitLocOpBuilder &b) const override {
    callIntrinsic(b, "barrier.cluster.arrive.relaxed.aligned", {}, {});
  }

  void clusterWait(ImplicitLocOpBuilder &b) const override {
    callIntrinsic(b, "barrier.cluster.wait.aligned", {}, {});
  }

  void expectMail(ImplicitLocOpBuilder &b, Value boxes, Value box,
                  int64_t bytes) const override {
    createPtx(b, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;",
              {getSharedAddress(b, boxes, box), createI32(b, bytes)});
  }

  void sendMail(ImplicitLocOpBuilder &b, Value value, Value rank, Value slots,
                Value slot, Value boxes, Value box) const override {
    unsigned width = value.getType().getIntOrFloatBitWidth();
    createPtx(b,
              "{ .reg .b32 slot, box;\n\t"
              "mapa.shared::cluster.u32 slot, $1, $3;\n\t"
              "mapa.shared::cluster.u32 box, $2, $3;\n\t"
              "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b" +
                  Twine(width) + " [slot], $0, [box]; }",
              {arith::BitcastOp::create(b, b.getIntegerType(width), value),
               getSharedAddress(b, slots, slot),
               getSharedAddress(b, boxes, box), rank});
  }

  void awaitMail(ImplicitLocOpBuilder &b, Value boxes, Value box,
                 Value parity) const override {
    createPtx(b,
              "{ .reg .pred done;\n"
              "retry:\n\t"
              "mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1;\n\t"
              "@!done bra retry; }",
              {getSharedAddress(b, boxes, box), parity});
  }

  LogicalResult legalize(gpu::GPUModuleOp module) const override {
    FloatSupport support;
    support.f16Conversion = true;
    support.bf16Truncation = support.f16Arithmetic = support.bf16Arithmetic =
        chip.computeCapability >= 80;
    if (chip.computeCapability >= 89)
      support.truncateToByte = truncateToFp8;
    return legalizeArithmetic(module, support);
  }

  LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const override {
    FailureOr<gpu::GPUFuncOp> kernel = getKernel(module);
    if (failed(kernel) || failed(legalize(module)))
      return failure();
    if ((*kernel)->hasAttr(kClusterSizeAttrName) &&
        chip.capabilities.maxClusterSize == 1)
      return kernel->emitOpError("uses clusters, which ")
             << chip.name << " does not have";
    annotateKernel(*kernel, 0);
    (*kernel)->setAttr("nvvm.kernel", UnitAttr::get(module.getContext()));
    (*kernel)->setAttr("nvvm.maxntid", kernel->getKnownBlockSizeAttr());
    module->walk(lowerPrimitive);
    batchDivisions(module);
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

private:
  Chip chip;
};

} // namespace

std::unique_ptr<Target> mlir::fuse::createNVIDIATarget(const Chip &chip) {
  return std::make_unique<NVIDIATarget>(chip);
}
