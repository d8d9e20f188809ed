//===- CpuTarget.cpp - Kernels for the host's own cores -------------------===//

#include "Target/Chips.h"
#include "Target/Host/HostTarget.h"
#include "Target/Host/VectorMath.h"

using namespace mlir;
using namespace mlir::fuse;

static Capabilities getCpuCapabilities() {
  // The same on every processor, so that a row's sum has one order.
  Capabilities capabilities;
  capabilities.vectorBytes = 32;
  capabilities.allowsUnalignedAccess = true;
  capabilities.multiprocessors = 64;
  return capabilities;
}

namespace {

class CpuTarget : public HostTarget {
public:
  CpuTarget()
      : HostTarget("cpu", getCpuCapabilities(), Backend::Effort::Light) {}

  /// A block is one thread, which has nobody to talk to or wait for.
  Value shuffleXor(ImplicitLocOpBuilder &, Value value,
                   int32_t) const override {
    return value;
  }
  void barrier(ImplicitLocOpBuilder &) const override {}

private:
  LogicalResult prepare(gpu::GPUFuncOp kernel) const override {
    if (kernel.getNumWorkgroupAttributions() != 0)
      return kernel.emitOpError(
          "uses shared memory, which 'cpu' does not have");
    inlineVectorMath(kernel);
    return success();
  }
};

} // namespace

std::unique_ptr<Target> mlir::fuse::createCpuTarget() {
  return std::make_unique<CpuTarget>();
}
