//===- Linker.cpp - Linking an AMD code object ----------------------------===//
//
// lld runs in this process, so that no ROCm and no linker need be installed.
//
//===----------------------------------------------------------------------===//

#include "Target/AMD/Linker.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;

#ifdef FUSE_WITHOUT_LLD

FailureOr<std::string> fuse::linkCodeObject(StringRef, Location location) {
  return emitError(location)
         << "cannot link code for an AMD GPU: mlir-fuse was built without "
            "lld's libraries (liblld-22-dev)";
}

#else

#include "lld/Common/Driver.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/SaveAndRestore.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

// lld calls `cl::ResetAllOptionOccurrences`, which would take its command line
// from the tool that we are a guest in. The build sends that call here with the
// linker's `--wrap`.
static thread_local bool isLinking = false;
void resetOptions() asm("__real__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void resetOptionsUnlessLinking() asm(
    "__wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void resetOptionsUnlessLinking() {
  if (!isLinking)
    resetOptions();
}

static bool linkElf(ArrayRef<const char *> arguments, raw_ostream &out,
                    raw_ostream &errors, bool exitEarly, bool disableOutput) {
  llvm::SaveAndRestore linking(isLinking, true);
  // `--threads` sets this for the whole process.
  llvm::SaveAndRestore threads(llvm::parallel::strategy);
  return lld::elf::link(arguments, out, errors, exitEarly, disableOutput);
}

static LogicalResult runLinker(const char *input, const char *output,
                               Location location) {
  // lld's state is global.
  static std::mutex mutex;
  static bool canRun = true;
  std::lock_guard lock(mutex);
  if (!canRun)
    return emitError(location) << "lld cannot run again after it has crashed";

  std::string log;
  llvm::raw_string_ostream stream(log);
  lld::Result result = lld::lldMain({"ld.lld", "-shared", "--no-undefined",
                                     "--threads=1", input, "-o", output},
                                    stream, stream, {{lld::Gnu, linkElf}});
  canRun = result.canRunAgain;
  if (result.retCode != 0)
    return emitError(location)
           << "cannot link the code object: " << StringRef(log).trim();
  return success();
}

FailureOr<std::string> fuse::linkCodeObject(StringRef object,
                                            Location location) {
  auto report = [&](std::error_code error) {
    return emitError(location)
           << "cannot link the code object in the directory for temporary "
              "files (TMPDIR): "
           << error.message();
  };
  SmallString<128> input;
  SmallString<128> output;
  int descriptor = 0;
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("fuse", "o", descriptor, input))
    return report(error);
  llvm::FileRemover inputRemover(input);
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << object;
  stream.close();
  if (std::error_code error = stream.error()) {
    stream.clear_error();
    return report(error);
  }
  if (std::error_code error =
          llvm::sys::fs::createTemporaryFile("fuse", "hsaco", output))
    return report(error);
  llvm::FileRemover outputRemover(output);

  if (failed(runLinker(input.c_str(), output.c_str(), location)))
    return failure();
  auto linked = llvm::MemoryBuffer::getFile(output);
  if (!linked)
    return report(linked.getError());
  return (*linked)->getBuffer().str();
}

#endif // FUSE_WITHOUT_LLD
