//===- AMDTarget.cpp - Kernels for AMD GPUs -------------------------------===//
//
// A kernel holds `gpu.shuffle` and `gpu.barrier` until it is lowered, so that
// upstream's pipeline can take it too. Our own lowering of the two is cheaper.
//
//===----------------------------------------------------------------------===//

#include "Target/AMD/Conversions.h"
#include "Target/AMD/DeviceLibrary.h"
#include "Target/AMD/Linker.h"
#include "Target/Backend.h"
#include "Target/Chips.h"
#include "Target/Legalize.h"
#include "Target/Lowering.h"
#include "Target/VectorMath.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

using namespace mlir;
using namespace mlir::fuse;

// TargetSelect.h declares these too, but only along with every other target's.
extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTarget();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUAsmParser();
void LLVMInitializeAMDGPUAsmPrinter();
}

constexpr StringLiteral kTriple = "amdgcn-amd-amdhsa";
/// The newest that ROCm 5 loads.
constexpr unsigned kCodeObjectVersion = 500;
constexpr unsigned kGlobalAddressSpace = 1;
constexpr unsigned kConstantAddressSpace = 4;

static void initializeBackend() {
  [[maybe_unused]] static bool once = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUAsmPrinter();
    return true;
  }();
}

static bool hasFeature(StringRef chip, StringRef feature) {
  initializeBackend();
  llvm::Triple triple(kTriple);
  std::string error;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createMCSubtargetInfo(triple, chip, ""));
  return subtarget->checkFeatures(("+" + feature).str());
}

/// `ds_bpermute` reads the lane whose number, times four, it is given. Blocks
/// have one dimension, so a lane's number is the low bits of its thread's.
static void lowerShuffle(gpu::ShuffleOp op, int32_t lanes) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto constant = [&](int32_t value) -> Value {
    return arith::ConstantIntOp::create(b, value, 32);
  };
  Value thread = ROCDL::ThreadIdXOp::create(b, b.getI32Type());
  Value lane = arith::AndIOp::create(b, thread, constant(lanes - 1));
  Value source = arith::XOrIOp::create(b, lane, op.getOffset());
  Value address = arith::ShLIOp::create(b, source, constant(2));
  op.getShuffleResult().replaceAllUsesWith(
      ROCDL::DsBpermuteOp::create(b, b.getI32Type(), address, op.getValue()));
  op.erase();
}

