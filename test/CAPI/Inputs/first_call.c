//===- first_call.c - One plan, met by several threads at once ------------===//
//
// Usage: first_call norm.mlir DEVICE OPTIONS THREADS
//
// Each thread runs the norm on rows of its own and checks them. Prints the time
// from the IR's text to the last result.
//
//===----------------------------------------------------------------------===//

#include "source.h"

#include <pthread.h>
#include <time.h>

enum { kMaxThreads = 8, kRows = 8, kWidth = 200 };

static FusePlan *plan;
static int64_t shape[] = {kRows, kWidth};

static void *work(void *data) {
  DLTensor *tensors = data;
  FuseContext context = FUSE_CONTEXT_INIT;
  context.device = device.name;
  REQUIRE(fusePlanRun(plan, &context, tensors, 4, tensors + 4, 2) == FUSE_OK);
  return NULL;
}

static double getMilliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  REQUIRE(argc == 5);
  readSource(argv[1]);
  openDevice(argv[2]);
  int numThreads = atoi(argv[4]);
  REQUIRE(numThreads > 0 && numThreads <= kMaxThreads);
  float epsilon = 0;
  DLTensor tensors[kMaxThreads][6];
  for (int thread = 0; thread < numThreads; ++thread) {
    DLTensor *own = tensors[thread];
    for (int i = 0; i < 6; ++i)
      own[i] = i == 3
                   ? (DLTensor){&epsilon, {kDLCPU, 0}, 0, kF32, NULL, NULL, 0}
                   : createTensor(kF32, i == 2 ? 1 : 2, shape + (i == 2));
    fillRandomly(own[0], -4, -4);
    fillRandomly(own[2], thread + 1, thread + 1);
  }

  double start = getMilliseconds();
  plan = compile(argv[3]);
  pthread_t threads[kMaxThreads];
  for (int thread = 0; thread < numThreads; ++thread)
    REQUIRE(!pthread_create(threads + thread, NULL, work, tensors[thread]));
  for (int thread = 0; thread < numThreads; ++thread)
    pthread_join(threads[thread], NULL);
  REQUIRE(!device.synchronize || !device.synchronize());
  printf("first call: %.1f ms\n", getMilliseconds() - start);

  for (int thread = 0; thread < numThreads; ++thread) {
    for (int i = 0; i < kRows * kWidth; ++i)
      REQUIRE(isClose(get(tensors[thread][4], i), -thread - 1, 1e-6));
    for (int i = 0; i < 6; ++i)
      if (i != 3)
        release(tensors[thread][i].data);
  }
  fusePlanDestroy(plan);
  return 0;
}
