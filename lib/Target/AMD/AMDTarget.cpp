//===- AMDTarget.cpp - Kernels for AMD GPUs -------------------------------===//
//
// A kernel holds `gpu.shuffle` and `gpu.barrier` until it is lowered, so that
// upstream's pipeline can take it too. Our own lowering of the two is cheaper.
//
//===----------------------------------------------------------------------===//

#include "Target/AMD/DeviceLibrary.h"
#include "Target/AMD/Linker.h"
#include "Target/Backend.h"
#include "Target/Chips.h"
#include "Target/Legalize.h"
#include "Target/Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "llvm/IR/Module.h"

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

  LogicalResult legalize(gpu::GPUModuleOp module) const override;
  LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const override;
  FailureOr<gpu::ObjectAttr> compile(gpu::GPUModuleOp module) const override;

private:
  int32_t getLanes() const {
    return static_cast<int32_t>(chip.capabilities.subgroupSize);
  }

  Chip chip;
};
} // namespace

LogicalResult AMDTarget::legalize(gpu::GPUModuleOp module) const {
  // Here "r" would mean a scalar register, which all lanes share.
  module.walk([](LLVM::InlineAsmOp op) {
    if (isOptimizationBarrier(op))
      op.setConstraints("=v,0");
  });
  FloatSupport support;
  support.f16Conversion = true;
  support.f16Arithmetic = true;
  support.bf16Truncation = chip.name == "gfx950";
  return legalizeArithmetic(module, support);
}

LogicalResult AMDTarget::lowerToLLVM(gpu::GPUModuleOp module) const {
  FailureOr<gpu::GPUFuncOp> kernel = getKernel(module);
  if (failed(kernel) || failed(legalize(module)))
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

FailureOr<gpu::ObjectAttr> AMDTarget::compile(gpu::GPUModuleOp module) const {
  initializeBackend();
  std::string features = "+wavefrontsize" + std::to_string(getLanes());
  FailureOr<std::unique_ptr<Backend>> created = Backend::create(
      module, kTriple, chip.name, features, Backend::Effort::Full);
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
  FailureOr<std::string> code = backend.emitObject();
  if (succeeded(code))
    code = linkCodeObject(*code, module.getLoc());
  if (failed(code))
    return failure();
  MLIRContext *context = module.getContext();
  auto target =
      ROCDL::ROCDLTargetAttr::get(context, /*optLevel=*/2, kTriple, chip.name,
                                  features, std::to_string(kCodeObjectVersion));
  return gpu::ObjectAttr::get(target, gpu::CompilationTarget::Binary,
                              StringAttr::get(context, *code));
}

std::unique_ptr<Target> fuse::createAMDTarget(const Chip &chip) {
  return std::make_unique<AMDTarget>(chip);
}
