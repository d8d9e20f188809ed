//===- DeviceLibrary.cpp - ROCm's math library ----------------------------===//

#include "Target/AMD/DeviceLibrary.h"

#include "Target/VendorFiles.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace mlir::fuse;

static std::optional<std::string> findDeviceLibrary() {
  using llvm::sys::Process;
  // As for clang, this names the one directory to look in.
  if (std::optional<std::string> path = Process::GetEnv("HIP_DEVICE_LIB_PATH"))
    return findFile({*path}, {"ocml.bc"});

  SmallVector<std::string> roots;
  if (std::optional<std::string> path = Process::GetEnv("ROCM_PATH"))
    roots.push_back(*path);
  llvm::append_range(roots, getPackageRoots());
  if (std::optional<std::string> path = Process::GetEnv("CONDA_PREFIX"))
    roots.push_back(*path + "/lib");
  roots.append({"/opt/rocm", "/usr/lib/x86_64-linux-gnu",
                "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  return findFile(roots, {"amdgcn/bitcode/ocml.bc",
                          "_rocm_sdk_core/lib/llvm/amdgcn/bitcode/ocml.bc",
                          "triton/backends/amd/lib/ocml.bc"});
}

/// The library reads its options from constants that its user defines.
static void defineOptions(llvm::Module &module, StringRef chip) {
  llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(chip);
  for (llvm::GlobalVariable &option : module.globals()) {
    std::optional<unsigned> value =
        llvm::StringSwitch<std::optional<unsigned>>(option.getName())
            .Case("__oclc_ISA_version",
                  isa.Major * 1000 + isa.Minor * 100 + isa.Stepping)
            .Case("__oclc_correctly_rounded_sqrt32", 1)
            .Case("__oclc_daz_opt", 0)
            .Case("__oclc_finite_only_opt", 0)
            .Case("__oclc_unsafe_math_opt", 0)
            .Default(std::nullopt);
    if (!value || !option.isDeclaration())
      continue;
    option.setInitializer(
        llvm::ConstantInt::get(option.getValueType(), *value));
    option.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

LogicalResult fuse::linkDeviceLibrary(Backend &backend, StringRef chip,
                                      Location location) {
  SmallVector<std::string> needed = backend.getUndefinedSymbols();
  if (needed.empty())
    return success();
  std::optional<std::string> path = findDeviceLibrary();
  if (!path)
    return emitError(location)
           << "the kernel calls " << needed.front()
           << ", but ROCm's ocml.bc was not found; install rocm-device-libs, "
              "or set HIP_DEVICE_LIB_PATH to the directory that holds it";
  if (failed(backend.link(*path)))
    return failure();
  defineOptions(backend.getModule(), chip);

  needed = backend.getUndefinedSymbols();
  if (!needed.empty())
    return emitError(location) << "the kernel needs " << needed.front()
                               << ", which " << *path << " does not define";
  return success();
}
