//===- SplitAsserts.cpp - Asserts out of bodies ---------------------------===//
//
// torch-mlir checks each divisor of a reciprocal, also inside the gradient of
// SiLU, and a kernel cannot stop the program. So the kernel is asked whether a
// row fails, and a small op that stays behind asserts on the answer:
//
//   %y = generic(%x) { assert ok(x); f(x) }
//     ->
//   %failed = generic(%x) { maximum along the row of (ok(x) ? 0 : 1) }
//   generic(%failed) { assert failed == 0 }
//   %y = generic(%x) { f(x) }
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/Node.h"
#include "Transforms/Grouping/Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

static bool hasFusibleNeighbour(Operation *op) {
  return llvm::any_of(op->getUsers(), isRowwiseArithmetic) ||
         llvm::any_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp() &&
                  isRowwiseArithmetic(operand.getDefiningOp());
         });
}

static bool isWorthSplitting(linalg::GenericOp op) {
  if (op.getBody()->getOps<cf::AssertOp>().empty() || op.getNumResults() != 1 ||
      op->use_empty() || op.getNumReductionLoops() != 0 ||
      !isRowwiseArithmetic(op) ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return maps.pop_back_val().isIdentity() &&
         llvm::any_of(maps, [](AffineMap map) { return map.isIdentity(); }) &&
         hasFusibleNeighbour(op);
}

/// Creates a tensor that is 1 where `check` fails for a row of `op`, else 0.
static Value createFailures(OpBuilder &builder, linalg::GenericOp op,
                            cf::AssertOp check) {
  Location loc = op.getLoc();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, loc, op.getDpsInits().front());
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  if (sizes.size() > 1) {
    sizes.pop_back();
    maps.back() = maps.back().dropResult(int64_t(sizes.size()));
    iterators.back() = utils::IteratorType::reduction;
  }

  Value zero =
      arith::ConstantOp::create(builder, loc, builder.getF32FloatAttr(0));
  Value one =
      arith::ConstantOp::create(builder, loc, builder.getF32FloatAttr(1));
  Value init = tensor::EmptyOp::create(builder, loc, sizes, zero.getType());
  init = linalg::FillOp::create(builder, loc, zero, init).getResult(0);
  auto body = [&](OpBuilder &nested, Location, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(op.getRegionInputArgs(), arguments.drop_back());
    for (Operation &step :
         llvm::make_range(op.getBody()->begin(), check->getIterator()))
      if (!isa<cf::AssertOp>(step))
        nested.clone(step, mapping);
    Value failed = arith::SelectOp::create(
        nested, loc, mapping.lookupOrDefault(check.getArg()), zero, one);
    failed = arith::MaximumFOp::create(nested, loc, failed, arguments.back());
    linalg::YieldOp::create(nested, loc, failed);
  };
  return linalg::GenericOp::create(builder, loc, init.getType(), op.getInputs(),
                                   init, maps, iterators, body)
      .getResult(0);
}

static void createCheck(OpBuilder &builder, Value failures,
                        cf::AssertOp check) {
  Location loc = check.getLoc();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, loc, failures);
  Value init =
      tensor::EmptyOp::create(builder, loc, sizes, builder.getI1Type());
  SmallVector<AffineMap> maps(2, builder.getMultiDimIdentityMap(sizes.size()));
  SmallVector<utils::IteratorType> iterators(sizes.size(),
                                             utils::IteratorType::parallel);
  auto body = [&](OpBuilder &nested, Location, ValueRange arguments) {
    Value zero =
        arith::ConstantOp::create(nested, loc, nested.getF32FloatAttr(0));
    Value holds = arith::CmpFOp::create(nested, loc, arith::CmpFPredicate::OEQ,
                                        arguments.front(), zero);
    cf::AssertOp::create(nested, loc, holds, check.getMsg());
    linalg::YieldOp::create(nested, loc, holds);
  };
  linalg::GenericOp::create(builder, loc, init.getType(), failures, init, maps,
                            iterators, body);
}

void grouping::splitAsserts(Block &block) {
  auto candidates = llvm::to_vector(block.getOps<linalg::GenericOp>());
  llvm::erase_if(candidates, std::not_fn(isWorthSplitting));
  if (candidates.empty())
    return;
  Sizes sizes(block);
  llvm::erase_if(candidates, [&](linalg::GenericOp op) {
    return lift(op, sizes, /*skipAsserts=*/true).nodes.empty();
  });

  for (linalg::GenericOp op : candidates) {
    OpBuilder builder(op);
    for (cf::AssertOp check :
         llvm::make_early_inc_range(op.getBody()->getOps<cf::AssertOp>())) {
      createCheck(builder, createFailures(builder, op, check), check);
      check.erase();
    }
  }
}