/// Fences only shared memory, as `amdgpu.lds_barrier` does, so that loads from
/// global memory stay in flight across the barrier.
static void lowerBarrier(gpu::BarrierOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto fence = [&](LLVM::AtomicOrdering ordering) {
    LLVM::FenceOp::create(b, ordering, "workgroup")
        ->setDiscardableAttr(
            LLVM::LLVMDialect::getMmraAttrName(),
            b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
  };
  fence(LLVM::AtomicOrdering::release);
  ROCDL::SBarrierOp::create(b);
  fence(LLVM::AtomicOrdering::acquire);
  op.erase();
}

/// Tells LLVM that the kernel uses none of the services that HIP offers through
/// hidden arguments. HIP would set up each of them, and some need PCIe atomics.
static void declineServices(llvm::Function &kernel) {
  for (StringRef service :
       {"completion-action", "default-queue", "dispatch-id", "dispatch-ptr",
        "heap-ptr", "hostcall-ptr", "multigrid-sync-arg", "queue-ptr"})
    kernel.addFnAttr(("amdgpu-no-" + service).str());
}

namespace {
class AMDLowering : public KernelLowering {
public:
  Value createId(ImplicitLocOpBuilder &b, LLVM::LLVMFuncOp, Id id) override {
    Type i32 = b.getI32Type();
    if (id == Id::Thread)
      return ROCDL::ThreadIdXOp::create(b, i32);
    if (id == Id::Block)
      return ROCDL::BlockIdXOp::create(b, i32);
    // The first hidden argument. `rocdl.grid.dim.x` would call a library.
    Value hidden =
        LLVM::CallIntrinsicOp::create(
            b, b.getType<LLVM::LLVMPointerType>(kConstantAddressSpace),
            b.getStringAttr("llvm.amdgcn.implicitarg.ptr"), ValueRange())
            .getResult(0);
    return LLVM::LoadOp::create(b, i32, hidden);
  }

  std::string getMathFunction(StringRef name, FloatType type) override {
    // LLVM expands these to full accuracy, and ocml only calls it for them.
    bool isBuiltIn =
        name == "sqrt" || name == "rsqrt" ||
        (type.isF32() &&
         llvm::is_contained({"exp", "exp2", "log", "log2", "log10"}, name));
    if (isBuiltIn)
      return "";
    return ("__ocml_" + name + "_f" + Twine(type.getWidth())).str();
  }
};

class AMDTarget : public Target {
public:
  explicit AMDTarget(Chip chip) : chip(std::move(chip)) {}

  StringRef getName() const override { return chip.name; }
  const Capabilities &getCapabilities() const override {
    return chip.capabilities;
  }
  bool isHost() const override { return false; }
  unsigned getGlobalAddressSpace() const override {
    return kGlobalAddressSpace;
  }

  Value shuffleXor(ImplicitLocOpBuilder &b, Value value,
                   int32_t mask) const override {
    return gpu::ShuffleOp::create(b, value, mask, getLanes(),
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  }
  void barrier(ImplicitLocOpBuilder &b) const override {
    gpu::BarrierOp::create(b);
  }
  Value multiplyMatrices(ImplicitLocOpBuilder &b, Type elementType, Value lhs,
                         Value rhs, Value sums) const override;

  LogicalResult legalize(gpu::GPUModuleOp module) const override;
  LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const override;
  FailureOr<gpu::ObjectAttr> compile(gpu::GPUModuleOp module) const override;
  FailureOr<Listing> list(gpu::GPUModuleOp module) const override;

private:
  FailureOr<std::unique_ptr<Backend>> optimize(gpu::GPUModuleOp module) const;
  std::string getFeatures() const {
    return "+wavefrontsize" + std::to_string(getLanes());
  }
  int32_t getLanes() const {
    return static_cast<int32_t>(chip.capabilities.subgroupSize);
  }

  Chip chip;
};
} // namespace

Value AMDTarget::multiplyMatrices(ImplicitLocOpBuilder &b, Type elementType,
                                  Value lhs, Value rhs, Value sums) const {
  // The instructions take bf16 as integers.
  bool isF16 = elementType.isF16();
  auto factor =
      VectorType::get({2 * cast<VectorType>(lhs.getType()).getNumElements()},
                      isF16 ? elementType : b.getI16Type());
  lhs = LLVM::BitcastOp::create(b, factor, lhs);
  rhs = LLVM::BitcastOp::create(b, factor, rhs);
  Type type = sums.getType();
  if (chip.capabilities.matrixUnit != MatrixUnit::Mfma) {
    if (isF16)
      return ROCDL::wmma_f32_16x16x16_f16::create(b, type, lhs, rhs, sums);
    return ROCDL::wmma_f32_16x16x16_bf16::create(b, type, lhs, rhs, sums);
  }
  // The last three operands would broadcast between lanes.
  Value none = arith::ConstantIntOp::create(b, 0, 32);
  SmallVector<Value> operands = {lhs, rhs, sums, none, none, none};
  if (isF16)
    return ROCDL::mfma_f32_16x16x16f16::create(b, type, operands);
  return ROCDL::mfma_f32_16x16x16bf16_1k::create(b, type, operands);
}

LogicalResult AMDTarget::legalize(gpu::GPUModuleOp module) const {
  // Here "r" would mean a scalar register, which all lanes share.
  module.walk([](LLVM::InlineAsmOp op) {
    if (isOptimizationBarrier(op))
      op.setConstraints("=v,0");
  });
  FloatSupport support;
  support.f16Conversion = true;
  support.f16Arithmetic = true;
  support.bf16Truncation = hasFeature(chip.name, "bf16-cvt-insts");
  if (hasFeature(chip.name, "fp8-conversion-insts"))
    support.fp8 = getAMDFp8Conversions();
  // On later chips the same instructions mean the types of the OCP.
  support.isFp8Fnuz = chip.name == "gfx942";
  if (hasFeature(chip.name, "fp4-cvt-scale-insts"))
    support.fp4 = getAMDFp4Conversions();
  if (failed(legalizeArithmetic(module, support)))
    return failure();
  // With LLVM's own exponential, a gate then needs no library.
  inlineTanhAndErf(module);
  return success();
}

LogicalResult AMDTarget::lowerToLLVM(gpu::GPUModuleOp module) const {
  FailureOr<gpu::GPUFuncOp> kernel = getKernel(module);
  if (failed(kernel))
    return failure();
  std::optional<ArrayRef<int32_t>> block = kernel->getKnownBlockSize();
  // Without this, LLVM would plan registers for any block of up to 1024.
  std::string threads =
      block ? (Twine(block->front()) + "," + Twine(block->front())).str()
            : "1,1024";
  module.walk([&](gpu::ShuffleOp op) { lowerShuffle(op, getLanes()); });
  module.walk(lowerBarrier);

  AMDLowering lowering;
  FailureOr<LLVM::LLVMFuncOp> function = lowerKernel(module, lowering);
  if (failed(function))
    return failure();
  auto *rocdl = module.getContext()->getLoadedDialect<ROCDL::ROCDLDialect>();
  Builder b(module.getContext());
  rocdl->getKernelAttrHelper().setAttr(*function, b.getUnitAttr());
  rocdl->getFlatWorkGroupSizeAttrHelper().setAttr(*function,
                                                  b.getStringAttr(threads));
  return success();
}

FailureOr<std::unique_ptr<Backend>>
AMDTarget::optimize(gpu::GPUModuleOp module) const {
  initializeBackend();
  FailureOr<std::unique_ptr<Backend>> created = Backend::create(
      module, kTriple, chip.name, getFeatures(), Backend::Effort::Full);
  if (failed(created))
    return failure();
  Backend &backend = **created;
  if (failed(linkDeviceLibrary(backend, chip.name, module.getLoc())))
    return failure();
  backend.getModule().setModuleFlag(
      llvm::Module::Error, "amdhsa_code_object_version", kCodeObjectVersion);
  for (llvm::Function &function : backend.getModule())
    if (function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL)
      declineServices(function);

  backend.optimize();
  return created;
}

FailureOr<Listing> AMDTarget::list(gpu::GPUModuleOp module) const {
  FailureOr<std::unique_ptr<Backend>> backend = optimize(module);
  if (failed(backend))
    return failure();
  FailureOr<std::string> assembly = (*backend)->emitAssembly();
  if (failed(assembly))
    return failure();
  // The assembly ends with the code object's metadata.
  auto count = [&](StringRef key) {
    return StringRef(*assembly).rsplit(key).second.split('\n').first.trim();
  };
  return Listing{"s", ";",
                 (count(".vgpr_count:") + " vector and " +
                  count(".sgpr_count:") + " scalar registers, " +
                  count(".vgpr_spill_count:") + " spilled")
                     .str(),
                 *assembly};
}

FailureOr<gpu::ObjectAttr> AMDTarget::compile(gpu::GPUModuleOp module) const {
  FailureOr<std::unique_ptr<Backend>> backend = optimize(module);
  if (failed(backend))
    return failure();
  FailureOr<std::string> code = (*backend)->emitObject();
  if (succeeded(code))
    code = linkCodeObject(*code, module.getLoc());
  if (failed(code))
    return failure();
  MLIRContext *context = module.getContext();
  auto target = ROCDL::ROCDLTargetAttr::get(context, /*optLevel=*/2, kTriple,
                                            chip.name, getFeatures(),
                                            std::to_string(kCodeObjectVersion));
  return gpu::ObjectAttr::get(target, gpu::CompilationTarget::Binary,
                              StringAttr::get(context, *code));
}

std::unique_ptr<Target> fuse::createAMDTarget(const Chip &chip) {
  return std::make_unique<AMDTarget>(chip);
}
