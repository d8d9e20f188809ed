//===- Signless.cpp - Integers without a sign in their type ---------------===//
//
// Frontends keep unsigned types at a function's boundary, and cast them away:
//
//   %i = unrealized_conversion_cast %x : tensor<8xui8> to tensor<8xi8>
//
// Such a cast cannot be bufferized. With the sign gone it is an identity.
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Signless.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

void fuse::dropSignedness(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) {
    return IntegerType::get(type.getContext(), type.getWidth());
  });
  replacer.addReplacement([&](DenseIntElementsAttr elements) {
    return std::pair(Attribute(elements.bitcast(
                         replacer.replace(elements.getElementType()))),
                     WalkResult::skip());
  });
  module.walk([&](Operation *op) {
    bool hasTypedAttributes = isa<FunctionOpInterface, arith::ConstantOp>(op);
    replacer.replaceElementsIn(op, hasTypedAttributes, /*replaceLocs=*/false,
                               /*replaceTypes=*/true);
  });
  module.walk([](UnrealizedConversionCastOp op) {
    if (op.getInputs().getTypes() != op.getResultTypes())
      return;
    op->replaceAllUsesWith(op.getInputs());
    op.erase();
  });
}
