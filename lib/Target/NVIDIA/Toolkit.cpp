//===- Toolkit.cpp - NVIDIA's library and tools ---------------------------===//

#include "Target/NVIDIA/Toolkit.h"

#include "Target/VendorFiles.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <cstdlib>

using namespace mlir;
using namespace mlir::fuse;
namespace fs = llvm::sys::fs;
using llvm::sys::path::parent_path;

/// Directories that are laid out as a toolkit, best first.
static SmallVector<std::string> getToolkits() {
  SmallVector<std::string> toolkits;
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *value = std::getenv(variable); value && *value)
      toolkits.push_back(value);
  SmallString<256> real;
  if (auto ptxas = llvm::sys::findProgramByName("ptxas");
      ptxas && !fs::real_path(*ptxas, real))
    toolkits.push_back(parent_path(parent_path(real)).str());
  toolkits.append({"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  for (const std::string &root : getPackageRoots())
    toolkits.append({root + "/nvidia/cu13", root + "/nvidia/cuda_nvcc",
                     root + "/triton/backends/nvidia"});
  return toolkits;
}

FailureOr<std::string> mlir::fuse::findLibdevice(Location location,
                                                 StringRef symbol) {
  std::string where;
  if (const char *path = std::getenv("FUSE_LIBDEVICE")) {
    if (fs::is_regular_file(path))
      return std::string(path);
    where = std::string("at FUSE_LIBDEVICE='") + path + "'";
  } else if (auto found =
                 findFile(getToolkits(), {"nvvm/libdevice/libdevice.10.bc",
                                          "lib/libdevice.10.bc"})) {
    return *found;
  } else {
    where = "in a CUDA toolkit or a Python package";
  }
  return emitError(location, "the kernel needs '")
         << symbol << "' from NVIDIA's libdevice, which is not " << where
         << "; install a toolkit and set CUDA_HOME, or run 'pip install "
            "--target DIR nvidia-nvvm' and set FUSE_VENDOR_PATH=DIR";
}

static std::optional<std::string> findPtxas() {
  if (const char *path = std::getenv("FUSE_PTXAS"))
    return *path ? std::optional<std::string>(path) : std::nullopt;
  return findFile(getToolkits(), {"bin/ptxas"});
}

static std::string readFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : std::string();
}

/// Leaves what the tool printed in `said`.
static LogicalResult runTool(ArrayRef<StringRef> arguments,
                             const std::string &log, std::string &said) {
  std::string problem;
  (void)fs::remove(log);
  std::optional<StringRef> redirects[] = {"", log, log};
  int status = llvm::sys::ExecuteAndWait(
      arguments.front(), arguments, std::nullopt, redirects, 0, 0, &problem);
  said = StringRef(readFile(log) + problem).rtrim().str();
  return success(status == 0);
}

/// Left to itself, ptxas may spill a few registers to fit one more block on a
/// multiprocessor. Unless the kernel asks for that, it is then told not to.
static LogicalResult runPtxas(SmallVector<StringRef> arguments, StringRef ptx,
                              const std::string &log, std::string &said) {
  arguments.push_back("--warn-on-spills");
  if (failed(runTool(arguments, log, said)))
    return failure();
  if (!StringRef(said).contains("spilled") || ptx.contains(".minnctapersm"))
    return success();
  arguments.push_back("--minnctapersm=1");
  return runTool(arguments, log, said);
}

FailureOr<std::optional<std::string>>
mlir::fuse::assemble(Location location, const Assembly &assembly,
                     bool keepsPtx) {
  const std::optional<std::string> leftToDriver;
  std::optional<std::string> ptxas = findPtxas();
  if (!ptxas)
    return leftToDriver;
  if (!fs::can_execute(*ptxas))
    return emitError(location, "cannot run ptxas at '")
           << *ptxas << "'; set FUSE_PTXAS to its path, or to nothing";
  std::string fatbinary = (parent_path(*ptxas) + "/fatbinary").str();
  SmallString<128> directory;
  if ((keepsPtx && !fs::can_execute(fatbinary)) ||
      fs::createUniqueDirectory("mlir-fuse", directory))
    return leftToDriver;
  llvm::scope_exit cleanUp([&] { (void)fs::remove_directories(directory); });

  std::string stem = (directory + "/kernel").str();
  std::string ptx = stem + ".ptx", cubin = stem + ".cubin";
  std::string fatbin = stem + ".fatbin", log = stem + ".log";
  if (llvm::errorToBool(llvm::writeToOutput(ptx, [&](raw_ostream &stream) {
        stream << assembly.ptx;
        return llvm::Error::success();
      })))
    return leftToDriver;

  std::string chip = (Twine(assembly.chip) + assembly.suffix).str(), said;
  if (failed(
          runPtxas({*ptxas, "-arch=sm_" + chip, ptx, "-o", cubin, "--verbose"},
                   assembly.ptx, log, said))) {
    if (StringRef(said).contains("'gpu-name'") ||
        StringRef(said).contains("Unsupported .version"))
      return leftToDriver;
    return emitError(location, "'") << *ptxas << "' failed: " << said;
  }
  if (assembly.report)
    *assembly.report = said;
  std::string virtualChip =
      (Twine(assembly.virtualChip) + assembly.suffix).str();
  if (keepsPtx &&
      failed(runTool({fatbinary, "--64", "--create=" + fatbin,
                      "--image3=kind=elf,sm=" + chip + ",file=" + cubin,
                      "--image3=kind=ptx,sm=" + virtualChip + ",file=" + ptx},
                     log, said)))
    return emitError(location, "'") << fatbinary << "' failed: " << said;

  std::string code = readFile(keepsPtx ? fatbin : cubin);
  if (code.empty())
    return emitError(location, "'") << *ptxas << "' wrote no code";
  return std::optional(std::move(code));
}
