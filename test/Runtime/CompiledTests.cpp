//===- CompiledTests.cpp - The runtime and the compiler's code ------------===//

#include "StandIn/StandIn.h"
#include "Support/Compiled.h"

#include <cmath>

/// Needs a stand-in driver, with its default chips.
TEST(Stored, EachDeviceGetsItsOwnImage) {
  const FuseProgram *program = loadStoredNorm();
  ASSERT_NE(program, nullptr);
  Plan plan = makePlan(*program);
  // The last CUDA device is an sm_100, for which there is no image.
  std::vector<std::string> chips = {"sm_90", "sm_90", "sm_80", "sm_90"};
  if (!Vendor::get().isCuda)
    chips = {"gfx942", "gfx942", "gfx90a", "gfx1100"};
  for (int device = 0; device < 4; ++device) {
    EXPECT_TRUE(succeeds(Problem(plan.get(), Operator::RmsNorm, device).run()));
    StandInLaunch launch = DRIVER(standInGetLastLaunch)();
    EXPECT_EQ(launch.device, device);
    EXPECT_EQ(launch.chip, chips[device]);
    EXPECT_EQ(launch.isDependent, chips[device] == "sm_90");
  }
}

/// Reverses the rows, or both dimensions, of every tensor. Since all are
/// reversed alike, memory ends up as it would have without that.
TEST(Layouts, NegativeStridesReachTheKernel) {
  int64_t shape[] = {3, Problem::kColumns};
  const int64_t elements = shape[0] * shape[1];
  std::vector<uint16_t> inputs(2 * elements);
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = toBf16(2 * std::sin(static_cast<float>(i)));

  for (Operator op : {Operator::RmsNorm, Operator::SiluMul}) {
    Plan plan = makePlan(op);
    std::vector<uint16_t> wanted(elements);
    evaluate(op, inputs.data(), inputs.data() + elements, wanted.data(),
             shape[0], shape[1], kEpsilon);
    for (const char *device : {"cpu", "sim:sm_90", "sim:gfx942"}) {
      for (int64_t step : {1, -1}) {
        int64_t strides[] = {-shape[1], step};
        auto reversed = [&](uint16_t *data, int rank) -> DLTensor {
          int64_t first = (rank == 2 ? elements - shape[1] : 0) +
                          (step < 0 ? shape[1] - 1 : 0);
          return {
              data + first,     {kDLCPU, 0},        rank, {kDLBfloat, 16, 1},
              shape + 2 - rank, strides + 2 - rank, 0};
        };
        std::vector<uint16_t> found(elements);
        DLTensor arguments[] = {reversed(inputs.data(), 2),
                                reversed(inputs.data() + elements,
                                         op == Operator::RmsNorm ? 1 : 2)};
        DLTensor result = reversed(found.data(), 2);
        FuseContext context = FUSE_CONTEXT_INIT;
        context.device = device;
        EXPECT_TRUE(succeeds(
            fusePlanRun(plan.get(), &context, arguments, 2, &result, 1)));
        EXPECT_TRUE(isClose(found, wanted)) << device << ", step " << step;
      }
    }
  }
}
