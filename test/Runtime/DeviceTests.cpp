//===- DeviceTests.cpp - The right device, stream and context -------------===//
//
// These run on the stand-in drivers, and on real GPUs.
//
//===----------------------------------------------------------------------===//

#include "StandIn/StandIn.h"
#include "Support/Operators.h"

#include <thread>

using Memory = Vendor::Memory;

namespace {
template <int Needed>
class Gpus : public testing::Test {
protected:
  void SetUp() override {
    if (vendor.numDevices < Needed)
      GTEST_SKIP() << "needs " << Needed << " GPUs, and the driver has "
                   << vendor.numDevices;
  }

  /// Runs with whatever is current, which must stay so.
  void expectRight(Problem &problem) const {
    intptr_t current = vendor.getCurrent();
    EXPECT_TRUE(succeeds(problem.run()));
    EXPECT_EQ(vendor.getCurrent(), current);
    if (problem.context.stream) {
      vendor.setDevice(problem.result.device.device_id);
      vendor.synchronize(problem.context.stream);
    }
    EXPECT_TRUE(problem.isRight());
  }

  void expectRefused(Problem &problem, const std::string &message) const {
    intptr_t current = vendor.getCurrent();
    EXPECT_TRUE(fails(problem.run(), FUSE_ERROR_WRONG_DEVICE, message));
    EXPECT_EQ(vendor.getCurrent(), current);
    EXPECT_TRUE(problem.isUntouched());
  }

  const Vendor &vendor = Vendor::get();
};
using OneGpu = Gpus<1>;
using TwoGpus = Gpus<2>;
} // namespace

//===----------------------------------------------------------------------===//
// One GPU
//===----------------------------------------------------------------------===//

TEST_F(OneGpu, RunsFromANewThreadOnEachKindOfMemory) {
  for (Memory memory : {Memory::Plain, Memory::Pool, Memory::Managed}) {
    for (Operator op : kOperators) {
      Plan plan = makePlan(op);
      Problem problem(plan.get(), op, 0, memory);
      std::thread([&] { expectRight(problem); }).join();
    }
  }
}

TEST_F(OneGpu, RunsWithASecondContextCurrent) {
  if (!vendor.isCuda)
    GTEST_SKIP() << "HIP has no contexts";
  // The plan outlives the context in which it first ran.
  Plan plan = makePlan(Operator::RmsNorm);
  for (Memory memory : {Memory::Pool, Memory::Managed, Memory::Plain}) {
    Problem problem(plan.get(), Operator::RmsNorm, 0, memory);
    void *context = vendor.createContext(0);
    EXPECT_TRUE(succeeds(problem.run()));
    EXPECT_EQ(vendor.getCurrent(), reinterpret_cast<intptr_t>(context));
    vendor.synchronize(nullptr);
    vendor.destroyContext(context);
    EXPECT_TRUE(problem.isRight());
  }
}

TEST_F(OneGpu, RunsOnASideStream) {
  for (Memory memory : {Memory::Plain, Memory::Pool}) {
    Plan plan = makePlan(Operator::SiluMul);
    Problem problem(plan.get(), Operator::SiluMul, 0, memory);
    problem.context.stream = vendor.createStream();
    expectRight(problem);
    problem.fill(1);
    std::thread([&] { expectRight(problem); }).join();
    vendor.destroyStream(problem.context.stream);
  }
}

TEST_F(OneGpu, FirstCallIsCapturedAndReplayed) {
  for (Operator op : kOperators) {
    Plan plan = makePlan(op);
    Problem problem(plan.get(), op, 0);
    void *stream = problem.context.stream = vendor.createStream();
    void *graph =
        vendor.capture(stream, [&] { EXPECT_TRUE(succeeds(problem.run())); });
    EXPECT_TRUE(problem.isUntouched());
    for (int seed : {1, 2}) {
      problem.fill(seed);
      vendor.replay(graph, stream);
      EXPECT_TRUE(problem.isRight());
    }
    vendor.destroyGraph(graph);
    vendor.destroyStream(stream);
  }
}

TEST_F(OneGpu, TakesMemoryThatACaptureAllocates) {
  Plan plan = makePlan(Operator::SiluMul);
  Problem problem(plan.get(), Operator::SiluMul, 0);
  void *stream = problem.context.stream = vendor.createStream();
  void *graph = vendor.capture(stream, [&] {
    DLTensor result = problem.result;
    problem.result.data =
        vendor.allocate(Problem::kBytes, Memory::Pool, stream);
    EXPECT_TRUE(succeeds(problem.run()));
    problem.result = result;
    EXPECT_TRUE(succeeds(problem.run()));
  });
  vendor.replay(graph, stream);
  EXPECT_TRUE(problem.isRight());
  vendor.destroyGraph(graph);
  vendor.destroyStream(stream);
}

TEST_F(OneGpu, DestroyingAPlanLeavesACaptureIntact) {
  Plan doomed = makePlan(Operator::RmsNorm);
  Problem finished(doomed.get(), Operator::RmsNorm, 0);
  expectRight(finished);
  Plan plan = makePlan(Operator::SiluMul);
  Problem problem(plan.get(), Operator::SiluMul, 0);
  void *stream = problem.context.stream = vendor.createStream();
  void *graph = vendor.capture(stream, [&] {
    doomed.reset();
    EXPECT_TRUE(succeeds(problem.run()));
  });
  vendor.replay(graph, stream);
  EXPECT_TRUE(problem.isRight());
  vendor.destroyGraph(graph);
  vendor.destroyStream(stream);
}

