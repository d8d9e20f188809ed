//===- Compile.cpp - From NVVM to PTX and a cubin -------------------------===//

#include "Target/NVIDIA/Compile.h"

#include "Target/Backend.h"
#include "Target/NVIDIA/Toolkit.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::fuse;

namespace {

/// A dialect of PTX, which its chip and all later ones run.
struct VirtualChip {
  unsigned chip;
  /// The lowest version with all that we use, so that old drivers take it.
  unsigned ptxVersion;
};

} // namespace

static VirtualChip getVirtualChip(unsigned chip) {
  constexpr VirtualChip known[] = {{120, 87}, {100, 86}, {90, 81},
                                   {89, 81},  {86, 78},  {80, 78},
                                   {75, 70},  {70, 70},  {60, 70}};
  return *llvm::find_if(known, [&](VirtualChip v) { return v.chip <= chip; });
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

/// Otherwise LLVM copies a wait into both arms of an earlier branch, and the
/// lanes of a warp then wait one group after the other.
static void markAssemblyConvergent(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &op : llvm::instructions(function))
      if (auto *call = dyn_cast<llvm::CallInst>(&op);
          call && call->isInlineAsm())
        call->setConvergent();
}

static FailureOr<std::string> emitPtx(gpu::GPUModuleOp module, StringRef chip,
                                      StringRef features) {
  initializeLLVM();
  FailureOr<std::unique_ptr<Backend>> created = Backend::create(
      module, "nvptx64-nvidia-cuda", chip, features, Backend::Effort::Full);
  if (failed(created))
    return failure();
  Backend &backend = **created;
  markAssemblyConvergent(backend.getModule());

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

FailureOr<gpu::ObjectAttr> mlir::fuse::compileForNVIDIA(gpu::GPUModuleOp module,
                                                        unsigned chip,
                                                        bool keepsPtx) {
  VirtualChip dialect = getVirtualChip(chip);
  std::string name = "sm_" + std::to_string(dialect.chip);
  std::string features = "+ptx" + std::to_string(dialect.ptxVersion);
  FailureOr<std::string> ptx = emitPtx(module, name, features);
  if (failed(ptx))
    return failure();
  FailureOr<std::optional<std::string>> binary =
      assemble(module.getLoc(), {*ptx, dialect.chip, chip}, keepsPtx);
  if (failed(binary))
    return failure();

  Builder b(module);
  Attribute target =
      parseAttribute("#nvvm.target<chip = \"sm_" + std::to_string(chip) +
                         "\", features = \"" + features + "\">",
                     b.getContext());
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
