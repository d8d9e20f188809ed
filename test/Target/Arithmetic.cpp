//===- Arithmetic.cpp - Each op against APFloat and libm ------------------===//
//
// A case is one op. It runs on scalars and on vectors, over every value of a
// narrow type, or over the ties and ends of every narrow type's range.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>
#include <random>

using namespace mlir;
using namespace mlir::fuse;

using Samples = std::vector<uint64_t>;
constexpr auto kNearest = APFloat::rmNearestTiesToEven;
constexpr StringLiteral kNarrowTypes[] = {"bf16",   "f16",        "f8E4M3FN",
                                          "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ"};

namespace {

struct Case {
  /// "math.exp %x : X", where X and R stand for the operands' and the result's
  /// types. A second operand is %y.
  std::string op;
  std::string from, to;
  /// Gives the exact result of floats.
  std::function<double(double, double)> reference;
  /// In the last place of the result. At 0 the bits must be the same.
  double tolerance = 0;
};

} // namespace

static const llvm::fltSemantics &getSemantics(Type type) {
  return cast<FloatType>(type).getFloatSemantics();
}

static double decode(Type type, uint64_t bits) {
  return APFloat(getSemantics(type), APInt(type.getIntOrFloatBitWidth(), bits))
      .convertToDouble();
}

static uint64_t encode(Type type, double value) {
  APFloat number(value);
  bool losesInfo = false;
  number.convert(getSemantics(type), kNearest, &losesInfo);
  return number.bitcastToAPInt().getZExtValue();
}

/// Random bits, and what is at and next to a tie of each narrower significand.
static Samples getSamples(Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  Samples samples;
  for (uint64_t i = 0; width <= 16 && i < uint64_t{1} << width; ++i)
    samples.push_back(i);
  std::mt19937_64 random(width);
  while (width > 16 && samples.size() < 120000) {
    uint64_t bits = random() >> (random() % 2 ? 0 : random() % width);
    if (isa<FloatType>(type) && random() % 4 != 0)
      bits = encode(type, std::ldexp(static_cast<int64_t>(random()),
                                     static_cast<int>(random() % 44) - 89));
    uint64_t half = uint64_t{1} << random() % (width - 1);
    uint64_t tie = (bits & ~(half - 1)) | half;
    for (uint64_t sample : {bits, tie - 1, tie, tie + 1})
      samples.push_back(sample & llvm::maskTrailingOnes<uint64_t>(width));
  }
  if (width > 16 && isa<FloatType>(type))
    for (double edge : {0.0, HUGE_VAL, std::nan(""), 464.0, 465.0, 61440.0,
                        65520.0, 88.72, 88.73, 103.9, 104.0, 3.4e38})
      samples.insert(samples.end(), {encode(type, edge), encode(type, -edge)});
  return samples;
}

static std::string writeKernel(const Case &test, size_t count, int lanes) {
  auto widen = [&](const std::string &type) {
    return lanes == 1 ? type : llvm::formatv("vector<{0}x{1}>", lanes, type);
  };
  std::string op;
  for (char letter : test.op)
    op += letter == 'X'   ? widen(test.from)
          : letter == 'R' ? widen(test.to)
                          : std::string(1, letter);
  return llvm::formatv(R"(gpu.module @m {{
    gpu.func @k(%xs: memref<{0}x{1}>, %ys: memref<{0}x{1}>, %rs: memref<{0}x{2}>)
        kernel attributes {{known_block_size = array<i32: 1, 1, 1>} {{
      %i = gpu.block_id x
      %x = memref.load %xs[%i] : memref<{0}x{1}>
      %y = memref.load %ys[%i] : memref<{0}x{1}>
      %r = {3}
      memref.store %r, %rs[%i] : memref<{0}x{2}>
      gpu.return
    } })",
                       count / lanes, widen(test.from), widen(test.to), op);
}

static FailureOr<Samples> compute(const Case &test, const Target &target,
                                  Type from, Type to, const Samples &xs,
                                  const Samples &ys, int lanes) {
  struct alignas(64) Line {
    char bytes[64];
  };
  std::vector<Line> buffers[3];
  SmallVector<runtime::Region> regions;
  for (uint32_t i = 0; i < 3; ++i) {
    size_t size = (i < 2 ? from : to).getIntOrFloatBitWidth() / 8;
    buffers[i].resize(llvm::divideCeil(xs.size() * size, sizeof(Line)));
    char *data = reinterpret_cast<char *>(buffers[i].data());
    for (size_t j = 0; i < 2 && j < xs.size(); ++j)
      std::memcpy(data + j * size, &(i == 0 ? xs : ys)[j], size);
    auto begin = reinterpret_cast<uintptr_t>(data);
    regions.push_back(
        {begin, begin + xs.size() * size, runtime::Region::Result, i});
  }
  auto module = parseSourceString<ModuleOp>(writeKernel(test, xs.size(), lanes),
                                            from.getContext());
  if (!module || failed(fuse::test::runKernel(
                     *module->getOps<gpu::GPUModuleOp>().begin(), target,
                     static_cast<int64_t>(xs.size() / lanes), regions)))
    return failure();
  Samples results(xs.size());
  size_t size = to.getIntOrFloatBitWidth() / 8;
  for (size_t j = 0; j < xs.size(); ++j)
    std::memcpy(&results[j],
                reinterpret_cast<char *>(buffers[2].data()) + j * size, size);
  return results;
}

