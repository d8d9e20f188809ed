//===- Compile.cpp - From NVVM to PTX and a cubin -------------------------===//

#include "Target/NVIDIA/Compile.h"

#include "Target/Backend.h"
#include "Target/NVIDIA/Toolkit.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::fuse;

constexpr StringLiteral kTriple = "nvptx64-nvidia-cuda";

namespace {

/// A dialect of PTX. Without a suffix, its chip and all later ones run it.
struct VirtualChip {
  unsigned chip;
  /// The lowest version that most kernels can do with, so that old drivers
  /// take them.
  unsigned ptxVersion;
  /// "a" for the dialect with all of a chip's instructions, which no other
  /// runs.
  StringRef suffix = "";

  std::string getName() const { return ("sm_" + Twine(chip) + suffix).str(); }
  std::string getFeatures() const {
    return "+ptx" + std::to_string(ptxVersion);
  }
};

} // namespace

static VirtualChip getVirtualChip(unsigned chip) {
  constexpr VirtualChip known[] = {{120, 87}, {100, 86}, {90, 80},
                                   {89, 78},  {86, 78},  {80, 78},
                                   {75, 70},  {70, 70},  {60, 70}};
  return *llvm::find_if(known, [&](VirtualChip v) { return v.chip <= chip; });
}

static std::optional<VirtualChip> getDialectWithFp4(unsigned chip) {
  static constexpr VirtualChip known[] = {{100, 86, "a"},
                                          {103, 88, "a"},
                                          {110, 90, "a"},
                                          {120, 87, "a"},
                                          {121, 88, "a"}};
  const VirtualChip *found =
      llvm::find_if(known, [&](VirtualChip v) { return v.chip == chip; });
  return found == std::end(known) ? std::nullopt : std::optional(*found);
}

bool mlir::fuse::convertsFp4(unsigned chip) {
  return getDialectWithFp4(chip).has_value();
}

static bool needsFp4(gpu::GPUModuleOp module) {
  WalkResult result = module.walk([](Operation *op) {
    return WalkResult(failure(
        isa<NVVM::ConvertF32x2ToF4x2Op, NVVM::ConvertF4x2ToF16x2Op>(op)));
  });
  return result.wasInterrupted();
}

/// Whether the kernel stores to another block or rounds to fp8. A driver for
/// CUDA 12.0 reads only PTX 8.0, which has neither in LLVM.
static bool needsPtx81(gpu::GPUModuleOp module) {
  WalkResult result = module.walk([](Operation *op) {
    auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
    bool isNew = (assembly && assembly.getAsmString().contains("st.async")) ||
                 isa<NVVM::ConvertF32x2ToF8x2Op>(op);
    return isNew ? WalkResult::interrupt() : WalkResult::advance();
  });
  return result.wasInterrupted();
}

static void initializeLLVM() {
  [[maybe_unused]] static const bool once = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return true;
  }();
}

/// Makes libdevice what it is under nvcc's defaults, and so in PyTorch: IEEE
/// division and square root, subnormals kept, and multiplies and adds fused.
static void configureLibdevice(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (!function.hasLocalLinkage())
      continue;
    for (llvm::Instruction &op :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (isa<llvm::BinaryOperator>(op) && isa<llvm::FPMathOperator>(op))
        op.setHasAllowContract(true);
      auto *call = dyn_cast<llvm::CallInst>(&op);
      StringRef question;
      if (call && call->getCalledOperand()->getName().contains("reflect") &&
          llvm::getConstantStringInfo(call->getArgOperand(0), question) &&
          question.starts_with("__CUDA_PREC_")) {
        call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
        call->eraseFromParent();
      }
    }
  }
}

static FailureOr<std::string> emitPtx(gpu::GPUModuleOp module,
                                      VirtualChip dialect) {
  initializeLLVM();
  FailureOr<std::unique_ptr<Backend>> created =
      Backend::create(module, kTriple, dialect.getName(), dialect.getFeatures(),
                      Backend::Effort::Full);
  if (failed(created))
    return failure();
  Backend &backend = **created;

  std::string library;
  if (auto needed = backend.getUndefinedSymbols(); !needed.empty()) {
    FailureOr<std::string> found = findLibdevice(module.getLoc(), needed[0]);
    if (failed(found) || failed(backend.link(*found)))
      return failure();
    library = *found;
    configureLibdevice(backend.getModule());
  }
  backend.optimize();
  if (auto missing = backend.getUndefinedSymbols(); !missing.empty())
    return emitError(module.getLoc(), "unresolved device symbol '")
           << missing[0] << "': it is not in '" << library
           << "'; install the libdevice of CUDA 11 or later";
  return backend.emitAssembly();
}

static VirtualChip chooseDialect(gpu::GPUModuleOp module, unsigned chip) {
  if (auto own = getDialectWithFp4(chip); own && needsFp4(module))
    return *own;
  VirtualChip dialect = getVirtualChip(chip);
  if (needsPtx81(module))
    dialect.ptxVersion = std::max(dialect.ptxVersion, 81U);
  return dialect;
}

FailureOr<Listing> mlir::fuse::listForNVIDIA(gpu::GPUModuleOp module,
                                             unsigned chip) {
  VirtualChip dialect = chooseDialect(module, chip);
  FailureOr<std::string> ptx = emitPtx(module, dialect);
  std::string report;
  if (failed(ptx) ||
      failed(assemble(module.getLoc(),
                      {*ptx, dialect.chip, chip, dialect.suffix, &report},
                      /*keepsPtx=*/false)))
    return failure();
  SmallVector<StringRef> found;
  if (!llvm::Regex("([0-9]+) bytes spill stores.*Used ([0-9]+) registers")
           .match(report, &found))
    return Listing{"ptx", "//", "registers unknown without ptxas", *ptx};
  return Listing{
      "ptx", "//",
      (found[2] + " registers, " + found[1] + " bytes spilled").str(), *ptx};
}

FailureOr<gpu::ObjectAttr> mlir::fuse::compileForNVIDIA(gpu::GPUModuleOp module,
                                                        unsigned chip,
                                                        bool keepsPtx) {
  VirtualChip dialect = chooseDialect(module, chip);
  FailureOr<std::string> ptx = emitPtx(module, dialect);
  if (failed(ptx))
    return failure();
  FailureOr<std::optional<std::string>> binary = assemble(
      module.getLoc(), {*ptx, dialect.chip, chip, dialect.suffix}, keepsPtx);
  if (failed(binary))
    return failure();

  Builder b(module);
  Attribute target = NVVM::NVVMTargetAttr::get(
      b.getContext(), /*optLevel=*/2, kTriple, "sm_" + std::to_string(chip),
      dialect.getFeatures());
  if (!*binary) {
    ptx->push_back('\0');
    return gpu::ObjectAttr::get(target, gpu::CompilationTarget::Assembly,
                                b.getStringAttr(*ptx));
  }
  return gpu::ObjectAttr::get(target,
                              keepsPtx ? gpu::CompilationTarget::Fatbin
                                       : gpu::CompilationTarget::Binary,
                              b.getStringAttr(**binary));
}
