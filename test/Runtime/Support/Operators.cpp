//===- Operators.cpp - Three operators on bf16 matrices -------------------===//

#include "Support/Operators.h"

#include <algorithm>
#include <cmath>
#include <cstring>

constexpr size_t kElements = Problem::kRows * Problem::kColumns;
constexpr size_t kMatrixBytes = kElements * sizeof(uint16_t);
constexpr uint16_t kUntouched = 0x7fc1;

float fromBf16(uint16_t bits) {
  uint32_t wide = uint32_t{bits} << 16;
  float value = 0;
  std::memcpy(&value, &wide, sizeof(value));
  return value;
}

uint16_t toBf16(float value) {
  uint32_t wide = 0;
  std::memcpy(&wide, &value, sizeof(wide));
  return (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
}

void evaluate(Operator op, const uint16_t *a, const uint16_t *b, uint16_t *out,
              int64_t rows, int64_t columns, float epsilon) {
  for (int64_t start = 0; start < rows * columns; start += columns) {
    float sum = 0;
    for (int64_t i = start; i < start + columns; ++i)
      sum += fromBf16(a[i]) * fromBf16(a[i]);
    float root = std::sqrt(sum / static_cast<float>(columns) + epsilon);
    for (int64_t i = start; i < start + columns; ++i) {
      float x = fromBf16(a[i]);
      if (op == Operator::RmsNorm)
        out[i] = toBf16(x / root * fromBf16(b[i - start]));
      else if (op == Operator::SiluMul)
        out[i] = toBf16(x / (1 + std::exp(-x)) * fromBf16(b[i]));
      else
        out[i] =
            toBf16(x / 2 * std::erfc(-x / std::sqrt(2.F)) * fromBf16(b[i]));
    }
  }
}

testing::AssertionResult isClose(const std::vector<uint16_t> &found,
                                 const std::vector<uint16_t> &wanted) {
  // Neighbouring values have neighbouring bits.
  for (size_t i = 0; i < wanted.size(); ++i)
    if (std::abs(found[i] - wanted[i]) > 1)
      return testing::AssertionFailure()
             << "element " << i << " is " << fromBf16(found[i]) << ", not "
             << fromBf16(wanted[i]);
  return testing::AssertionSuccess();
}

testing::AssertionResult fails(FuseStatus status, FuseStatus wanted,
                               const std::string &text) {
  std::string message = status == FUSE_OK ? "" : fuseGetLastError();
  if (status == wanted && message.find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message
                                     << "\nwanted " << wanted << ": " << text;
}

testing::AssertionResult succeeds(FuseStatus status) {
  return fails(status, FUSE_OK, "");
}

Plan makePlan(const FuseProgram &program) {
  FusePlan *plan = nullptr;
  EXPECT_TRUE(succeeds(fusePlanCreate(&program, &plan)));
  return {plan, fusePlanDestroy};
}

Problem::Problem(FusePlan *plan, Operator op, int device, Vendor::Memory memory,
                 int seed)
    : plan(plan), op(op), device(device), kind(memory) {
  Vendor::get().setDevice(device);
  owned = Vendor::get().allocate(kBytes, memory);
  layOut(owned);
  fill(seed);
}

Problem::Problem(FusePlan *plan, Operator op, int device, void *memory)
    : plan(plan), op(op), device(device) {
  layOut(memory);
}

Problem::~Problem() {
  if (!owned)
    return;
  Vendor::get().setDevice(device);
  Vendor::get().release(owned, kind);
}

void Problem::layOut(void *memory) {
  char *bytes = static_cast<char *>(memory);
  auto matrix = [&](size_t index) -> DLTensor {
    return {bytes + index * kMatrixBytes,
            Vendor::get().getLabel(device),
            2,
            {kDLBfloat, 16, 1},
            shape,
            nullptr,
            0};
  };
  arguments[0] = matrix(0);
  arguments[1] = matrix(1);
  result = matrix(2);
  output = result.data;
  if (op == Operator::RmsNorm) {
    arguments[1].ndim = 1;
    arguments[1].shape = shape + 1;
  }
  context.workspace = bytes + 3 * kMatrixBytes;
  context.workspaceSize = kBytes - 3 * kMatrixBytes;
}

void Problem::fill(int seed) {
  std::vector<uint16_t> values(3 * kElements, kUntouched);
  for (size_t i = 0; i < 2 * kElements; ++i)
    values[i] = toBf16(2 * std::sin(static_cast<float>(i + 1000 * seed)));
  wanted.resize(kElements);
  evaluate(op, values.data(), values.data() + kElements, wanted.data(), kRows,
           kColumns, kEpsilon);
  Vendor::get().setDevice(device);
  Vendor::get().upload(static_cast<char *>(output) - 2 * kMatrixBytes,
                       values.data(), 3 * kMatrixBytes);
}

std::vector<uint16_t> Problem::download() const {
  std::vector<uint16_t> values(kElements);
  Vendor::get().setDevice(device);
  Vendor::get().download(values.data(), output, kMatrixBytes);
  return values;
}

testing::AssertionResult Problem::isRight() const {
  return kernelsCompute() ? isClose(download(), wanted)
                          : testing::AssertionSuccess();
}

bool Problem::isUntouched() const {
  std::vector<uint16_t> found = download();
  return std::all_of(found.begin(), found.end(),
                     [](uint16_t bits) { return bits == kUntouched; });
}