/// In units of the last place. Infinite for a wrong sign, infinity or NaN.
static double getError(const Case &test, Type from, Type to, uint64_t x,
                       uint64_t y, uint64_t result) {
  if (isa<IntegerType>(from)) {
    APFloat expected(getSemantics(to));
    expected.convertFromAPInt(APInt(from.getIntOrFloatBitWidth(), x),
                              StringRef(test.op).contains("sitofp"), kNearest);
    return expected.bitcastToAPInt() == result ? 0 : HUGE_VAL;
  }
  double exact = test.reference(decode(from, x), decode(from, y));
  uint64_t rounded = encode(to, exact);
  double found = decode(to, result), expected = decode(to, rounded);
  if (rounded == result || (std::isnan(found) && std::isnan(expected)))
    return 0;
  if (test.tolerance == 0 || !std::isfinite(found) ||
      !std::isfinite(expected) || std::signbit(found) != std::signbit(exact))
    return HUGE_VAL;
  const llvm::fltSemantics &semantics = getSemantics(to);
  int exponent = std::max<int>(exact == 0 ? INT_MIN : std::ilogb(exact),
                               APFloat::semanticsMinExponent(semantics));
  int precision = static_cast<int>(APFloat::semanticsPrecision(semantics));
  return std::ldexp(std::abs(found - exact), precision - 1 - exponent);
}

static LogicalResult check(const Case &test, MLIRContext &context,
                           const Target &target) {
  Type from = parseType(test.from, &context), to = parseType(test.to, &context);
  Samples xs = getSamples(from), ys = xs;
  std::shuffle(ys.begin(), ys.end(), std::mt19937(1));
  FailureOr<Samples> scalars = compute(test, target, from, to, xs, ys, 1);
  FailureOr<Samples> vectors = compute(test, target, from, to, xs, ys, 8);
  if (failed(scalars) || failed(vectors))
    return failure();

  llvm::outs() << StringRef(test.op).split(' ').first << ' ' << test.from << ' '
               << test.to;
  double worst = 0;
  for (size_t i = 0; i < xs.size(); ++i)
    for (uint64_t result : {(*scalars)[i], (*vectors)[i]}) {
      worst = std::max(worst, getError(test, from, to, xs[i], ys[i], result));
      if (worst > test.tolerance) {
        llvm::outs() << llvm::formatv(
            ": {0:x} and {1:x} give {2:x}, off by {3}\n", xs[i], ys[i], result,
            worst);
        return failure();
      }
      if ((*scalars)[i] == (*vectors)[i])
        break;
    }
  llvm::outs() << (worst == 0 ? std::string(": exact\n")
                              : llvm::formatv(": within {0}\n", worst).str());
  return success();
}

static std::vector<Case> getCases() {
  auto same = [](double x, double) { return x; };
  std::vector<Case> cases;
  for (StringRef name : kNarrowTypes) {
    std::string type = name.str();
    cases.push_back({"arith.extf %x : X to R", type, "f32", same});
    cases.push_back({"arith.truncf %x : X to R", "f32", type, same});
  }
  cases.push_back({"arith.extf %x : X to R", "f8E4M3FN", "bf16", same});
  cases.push_back({"arith.truncf %x : X to R", "f16", "f8E5M2", same});
  for (const char *type : {"bf16", "f16"}) {
    cases.push_back({"arith.truncf %x : X to R", "f64", type, same});
    cases.push_back({"arith.mulf %x, %y : X", type, type, std::multiplies()});
  }
  cases.push_back({"arith.sitofp %x : X to R", "i32", "bf16", nullptr});
  cases.push_back({"arith.sitofp %x : X to R", "i64", "bf16", nullptr});
  cases.push_back({"arith.uitofp %x : X to R", "i64", "bf16", nullptr});
  cases.push_back({"arith.divf %x, %y : X", "bf16", "bf16", std::divides()});
  cases.push_back({"arith.remf %x, %y : X", "f16", "f16",
                   [](double x, double y) { return std::fmod(x, y); }});

  auto addFunction = [&](const std::string &name, double (*function)(double),
                         const char *type, double tolerance) {
    cases.push_back({"math." + name + " %x : X", type, type,
                     [=](double x, double) { return function(x); }, tolerance});
  };
  addFunction("exp", std::exp, "f32", 2);
  addFunction("tanh", std::tanh, "f32", 2);
  addFunction("erf", std::erf, "f32", 2);
  addFunction("exp", std::exp, "bf16", 0.51);
  addFunction("erfc", std::erfc, "f16", 0.51);
  addFunction("log1p", std::log1p, "f64", 0);
  addFunction("rsqrt", [](double x) { return 1 / std::sqrt(x); }, "f32", 2);
  addFunction("roundeven", std::nearbyint, "bf16", 0);
  return cases;
}

LogicalResult fuse::test::checkArithmetic(MLIRContext &context,
                                          const Target &target,
                                          StringRef prefix) {
  bool passes = true;
  for (const Case &test : getCases())
    if (StringRef(test.op).starts_with(prefix))
      passes &= succeeded(check(test, context, target));
  return success(passes);
}
