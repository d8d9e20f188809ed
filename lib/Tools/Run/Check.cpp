//===- Check.cpp - Judging results by the reference -----------------------===//

#include "Tools/Run/Check.h"

#include "Tools/Run/Reference/Reference.h"
#include "fuse/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::createStringError;

namespace mlir::fuse::run {

template <typename... Ops>
static bool holds(Operation *root) {
  return root
      ->walk([](Operation *op) {
        return isa<Ops...>(op) ? WalkResult::interrupt()
                               : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Spells out the ops that stand for several, which the reference does not
/// know.
static Error decompose(Operation *module) {
  if (holds<RowwiseOp>(module)) {
    PassManager passes(module->getName());
    passes.addPass(createFuseDecomposePass());
    if (failed(passes.run(module)))
      return createStringError("the fused ops cannot be decomposed");
  }
  IRRewriter rewriter(module->getContext());
  module->walk([&](linalg::SoftmaxOp op) {
    if (!op.hasPureTensorSemantics())
      return;
    rewriter.setInsertionPoint(op);
    FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
    if (succeeded(results))
      rewriter.replaceOp(op, *results);
  });
  return Error::success();
}

/// Only the fusion knows where its idioms are. It is asked no more than whether
/// anything still overflows once they are spelled out in f32.
static Expected<Escapes> findEscapes(func::FuncOp fused,
                                     ArrayRef<Array> arguments,
                                     ArrayRef<Expectation> expectations) {
  if (!holds<RmsNormOp, SiluOp, GeluOp>(fused))
    return Escapes::None;
  if (llvm::none_of(expectations,
                    [](const Expectation &e) { return e.unbounded; }))
    return Escapes::Some;
  OwningOpRef<ModuleOp> copy = fused->getParentOfType<ModuleOp>().clone();
  if (Error error = decompose(*copy))
    return error;
  Expected<bool> remains =
      overflows(cast<func::FuncOp>(copy->getBody()->front()), arguments);
  if (!remains)
    return remains.takeError();
  return *remains ? Escapes::Some : Escapes::All;
}

Error checkResults(Source &source, ArrayRef<Array> arguments,
                   ArrayRef<Array> results, raw_ostream &os) {
  std::vector<Expectation> expectations;
  Escapes escapes = Escapes::None;
  Error error = decompose(source.getOriginal()->getParentOp());
  if (!error)
    error = computeReference(source.getOriginal(), arguments)
                .moveInto(expectations);
  if (!error)
    error = findEscapes(source.getFused(), arguments, expectations)
                .moveInto(escapes);
  if (error)
    return createStringError("cannot check: " + toString(std::move(error)));

  size_t failures = 0;
  for (auto [i, result, expected] : llvm::enumerate(results, expectations)) {
    Verdict verdict = compare(result, expected, escapes);
    os << "check of result " << i
       << (verdict.failure.empty() ? ": passed" : ": FAILED")
       << llvm::format(", relative error %.2e (allowed %.2e), worst element "
                       "%.2e (allowed %.2e)\n",
                       verdict.error, verdict.allowedError, verdict.worst,
                       verdict.allowedWorst);
    if (!verdict.failure.empty()) {
      os << "  " << verdict.failure << '\n';
      ++failures;
    } else if (verdict.allowedError >= 1 && result.format.isFloat()) {
      os << "  the source's own rounding loses this result, so a wrong one "
            "could pass too\n";
    }
  }
  if (failures > 0)
    return createStringError(
        llvm::formatv("{0} of {1} results differ from the reference", failures,
                      results.size()));
  return Error::success();
}

} // namespace mlir::fuse::run
