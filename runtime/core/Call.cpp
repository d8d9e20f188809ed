//===- Call.cpp - The runtime's services to generated code ----------------===//

#include "core/Call.h"
#include "core/Message.h"

using namespace mlir::fuse::runtime;

static FuseStatus refuseInQuery() {
  return refuse("sizes that depend on the contents of a tensor cannot be known "
                "before the function runs");
}

static FuseStatus tryLaunch(Call &call, int64_t index, int64_t blocks,
                            void **parameters) {
  if (!call.isRunning)
    return refuseInQuery();
  const LoadedKernel *kernel = nullptr;
  FUSE_TRY(call.instance->getKernel(index, call.stream, kernel));
  return call.instance->device.launch(
      {kernel, blocks, parameters, call.stream, call.regions});
}

static void serveLaunch(FuseCall *base, int64_t index, int64_t blocks,
                        void **parameters) {
  auto &call = static_cast<Call &>(*base);
  if (call.status == FUSE_OK && blocks > 0)
    call.status = tryLaunch(call, index, blocks, parameters);
}

static int64_t serveResidentBlocks(FuseCall *base, int64_t index,
                                   int64_t limit) {
  auto &call = static_cast<Call &>(*base);
  // After a failure, generated code still divides by the answer.
  int64_t blocks = limit;
  if (call.status == FUSE_OK && call.instance)
    call.status =
        call.instance->getResidentBlocks(index, call.stream, limit, blocks);
  return blocks;
}

static int64_t serveReadBack(FuseCall *base, void *host, const void *device,
                             int64_t bytes) {
  auto &call = static_cast<Call &>(*base);
  if (call.status == FUSE_OK)
    call.status =
        call.isRunning
            ? call.instance->device.copy(host, device, bytes,
                                         Device::Copy::ToHost, call.stream)
            : refuseInQuery();
  return call.status;
}

static void serveFail(FuseCall *base, int64_t status, const char *message) {
  auto &call = static_cast<Call &>(*base);
  if (call.status == FUSE_OK)
    call.status = fail(static_cast<FuseStatus>(status), message);
}

Call::Call()
    : FuseCall{serveLaunch, serveResidentBlocks, serveReadBack, serveFail} {}
