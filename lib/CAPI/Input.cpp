//===- Input.cpp - IR as people save it -----------------------------------===//

#include "CAPI/Input.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

/// IR starts with ASCII, so a wide encoding shows even without its mark.
static bool hasWideEncoding(StringRef text) {
  if (hasUTF16ByteOrderMark({text.data(), text.size()}))
    return true;
  return text.size() >= 4 &&
         ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0));
}

Expected<std::unique_ptr<MemoryBuffer>>
mlir::fuse::decodeInput(StringRef bytes, StringRef name) {
  if (hasWideEncoding(bytes))
    return createStringError("'" + name +
                             "' is UTF-16 or UTF-32 text; save it as UTF-8");
  bytes.consume_front("\xEF\xBB\xBF");
  return MemoryBuffer::getMemBufferCopy(bytes, name);
}

StringRef mlir::fuse::suggestConversion(StringRef input) {
  // Bytecode holds each dialect's name as a string with a null after it.
  auto uses = [&](StringRef dialects) {
    if (!input.starts_with("ML\xEFR"))
      return Regex(("(= +\"?|!)(" + dialects + ")\\.[a-z]").str()).match(input);
    return any_of(split(dialects, '|'), [&](StringRef dialect) {
      return input.contains(dialect.str() + '\0');
    });
  };
  bool isStablehlo = uses("stablehlo|chlo|vhlo|mhlo");
  if (isStablehlo && uses("linalg"))
    return "the input still holds StableHLO ops that have no lowering to "
           "linalg, such as stablehlo.while and stablehlo.case; export a "
           "function without them";
  if (isStablehlo)
    return "the input is StableHLO; convert it to linalg first, with "
           "examples/stablehlo_to_linalg.py of mlir-fuse, which needs only JAX";
  if (uses("torch"))
    return "the input is in the torch dialect; convert it to linalg first, "
           "with 'torch-mlir-opt "
           "--torchdynamo-export-to-torch-backend-pipeline "
           "--torch-backend-to-linalg-on-tensors-backend-pipeline'";
  return "";
}