TEST_F(OneGpu, RefusesHostPointers) {
  Plan plan = makePlan(Operator::SiluMul);
  Problem problem(plan.get(), Operator::SiluMul, 0);
  std::vector<char> ordinary(Problem::kBytes);
  void *pinned = vendor.allocate(Problem::kBytes, Memory::Pinned);
  for (void *memory : {static_cast<void *>(ordinary.data()), pinned}) {
    problem.arguments[1].data = memory;
    expectRefused(problem, "argument 1 points to host memory (cpu), but must "
                           "be on " +
                               vendor.getName(0));
  }
  problem.arguments[1].device = {kDLCPU, 0};
  expectRefused(problem, "argument 1 is on cpu, but argument 0 is on " +
                             vendor.getName(0));
  vendor.release(pinned, Memory::Pinned);
}

TEST_F(OneGpu, RefusesADeviceThatIsNotThere) {
  Plan plan = makePlan(Operator::SiluMul);
  Problem problem(plan.get(), Operator::SiluMul, 0);
  std::string name = vendor.getName(vendor.numDevices);
  problem.context.device = name.c_str();
  EXPECT_TRUE(fails(problem.run(), FUSE_ERROR_UNAVAILABLE,
                    "there is no " + name + ": the driver has " +
                        std::to_string(vendor.numDevices)));
}

//===----------------------------------------------------------------------===//
// Several GPUs
//===----------------------------------------------------------------------===//

/// Device 0 is current and has been used, and the tensors are on device 1.
TEST_F(TwoGpus, RunsWhereTheTensorsAre) {
  for (Operator op : kOperators) {
    Plan plan = makePlan(op);
    for (Memory memory : {Memory::Plain, Memory::Pool}) {
      for (int device : {0, 1}) {
        Problem problem(plan.get(), op, device, memory);
        vendor.setDevice(0);
        expectRight(problem);
        if (vendor.isStandIn()) {
          EXPECT_EQ(DRIVER(standInGetLastLaunch)().device, device);
        }
      }
    }
  }
}

TEST_F(TwoGpus, EightThreadsAlternateBetweenDevices) {
  constexpr int kThreads = 8;
  const int devices = std::min(vendor.numDevices, 4);
  auto countLoads = [&](int device) {
    return vendor.isStandIn() ? DRIVER(standInCountLoads)(device) : 0;
  };
  for (Operator op : kOperators) {
    std::vector<int64_t> loads;
    for (int device = 0; device < devices; ++device)
      loads.push_back(countLoads(device));
    Plan plan = makePlan(op);
    std::vector<std::thread> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (int round = 0; round < 2 * devices; ++round) {
          int device = (thread + round) % devices;
          Problem problem(plan.get(), op, device, Memory::Plain, thread);
          vendor.setDevice((device + 1 + round % (devices - 1)) % devices);
          expectRight(problem);
        }
      });
    }
    for (std::thread &thread : threads)
      thread.join();
    for (int device = 0; vendor.isStandIn() && device < devices; ++device)
      EXPECT_EQ(countLoads(device), loads[device] + 1);
  }
}

TEST_F(TwoGpus, RunsOnAStreamOfTheOtherDevice) {
  Plan plan = makePlan(Operator::RmsNorm);
  Problem problem(plan.get(), Operator::RmsNorm, 1);
  problem.context.stream = vendor.createStream();
  vendor.setDevice(0);
  expectRight(problem);
  vendor.destroyStream(problem.context.stream);
}

TEST_F(TwoGpus, ChecksTheNamedDevice) {
  Plan plan = makePlan(Operator::RmsNorm);
  Problem problem(plan.get(), Operator::RmsNorm, 1);
  std::string first = vendor.getName(0);
  std::string second = vendor.getName(1);
  problem.context.device = first.c_str();
  expectRefused(problem, "argument 0 is on " + second +
                             ", but the context names " + first);
  problem.context.device = second.c_str();
  vendor.setDevice(0);
  expectRight(problem);
}

TEST_F(TwoGpus, RefusesBuffersOfDifferentDevices) {
  Plan plan = makePlan(Operator::SiluMul);
  Problem other(plan.get(), Operator::SiluMul, 0);
  Problem problem(plan.get(), Operator::SiluMul, 1);
  std::string first = vendor.getName(0);
  std::string second = vendor.getName(1);
  problem.arguments[1] = other.arguments[1];
  expectRefused(problem, "argument 1 is on " + first +
                             ", but argument 0 is on " + second);
  // The driver knows better than the label.
  problem.arguments[1].device = vendor.getLabel(1);
  expectRefused(problem, "argument 1 points to memory of " + first +
                             ", but must be on " + second);
}

TEST_F(TwoGpus, RefusesAStreamOfAnotherDevice) {
  Plan plan = makePlan(Operator::SiluMul);
  Problem problem(plan.get(), Operator::SiluMul, 1);
  vendor.setDevice(0);
  problem.context.stream = vendor.createStream();
  for (int current : {1, 0}) {
    vendor.setDevice(current);
    expectRefused(problem, "the stream belongs to " + vendor.getName(0) +
                               ", but argument 0 is on " + vendor.getName(1));
  }
  vendor.setDevice(0);
  vendor.destroyStream(problem.context.stream);
}
