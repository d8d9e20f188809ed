//===- Handwritten.cpp - Programs that need no compiler -------------------===//

#include "Support/Handwritten.h"

#include <cstring>
#include <sstream>

constexpr int64_t kDynamic[] = {FUSE_DYNAMIC_SIZE, FUSE_DYNAMIC_SIZE};
constexpr FuseTensorType kMatrix = {
    {kDLBfloat, 16, 1}, 2, kDynamic, FUSE_TENSOR_CONTIGUOUS};
constexpr FuseTensorType kNormArguments[] = {
    kMatrix, {{kDLBfloat, 16, 1}, 1, kDynamic, FUSE_TENSOR_CONTIGUOUS}};
constexpr FuseTensorType kGateArguments[] = {kMatrix, kMatrix};
constexpr uint8_t kMayAlias[] = {0, 0};
constexpr int64_t kMaxBlocks = 1024;

namespace {
struct Parameters {
  const void *a;
  const void *b;
  void *out;
  void *workspace;
  const void *constants;
  int64_t rows;
  int64_t columns;
};
} // namespace
constexpr size_t kNumParameters = sizeof(Parameters) / 8;

static void runKernel(void **pointers) {
  Parameters p = {};
  for (size_t i = 0; i < kNumParameters; ++i)
    std::memcpy(reinterpret_cast<char *>(&p) + 8 * i, pointers[i], 8);
  const auto *constants =
      static_cast<const HandwrittenProgram::Constants *>(p.constants);
  evaluate(constants->op, static_cast<const uint16_t *>(p.a),
           static_cast<const uint16_t *>(p.b), static_cast<uint16_t *>(p.out),
           p.rows, p.columns, constants->epsilon);
}

static void getResultShapes(FuseCall *, const FuseBuffer *arguments,
                            int64_t *const *shapes) {
  std::copy_n(arguments[0].shape, 2, shapes[0]);
}

static int64_t getWorkspaceSize(FuseCall *call, const FuseBuffer *) {
  return 16 * call->getResidentBlocks(call, 0, kMaxBlocks);
}

static void run(FuseCall *call, const FuseBuffer *arguments,
                const FuseBuffer *results, void *workspace,
                const void *constants) {
  Parameters p = {
      arguments[0].data, arguments[1].data,     results[0].data,      workspace,
      constants,         arguments[0].shape[0], arguments[0].shape[1]};
  void *pointers[kNumParameters];
  for (size_t i = 0; i < kNumParameters; ++i)
    pointers[i] = reinterpret_cast<char *>(&p) + 8 * i;
  call->launch(call, 0, call->getResidentBlocks(call, 0, kMaxBlocks), pointers);
}

static std::string writeCode(const std::string &chip, bool waits) {
  std::ostringstream code;
  code << "// host function " << reinterpret_cast<void *>(runKernel)
       << "\n.target " << chip << "\n.entry kernel(";
  for (size_t i = 0; i < kNumParameters; ++i)
    code << " .param .u64";
  code << ")\n" << (waits ? "griddepcontrol.wait;\n" : "");
  return code.str();
}

HandwrittenProgram::HandwrittenProgram(Operator op,
                                       const std::vector<std::string> &chips)
    : constants{op, kEpsilon} {
  for (const std::string &chip : chips) {
    bool waits = chip[0] == 's' && std::stoi(chip.substr(3)) >= 90;
    const std::string &code = strings.emplace_back(writeCode(chip, waits));
    kernels.push_back({"kernel", code.c_str(),
                       static_cast<int64_t>(code.size() + 1), 256, 1,
                       waits ? FUSE_KERNEL_DEPENDENT_LAUNCH : 0});
    images.push_back({strings.emplace_back(chip).c_str(), 1, &kernels.back(),
                      &constants, sizeof(constants), getWorkspaceSize, run});
  }
  program = {FUSE_ABI_VERSION,
             {"handwritten", 2,
              op == Operator::RmsNorm ? kNormArguments : kGateArguments, 1,
              &kMatrix},
             kMayAlias,
             getResultShapes,
             static_cast<int64_t>(images.size()),
             images.data()};
}

std::vector<std::string> getStandInChips() {
  return {"sm_80", "sm_90", "sm_100", "gfx90a", "gfx942", "gfx1100"};
}

Plan makePlan(Operator op) {
  static const HandwrittenProgram programs[] = {
      {Operator::RmsNorm, getStandInChips()},
      {Operator::SiluMul, getStandInChips()},
      {Operator::GeluMul, getStandInChips()}};
  return programs[static_cast<size_t>(op)].makePlan();
}

bool kernelsCompute() { return true; }
