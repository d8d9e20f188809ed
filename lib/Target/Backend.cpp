//===- Backend.cpp - From the LLVM dialect to machine code ----------------===//

#include "Target/Backend.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace mlir;
using namespace mlir::fuse;

/// Without a handler, LLVM prints an error and ends the process.
static void recordError(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
  stream << '\n';
}

static llvm::CodeGenOptLevel getLevel(Backend::Effort effort) {
  if (effort == Backend::Effort::None)
    return llvm::CodeGenOptLevel::None;
  return effort == Backend::Effort::Light ? llvm::CodeGenOptLevel::Less
                                          : llvm::CodeGenOptLevel::Default;
}

Backend::Backend(Location location, Effort effort)
    : location(location), effort(effort),
      context(std::make_unique<llvm::LLVMContext>()) {
  context->setDiagnosticHandlerCallBack(recordError, &errors);
}

Backend::~Backend() = default;

FailureOr<std::unique_ptr<Backend>>
Backend::create(gpu::GPUModuleOp source, StringRef tripleName, StringRef chip,
                StringRef features, Effort effort) {
  llvm::Triple triple(tripleName);
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return emitError(source.getLoc(), "this LLVM cannot compile for ")
           << tripleName << ": " << error;

  std::unique_ptr<Backend> backend(new Backend(source.getLoc(), effort));
  backend->machine.reset(target->createTargetMachine(
      triple, chip, features, llvm::TargetOptions(), llvm::Reloc::PIC_,
      std::nullopt, getLevel(effort)));
  backend->module =
      translateModuleToLLVMIR(source, *backend->context, source.getName());
  if (!backend->module)
    return failure();
  backend->module->setTargetTriple(triple);
  backend->module->setDataLayout(backend->machine->createDataLayout());
  return backend;
}

SmallVector<std::string> Backend::getUndefinedSymbols() const {
  SmallVector<std::string> names;
  for (const llvm::GlobalValue &value : module->global_values())
    if (value.isDeclaration() && !value.use_empty() &&
        !value.getName().starts_with("llvm."))
      names.push_back(value.getName().str());
  return names;
}

LogicalResult Backend::link(StringRef path) {
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(path, problem, *context);
  if (!library)
    return emitError(location, "cannot read the device library '")
           << path << "': " << problem.getMessage();
  library->setTargetTriple(module->getTargetTriple());
  library->setDataLayout(module->getDataLayout());

  auto internalize = [](llvm::Module &linked, const llvm::StringSet<> &added) {
    llvm::internalizeModule(linked, [&](const llvm::GlobalValue &value) {
      return !added.contains(value.getName());
    });
  };
  if (llvm::Linker::linkModules(*module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded, internalize))
    return emitError(location, "cannot link the device library '")
           << path << "': " << errors;
  return success();
}

void Backend::optimize() {
  if (effort == Effort::None)
    return;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = false;
  tuning.LoopInterleaving = false;
  tuning.SLPVectorization = false;
  llvm::PassBuilder builder(machine.get(), tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  llvm::ModulePassManager passes;
  if (effort == Effort::Full)
    passes = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2);
  else
    llvm::cantFail(builder.parsePassPipeline(
        passes, "function(sroa,early-cse,instcombine<no-verify-fixpoint>,"
                "simplifycfg,loop-mssa(loop-rotate,licm))"));
  passes.run(*module, modules);
}

FailureOr<std::string> Backend::emit(bool assembly) {
  SmallString<0> code;
  {
    llvm::raw_svector_ostream stream(code);
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                     assembly
                                         ? llvm::CodeGenFileType::AssemblyFile
                                         : llvm::CodeGenFileType::ObjectFile))
      errors += "it cannot write this kind of file";
    else
      passes.run(*module);
  }
  if (!errors.empty())
    return emitError(location, "LLVM cannot compile the kernel for ")
           << machine->getTargetCPU() << ": " << StringRef(errors).rtrim();
  return std::string(code);
}

std::string Backend::emitBitcode() {
  for (llvm::Function &function : *module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine->getTargetCPU());
    function.addFnAttr("target-features", machine->getTargetFeatureString());
    if (effort == Effort::None) {
      function.addFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::OptimizeNone);
    }
  }
  std::string code;
  llvm::raw_string_ostream stream(code);
  llvm::WriteBitcodeToFile(*module, stream);
  return code;
}
