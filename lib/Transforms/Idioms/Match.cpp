//===- Match.cpp - Naming the idioms of a body ----------------------------===//

#include "Transforms/Idioms.h"
#include "Transforms/Idioms/Matchers.h"
#include "Transforms/Idioms/Scalars.h"

using namespace mlir;
using namespace mlir::fuse;

SmallVector<NearMiss> fuse::matchIdioms(RewriterBase &rewriter, RowwiseOp op,
                                        MayName mayName) {
  OpBuilder::InsertionGuard guard(rewriter);
  SmallVector<NearMiss> nearMisses;
  bool hasChanged = false;
  for (Operation &start : *op.getBody()) {
    if (start.getNumResults() != 1 || start.use_empty() ||
        !isIdiomType(start.getResult(0).getType()))
      continue;
    auto apply = [&](auto match, auto rewrite) {
      if (match.idiom) {
        if (!rewrite(rewriter, *match.idiom, mayName))
          nearMisses.push_back({start.getLoc(),
                                "rounded as written: a slice or another kernel "
                                "computes this idiom's result from its pieces, "
                                "and both must give the same bits"});
        hasChanged = true;
      } else if (!match.reason.empty()) {
        nearMisses.push_back({start.getLoc(), std::move(match.reason)});
      }
      return match.idiom.has_value();
    };
    if (!apply(matchSilu(&start), rewriteActivation) &&
        !apply(matchGelu(&start), rewriteActivation))
      apply(matchRmsNorm(&start), rewriteRmsNorm);
  }

  if (hasChanged)
    for (Operation &nested :
         llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
      if (isOpTriviallyDead(&nested))
        rewriter.eraseOp(&nested);
  return nearMisses;
}
