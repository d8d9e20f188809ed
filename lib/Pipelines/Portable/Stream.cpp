//===- Stream.cpp - Device work in upstream's terms -----------------------===//

#include "Pipelines/Portable/Stream.h"

#include "Pipelines/Buffers/Views.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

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

static bool holdsSynchronousWork(Operation *op) {
  return op
      ->walk([](Operation *nested) {
        return isSynchronousWork(nested) ? WalkResult::interrupt()
                                         : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Replaces `op` by one that has a token as a last, further result.
static Operation *addTokenResult(Operation *op) {
  SmallVector<Type> types(op->getResultTypes());
  types.push_back(gpu::AsyncTokenType::get(op->getContext()));
  Operation *extended = OpBuilder(op).insert(Operation::create(
      op->getLoc(), op->getName(), types, op->getOperands(),
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
      op->getSuccessors(), op->getNumRegions()));
  for (auto [to, from] : llvm::zip(extended->getRegions(), op->getRegions()))
    to.takeBody(from);
  op->replaceAllUsesWith(extended->getResults().drop_back());
  op->erase();
  return extended;
}

static Value makeAsync(Operation *op, Value token) {
  cast<gpu::AsyncOpInterface>(op).addAsyncDependency(token);
  return addTokenResult(op)->getResults().back();
}

/// Gives the token of the last work in `block`.
static Value chain(Block &block, Value token) {
  auto yield = [](Block &body, Value first) {
    Value last = chain(body, first);
    body.back().insertOperands(body.back().getNumOperands(), last);
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isSynchronousWork(&op)) {
      token = makeAsync(&op, token);
    } else if (!holdsSynchronousWork(&op)) {
      continue;
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      OpBuilder b(branch);
      scf::IfOp::ensureTerminator(branch.getElseRegion(), b, op.getLoc());
      yield(*branch.thenBlock(), token);
      yield(*branch.elseBlock(), token);
      token = addTokenResult(branch)->getResults().back();
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      loop.getInitArgsMutable().append(token);
      yield(*loop.getBody(),
            loop.getBody()->addArgument(token.getType(), op.getLoc()));
      token = addTokenResult(loop)->getResults().back();
    } else {
      // No token can leave this op. Work on one stream is in order anyway.
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          chain(nested, token);
    }
  }
  return token;
}

void fuse::putOnStream(FunctionOpInterface function) {
  auto arguments = function.getArguments();
  const auto *stream = llvm::find_if(arguments, [](Value argument) {
    return isa<gpu::AsyncTokenType>(argument.getType());
  });
  if (stream != arguments.end()) {
    for (Block &block : function.getFunctionBody()) {
      Value last = chain(block, *stream);
      block.back().replaceUsesOfWith(*stream, last);
    }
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
