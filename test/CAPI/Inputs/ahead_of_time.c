//===- ahead_of_time.c - A stored program, with the runtime alone ---------===//
//
// Usage: ahead_of_time DEVICE
//
// Links against the object that is compiled from norm.mlir.
//
//===----------------------------------------------------------------------===//

#include "norm.h"
#include "support.h"

enum { kWidth = 200 };

/// With `skew`, tensors start that many elements into their buffers, and so
/// need another kernel variant.
static void testNorm(FusePlan *plan, int64_t rows, int skew) {
  int64_t shape[] = {rows, kWidth};
  int64_t roomy[] = {rows + 1, kWidth};
  DLTensor tensors[4];
  for (size_t i = 0; i < COUNT(tensors); ++i) {
    tensors[i] = createTensor(kF32, 2, roomy);
    tensors[i].shape = shape;
    tensors[i].byte_offset = skew * sizeof(float);
    fillRandomly(tensors[i], -2, 2);
  }
  DLTensor weight = createTensor(kF32, 1, shape + 1);
  fillRandomly(weight, 0.5, 1.5);
  float epsilon = 0.25F;
  DLTensor scalar = {&epsilon, {kDLCPU, 0}, 0, kF32, NULL, NULL, 0};
  DLTensor arguments[] = {tensors[0], tensors[1], weight, scalar};
  REQUIRE(run(plan, arguments, tensors + 2) == FUSE_OK);

  for (int64_t row = 0; row < rows * kWidth; row += kWidth) {
    double squares = 0;
    for (int64_t i = row; i < row + kWidth; ++i) {
      float sum = (float)(get(tensors[0], i) + get(tensors[1], i));
      REQUIRE(get(tensors[3], i) == sum);
      squares += (double)sum * sum;
    }
    double root = sqrt(squares / kWidth + epsilon);
    for (int64_t i = row; i < row + kWidth; ++i)
      REQUIRE(isClose(get(tensors[2], i),
                      get(tensors[3], i) / root * get(weight, i - row), 1e-6));
  }
  for (size_t i = 0; i < COUNT(tensors); ++i)
    release(tensors[i].data);
  release(weight.data);
}

static void testUnfused(FusePlan *plan) {
  int64_t shape[] = {300, 2};
  DLTensor x = createTensor(kF32, 2, shape);
  DLTensor y = createTensor(kF32, 2, shape);
  for (int64_t i = 0; i < countElements(x); ++i)
    set(x, i, (double)i);
  REQUIRE(run(plan, &x, &y) == FUSE_OK);
  for (int64_t i = 0; i < countElements(x); ++i)
    REQUIRE(get(y, i) == 6.0 * (double)i);
  release(x.data);
  release(y.data);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  openDevice(argv[1]);
  FusePlan *plan = NULL;
  REQUIRE(fusePlanCreate(&norm_add_rms_norm_program, &plan) == FUSE_OK);
  REQUIRE(!strcmp(fusePlanGetSignature(plan)->name, "add_rms_norm"));
  const int64_t rows[] = {0, 1, 7, 600};
  for (size_t i = 0; i < COUNT(rows); ++i) {
    testNorm(plan, rows[i], 0);
    testNorm(plan, rows[i], 3);
  }
  fusePlanDestroy(plan);

  REQUIRE(fusePlanCreate(&norm_swap_twice_program, &plan) == FUSE_OK);
  testUnfused(plan);
  fusePlanDestroy(plan);
  printf("passed on %s\n", device.name);
  return 0;
}
