//===- Stream.cpp - Device work in upstream's terms -----------------------===//

#include "Pipelines/Portable/Stream.h"

#include "Pipelines/Buffers/Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace mlir::fuse;

void fuse::moveToDevice(Operation *origin) {
  Value buffer = origin->getResult(0);
  Block *block = origin->getBlock();
  Operation *last = nullptr;
  bool isNeeded = false;
  bool escapes = false;
  for (OpOperand *use : getAccesses(buffer)) {
    Operation *user = use->getOwner();
    isNeeded |= isa<RowwiseOp, func::CallOp, func::ReturnOp>(user);
    user = block->findAncestorOpInBlock(*user);
    if (!user || user->hasTrait<OpTrait::IsTerminator>() ||
        llvm::any_of(user->getResultTypes(), llvm::IsaPred<TensorType>))
      escapes = true;
    else if (!last || last->isBeforeInBlock(user))
      last = user;
  }
  if (!isNeeded)
    return;

  ImplicitLocOpBuilder b(origin->getLoc(), origin->getNextNode());
  Value device = gpu::AllocOp::create(b, buffer.getType(), Type(), ValueRange(),
                                      origin->getOperands(), ValueRange())
                     .getMemref();
  buffer.replaceAllUsesWith(device);
  if (isa<memref::GetGlobalOp>(origin))
    gpu::MemcpyOp::create(b, Type(), ValueRange(), device, buffer);
  else
    origin->erase();
  if (!escapes) {
    b.setInsertionPointAfter(last);
    gpu::DeallocOp::create(b, Type(), ValueRange(), device);
  }
}

static bool isSynchronousWork(Operation *op) {
  return isa<gpu::LaunchFuncOp, gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp>(
             op) &&
         !cast<gpu::AsyncOpInterface>(op).getAsyncToken();
}

/// Replaces `op` by its asynchronous form, and gives that one's token.
static Value makeAsync(Operation *op, Value token) {
  cast<gpu::AsyncOpInterface>(op).addAsyncDependency(token);
  SmallVector<Type> types(op->getResultTypes());
  types.push_back(token.getType());
  Operation *async = OpBuilder(op).insert(Operation::create(
      op->getLoc(), op->getName(), types, op->getOperands(),
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
      op->getSuccessors(), /*numRegions=*/0));
  op->replaceAllUsesWith(async->getResults().drop_back());
  op->erase();
  return async->getResults().back();
}

void fuse::putOnStream(FunctionOpInterface function) {
  auto arguments = function.getArguments();
  const auto *stream = llvm::find_if(arguments, [](Value argument) {
    return isa<gpu::AsyncTokenType>(argument.getType());
  });
  if (stream != arguments.end()) {
    // The stock NVVM pipeline cannot lower a branch that yields a token, so
    // the order comes from the stream alone.
    function.walk([&](Operation *op) {
      if (isSynchronousWork(op))
        makeAsync(op, *stream);
    });
    return;
  }
  function.walk([](Operation *op) {
    if (!isSynchronousWork(op) || isa<gpu::LaunchFuncOp>(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Type type = b.getType<gpu::AsyncTokenType>();
    Value start = gpu::WaitOp::create(b, type, ValueRange()).getAsyncToken();
    b.setInsertionPointAfter(op);
    gpu::WaitOp::create(b, Type(), makeAsync(op, start));
  });
}
