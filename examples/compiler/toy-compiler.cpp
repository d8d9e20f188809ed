//===- toy-compiler.cpp - A compiler that links mlir-fuse -----------------===//
//
// Its imagined chip has a unit of its own for exponentials. So it claims the
// ops that compute one, lets mlir-fuse have the rest, and lists the kernels.
//
//   toy-compiler block.mlir
//
//===----------------------------------------------------------------------===//

#include "fuse/Transforms/Passes.h"
#include "fuse/Transforms/Registration.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace {

constexpr StringLiteral kClaimed = "toy.claimed";

struct ClaimExponentials : PassWrapper<ClaimExponentials, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ClaimExponentials)

  void runOnOperation() override {
    getOperation()->walk([&](math::ExpOp exp) {
      if (auto op = exp->getParentOfType<linalg::GenericOp>())
        op->setAttr(kClaimed, UnitAttr::get(&getContext()));
    });
  }
};

struct FuseTheRest : PassWrapper<FuseTheRest, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FuseTheRest)

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<fuse::FuseDialect>();
  }

  void runOnOperation() override {
    fuse::FusionOptions options;
    options.shouldFuse = [](const fuse::FusionCandidate &candidate) {
      return llvm::none_of(candidate.sources,
                           [](Operation *op) { return op->hasAttr(kClaimed); });
    };
    fuse::fuseOperators(getOperation(), options);
  }
};

struct ListKernels : PassWrapper<ListKernels, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ListKernels)

  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (isa<fuse::RowwiseOp, linalg::LinalgOp>(op))
        llvm::outs() << "// kernel: " << op->getName()
                     << (op->hasAttr(kClaimed) ? ", on our own unit\n" : "\n");
    });
  }
};

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: toy-compiler FILE\n";
    return 2;
  }
  DialectRegistry registry;
  registry.insert<func::FuncDialect, linalg::LinalgDialect>();
  fuse::registerFuseTransforms(registry);
  MLIRContext context(registry);
  context.loadAllAvailableDialects();

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!module)
    return 1;

  PassManager passes(&context);
  passes.addPass(std::make_unique<ClaimExponentials>());
  passes.addPass(std::make_unique<FuseTheRest>());
  passes.addPass(std::make_unique<ListKernels>());
  if (failed(passes.run(*module)))
    return 1;
  llvm::outs() << *module << "\n";
  return 0;
}
