//===- Execution.h - A plan and its tensors on a device ---------*- C++ -*-===//

#ifndef FUSE_TOOLS_FUSE_RUN_EXECUTION_H
#define FUSE_TOOLS_FUSE_RUN_EXECUTION_H

#include "fuse-run/DeviceTensor.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse::run {

/// Where and how functions run.
struct Settings {
  runtime::Device *device = nullptr;
  /// Whether `compileOptions` turns `matmuls` on.
  bool matmuls = true;
  /// As `fusePlanCompile` takes them.
  std::string compileOptions;
  /// Entries `TENSOR:FIELD=N`, where a tensor is `a0`, `r1` or `all`, and a
  /// field is a member of `Layout`.
  std::vector<std::string> layouts;
};

class Execution {
public:
  /// Makes a plan of the first function of `module`.
  Error compile(ModuleOp module, const Settings &settings);

  /// Puts the arguments on the device, beside results and workspace.
  Error prepare(ArrayRef<Array> values, const Settings &settings);

  FuseStatus enqueue(void *stream);

  /// Runs once, and fails if anything around a result has changed.
  Expected<std::vector<Array>> run();

  /// Fails if an argument has changed that no result was put in place of.
  Error checkArguments();

private:
  struct Operand {
    Array host;
    /// Absent for a scalar, which stays on the host.
    std::optional<DeviceTensor> placed;
    bool isOverwritten = false;
  };

  Error placeArguments(ArrayRef<Array> values, const Settings &settings);
  Error placeResults(const Settings &settings);
  Error placeWorkspace();

  std::unique_ptr<FusePlan, void (*)(FusePlan *)> plan{nullptr,
                                                       fusePlanDestroy};
  const FuseSignature *signature = nullptr;
  FunctionType type;
  runtime::Device *device = nullptr;
  FuseContext context = FUSE_CONTEXT_INIT;
  std::vector<Operand> arguments, results;
  std::vector<DLTensor> argumentTensors, resultTensors;
  std::shared_ptr<char> workspace;
};

} // namespace mlir::fuse::run

#endif // FUSE_TOOLS_FUSE_RUN_EXECUTION_H
