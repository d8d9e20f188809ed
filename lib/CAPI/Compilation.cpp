//===- Compilation.cpp - One function, compiled piece by piece ------------===//

#include "CAPI/Compilation.h"

#include "CAPI/Input.h"
#include "Pipelines/Dependencies.h"
#include "Pipelines/EntryPoint.h"
#include "Pipelines/Native/HostCode.h"
#include "Pipelines/Native/Object.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::fuse;

Compilation::Compilation(const ProgramOptions &options)
    : options(options), context(MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    llvm::raw_string_ostream stream(errors);
    if (!errors.empty())
      stream << "\n";
    auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    if (place && place.getLine())
      stream << place.getFilename().getValue() << ":" << place.getLine() << ":"
             << place.getColumn() << ": ";
    stream << diagnostic;
  });

  // Any dialect may be parsed, but only those in use are loaded.
  DialectRegistry used;
  registerPipelineDependencies(used);
  DialectRegistry all;
  registerAllDialects(all);
  context.appendDialectRegistry(all);
  context.appendDialectRegistry(used);
  for (StringRef name : used.getDialectNames())
    context.getOrLoadDialect(name);
}

llvm::Error Compilation::takeErrors() {
  return llvm::createStringError(errors.empty() ? "compilation failed"
                                                : std::exchange(errors, ""));
}

LogicalResult Compilation::prepare(StringRef ir, StringRef function) {
  Location nowhere = UnknownLoc::get(&context);
  auto input = decodeInput(ir, "<ir>");
  if (!input)
    return emitError(nowhere, toString(input.takeError()));
  sources.AddNewSourceBuffer(std::move(*input), SMLoc());
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(sources, ParserConfig(&context));
  if (!module) {
    if (StringRef advice = suggestConversion(ir); !advice.empty())
      emitError(nowhere, advice);
    return failure();
  }
  FailureOr<func::FuncOp> entry = findEntryPoint(*module, function);
  if (failed(entry))
    return failure();
  FailureOr<PreparedFunction> result = prepareFunction(*entry);
  if (failed(result))
    return failure();
  prepared = std::move(*result);
  return success();
}

llvm::Expected<std::unique_ptr<Compilation>>
Compilation::create(StringRef ir, StringRef function,
                    const ProgramOptions &options) {
  std::unique_ptr<Compilation> compilation(new Compilation(options));
  if (failed(compilation->prepare(ir, function)))
    return compilation->takeErrors();
  return compilation;
}

Compilation::Image *Compilation::getImage(const std::string &name) {
  isTargetUnknown = false;
  if (auto known = images.find(name); known != images.end())
    return &known->second;
  Location nowhere = UnknownLoc::get(&context);
  FailureOr<std::unique_ptr<Target>> target = createTarget(name, nowhere);
  isTargetUnknown = failed(target);
  if (isTargetUnknown)
    return nullptr;
  OwningOpRef<ModuleOp> host = ModuleOp::create(nowhere);
  FailureOr<ImageSource> source =
      createImage(*host, kProgramSymbol, prepared, **target, options);
  if (failed(source))
    return nullptr;
  Image &image = images[name];
  image = {std::move(*target), std::move(host), std::move(*source)};
  return &image;
}

llvm::Expected<std::string>
Compilation::compileHost(const std::string &target) {
  Image *image = getImage(target);
  if (!image)
    return takeErrors();
  OwningOpRef<ModuleOp> host = image->host->clone();
  createProgram(*host, kProgramSymbol, prepared, image->source);
  if (failed(lowerHostCode(*host)))
    return takeErrors();
  FailureOr<std::string> object = createObject(*host);
  if (failed(object))
    return takeErrors();
  return std::move(*object);
}

llvm::Expected<std::string>
Compilation::compileKernel(const std::string &target, int64_t index) {
  Image *image = getImage(target);
  if (!image)
    return takeErrors();
  // Lowering is in place, and a failure may be followed by another try.
  OwningOpRef<ModuleOp> holder =
      image->source.kernels.at(index).holder->clone();
  auto module = cast<gpu::GPUModuleOp>(holder->getBody()->front());
  if (failed(image->target->lowerToLLVM(module)))
    return takeErrors();
  FailureOr<gpu::ObjectAttr> object = image->target->compile(module);
  if (failed(object))
    return takeErrors();
  return object->getObject().str();
}
