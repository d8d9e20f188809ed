//===- Arithmetic.cpp - Arithmetic by NVIDIA's own instructions -----------===//

#include "Target/NVIDIA/Arithmetic.h"

#include "Target/Elementwise.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::fuse;

/// ptxas divides by the steps below, and branches after each quotient to test
/// its range, so that a thread's quotients cannot overlap. Here all are tested
/// at once.
///
/// A dividend of 2^-100 or more makes the remainder exact. A divisor, or a
/// quotient, that is out of range gives a quotient that is tiny or NaN.
static Value divideTogether(ImplicitLocOpBuilder &b, arith::DivFOp op,
                            VectorType type) {
  Value isSafe = arith::ConstantIntOp::create(b, 1, 1);
  Elementwise e(b, isSafe);
  Value one = e.f32(1), least = e.f32(0x1p-100F);
  SmallVector<Value> quotients;
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    Value x = vector::ExtractOp::create(b, op.getLhs(), i);
    Value y = vector::ExtractOp::create(b, op.getRhs(), i);
    Value negated = e.make<arith::NegFOp>(y);
    Value rough = NVVM::RcpApproxFtzF32Op::create(b, y.getType(), y);
    Value inverse = e.make<math::FmaOp>(
        rough, e.make<math::FmaOp>(negated, rough, one), rough);
    Value estimate = e.make<arith::MulFOp>(x, inverse);
    Value remainder = e.make<math::FmaOp>(negated, estimate, x);
    quotients.push_back(e.make<math::FmaOp>(inverse, remainder, estimate));
    for (Value tested : {x, quotients.back()})
      isSafe = e.make<arith::AndIOp>(
          isSafe, e.compare(arith::CmpFPredicate::OGE,
                            e.make<math::AbsFOp>(tested), least));
  }

  auto branch = scf::IfOp::create(b, type, isSafe, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, e.make<vector::FromElementsOp>(type, quotients));
  b.setInsertionPointToStart(branch.elseBlock());
  // Keeps LLVM from dividing before it knows that it has to.
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.sideeffect"),
                                ValueRange());
  scf::YieldOp::create(b, b.clone(*op)->getResults());
  return branch.getResult(0);
}

void mlir::fuse::batchDivisions(Operation *root) {
  replaceEach<arith::DivFOp>(root, [](const Elementwise &e, arith::DivFOp op) {
    auto type = dyn_cast<VectorType>(op.getType());
    bool gains =
        type && type.getElementType().isF32() && type.getNumElements() > 1;
    return gains ? divideTogether(e.b, op, type) : Value();
  });
}
