//===- Operators.h - Three operators on bf16 matrices -----------*- C++ -*-===//

#ifndef FUSE_TEST_RUNTIME_SUPPORT_OPERATORS_H
#define FUSE_TEST_RUNTIME_SUPPORT_OPERATORS_H

#include "Support/Vendor.h"
#include "fuse-c/Runtime.h"

#include <memory>
#include <vector>

/// The norm takes a matrix and a row of weights, and the gates two matrices.
enum class Operator : uint8_t { RmsNorm, SiluMul, GeluMul };
constexpr Operator kOperators[] = {Operator::RmsNorm, Operator::SiluMul,
                                   Operator::GeluMul};
constexpr float kEpsilon = 1e-6F;

using Plan = std::unique_ptr<FusePlan, void (*)(FusePlan *)>;

Plan makePlan(const FuseProgram &program);

/// A test program links one of two definitions: handwritten kernels that only a
/// stand-in driver runs, or the compiler's, which a stand-in checks but only a
/// GPU runs.
Plan makePlan(Operator op);
bool kernelsCompute();

float fromBf16(uint16_t bits);
uint16_t toBf16(float value);
/// What `op` gives on dense matrices.
void evaluate(Operator op, const uint16_t *a, const uint16_t *b, uint16_t *out,
              int64_t rows, int64_t columns, float epsilon);

/// Whether no element is off by more than one in the last place.
testing::AssertionResult isClose(const std::vector<uint16_t> &found,
                                 const std::vector<uint16_t> &wanted);
/// Whether `status` is `wanted`, with a message that holds `text`.
testing::AssertionResult fails(FuseStatus status, FuseStatus wanted,
                               const std::string &text);
testing::AssertionResult succeeds(FuseStatus status);

/// The tensors and the workspace of one call, in the memory of one device.
class Problem {
public:
  /// Makes `device` current. The values depend on `seed`.
  Problem(FusePlan *plan, Operator op, int device,
          Vendor::Memory memory = Vendor::Memory::Plain, int seed = 0);
  /// The same in `kBytes` of the caller's, on the current device.
  Problem(FusePlan *plan, Operator op, int device, void *memory);
  Problem(const Problem &) = delete;
  Problem &operator=(const Problem &) = delete;
  ~Problem();

  FuseStatus run() {
    return fusePlanRun(plan, &context, arguments, 2, &result, 1);
  }

  /// These make the device current. The first also clears the result.
  void fill(int seed);
  testing::AssertionResult isRight() const;
  bool isUntouched() const;

  static constexpr int64_t kRows = 8;
  static constexpr int64_t kColumns = 4096;
  static constexpr size_t kBytes = 1 << 20;

  FusePlan *plan;
  FuseContext context = FUSE_CONTEXT_INIT;
  DLTensor arguments[2];
  DLTensor result;

private:
  void layOut(void *memory);
  std::vector<uint16_t> download() const;

  Operator op;
  int device;
  Vendor::Memory kind = Vendor::Memory::Plain;
  void *owned = nullptr;
  int64_t shape[2] = {kRows, kColumns};
  void *output = nullptr;
  std::vector<uint16_t> wanted;
};

#endif // FUSE_TEST_RUNTIME_SUPPORT_OPERATORS_H
