//===- ObjectLoader.cpp - Object files in this process --------------------===//

#include "CAPI/ObjectLoader.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;
using mlir::fuse::ObjectLoader;

namespace {

/// Unlike ORC's own generator, this also sees the libraries that ours depends
/// on when it has been opened with `RTLD_LOCAL`, as Python does.
struct ProcessSymbols : DefinitionGenerator {
  Error tryToGenerate(LookupState &, LookupKind, JITDylib &library,
                      JITDylibLookupFlags,
                      const SymbolLookupSet &names) override {
    static void *const libm = dlopen("libm.so.6", RTLD_LAZY);
    SymbolMap found;
    for (const auto &[name, flags] : names) {
      std::string text = (*name).str();
      void *address = dlsym(RTLD_DEFAULT, text.c_str());
      if (!address && libm)
        address = dlsym(libm, text.c_str());
      if (address)
        found[name] = {ExecutorAddr::fromPtr(address),
                       JITSymbolFlags::Exported};
    }
    if (found.empty())
      return Error::success();
    return library.define(absoluteSymbols(std::move(found)));
  }
};

} // namespace

ObjectLoader::ObjectLoader() = default;

ObjectLoader::~ObjectLoader() {
  if (session)
    consumeError(session->endSession());
}

Expected<const void *> ObjectLoader::load(StringRef object, StringRef symbol) {
  if (!session) {
    auto process = SelfExecutorProcessControl::Create(
        nullptr, std::make_unique<InPlaceTaskDispatcher>());
    if (!process)
      return process.takeError();
    session = std::make_unique<ExecutionSession>(std::move(*process));
    session->setErrorReporter(
        [this](Error error) { problem = toString(std::move(error)); });
    linker = std::make_unique<ObjectLinkingLayer>(*session);
  }
  problem.clear();
  JITDylib &library = session->createBareJITDylib(std::to_string(numObjects++));
  library.addGenerator(std::make_unique<ProcessSymbols>());
  if (Error error =
          linker->add(library, MemoryBuffer::getMemBufferCopy(object)))
    return error;
  auto address = session->lookup(
      makeJITDylibSearchOrder(&library, JITDylibLookupFlags::MatchAllSymbols),
      session->intern(symbol));
  if (address)
    return address->getAddress().toPtr<const void *>();
  std::string consequence = toString(address.takeError());
  return createStringError(problem.empty() ? consequence : problem);
}
