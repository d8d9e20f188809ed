//===- plans.c - What a plan promises its caller --------------------------===//
//
// Usage: plans functions.mlir DEVICE
//
//===----------------------------------------------------------------------===//

#include "source.h"

#define REQUIRE_ERROR(call, status, text)                                      \
  REQUIRE((call) == (status) && strstr(fuseGetLastError(), text))

/// Shapes and buffers are handed out from pools that last as long as the test.
static int64_t sizes[512];
static size_t numSizes;
static char *pool;
static size_t poolUsed;
enum { kPoolSize = 1 << 20 };

static int64_t *pair(int64_t first, int64_t second) {
  REQUIRE((numSizes += 2) <= COUNT(sizes));
  sizes[numSizes - 2] = first;
  sizes[numSizes - 1] = second;
  return sizes + numSizes - 2;
}

/// A matrix whose elements count up from `first`.
static DLTensor matrix(int64_t rows, int64_t columns, double first) {
  DLTensor tensor = {pool + poolUsed,     device.id, 2, kF32,
                     pair(rows, columns), NULL,      0};
  REQUIRE((poolUsed += rows * columns * sizeof(float)) <= kPoolSize);
  for (int64_t i = 0; i < rows * columns; ++i)
    set(tensor, i, first + (double)i);
  return tensor;
}

static DLTensor vector(int64_t size, double first) {
  DLTensor tensor = matrix(size, 1, first);
  tensor.ndim = 1;
  return tensor;
}

/// The same shape in a buffer of its own: columns first, or rows backwards and
/// with gaps.
static DLTensor restride(DLTensor dense, int backwards) {
  int64_t rows = dense.shape[0], columns = dense.shape[1];
  DLTensor tensor = matrix(rows, 2 * columns, 0);
  tensor.shape = dense.shape;
  tensor.strides = backwards ? pair(-2 * columns, 2) : pair(1, rows);
  if (backwards)
    tensor.byte_offset = (rows - 1) * 2 * columns * sizeof(float);
  for (int64_t i = 0; i < rows * columns; ++i)
    set(tensor, i, get(dense, i));
  return tensor;
}

static DLTensor scalar(void *value, DLDataType type) {
  return (DLTensor){value, {kDLCPU, 0}, 0, type, NULL, NULL, 0};
}

static size_t getWorkspaceSize(FusePlan *plan, const DLTensor *arguments) {
  FuseContext context = FUSE_CONTEXT_INIT;
  context.device = device.name;
  size_t size = 0;
  REQUIRE(fusePlanGetWorkspaceSize(plan, &context, arguments,
                                   fusePlanGetSignature(plan)->numArguments,
                                   &size) == FUSE_OK);
  return size;
}

static void testFusedFunction(void) {
  FusePlan *plan = compile("function=add_mul");
  for (int backwards = 0; backwards < 2; ++backwards) {
    DLTensor in[] = {restride(matrix(5, 9, 0), backwards),
                     restride(matrix(5, 9, 1), !backwards)};
    DLTensor out = restride(matrix(5, 9, 0), backwards);
    REQUIRE(run(plan, in, &out) == FUSE_OK);
    for (int i = 0; i < 45; ++i)
      REQUIRE(get(out, i) == (2 * i + 1) * (i + 1));
  }

  for (int overwritten = 0; overwritten < 2; ++overwritten) {
    DLTensor in[] = {matrix(5, 9, 0), matrix(5, 9, 1)};
    REQUIRE(run(plan, in, in + overwritten) == FUSE_OK);
    for (int i = 0; i < 45; ++i)
      REQUIRE(get(in[overwritten], i) == (2 * i + 1) * (i + 1));
  }

  DLTensor unequal[] = {matrix(5, 9, 0), matrix(5, 8, 0)};
  DLTensor out = matrix(5, 9, 7);
  REQUIRE_ERROR(run(plan, unequal, &out), FUSE_ERROR_INVALID_ARGUMENT,
                "dimension 1 of argument 1 must equal dimension 1 of argument "
                "0, but they are 8 and 9");
  REQUIRE(get(out, 0) == 7);
  fusePlanDestroy(plan);
}

static void testArgumentsAreKept(void) {
  FusePlan *plan = compile("function=accumulate");
  for (int backwards = 0; backwards < 2; ++backwards) {
    DLTensor in[] = {restride(matrix(2, 2, 1), backwards),
                     restride(matrix(2, 2, 5), !backwards), matrix(2, 2, 100)};
    DLTensor out = restride(matrix(2, 2, 0), backwards);
    REQUIRE(run(plan, in, &out) == FUSE_OK);
    const double wanted[] = {119, 123, 145, 153};
    for (int i = 0; i < 4; ++i)
      REQUIRE(get(out, i) == wanted[i] && get(in[2], i) == 100 + i);
    REQUIRE(getWorkspaceSize(plan, in) == 0);
  }
  fusePlanDestroy(plan);
}

static void testUnsafeOverlapIsRefused(void) {
  FusePlan *plan = compile("function=transpose");
  DLTensor x = matrix(4, 4, 0);
  REQUIRE_ERROR(run(plan, &x, &x), FUSE_ERROR_INVALID_ARGUMENT, "overlap");
  fusePlanDestroy(plan);

  plan = compile("function=accumulate");
  DLTensor in[] = {x, matrix(4, 4, 0), matrix(4, 4, 0)};
  REQUIRE_ERROR(run(plan, in, &x), FUSE_ERROR_INVALID_ARGUMENT, "overlap");
  fusePlanDestroy(plan);
}

static void testPiecesGoStraightToTheResult(const char *options) {
  FusePlan *plan = compile(options);
  DLTensor x = matrix(3, 5, 1);
  int64_t shape[2] = {0, 0};
  int64_t *shapes = shape;
  REQUIRE(fusePlanGetResultShapes(plan, &x, 1, &shapes, 1) == FUSE_OK);
  REQUIRE(shape[0] == 3 && shape[1] == 10 && getWorkspaceSize(plan, &x) == 0);
  DLTensor y = restride(matrix(3, 10, 0), 1);
  REQUIRE(run(plan, &x, &y) == FUSE_OK);
  for (int i = 0; i < 15; ++i)
    REQUIRE(get(y, i + i / 5 * 5) == i + 1 &&
            get(y, i + i / 5 * 5 + 5) == -i - 1);
  fusePlanDestroy(plan);
}

static void testOnlyMergingNeedsContiguity(void) {
  FusePlan *plan = compile("function=flatten");
  const FuseSignature *signature = fusePlanGetSignature(plan);
  REQUIRE(signature->arguments[0].flags == FUSE_TENSOR_CONTIGUOUS);
  REQUIRE(!signature->arguments[1].flags && !signature->results[0].flags);
  DLTensor in[] = {matrix(2, 3, 0), restride(matrix(4, 1, 10), 1)};
  DLTensor out[] = {vector(6, -9), vector(4, -9)};
  REQUIRE(run(plan, in, out) == FUSE_OK);
  REQUIRE(get(out[0], 5) == 5 && get(out[1], 0) == 10 && get(out[1], 3) == 13);
  fusePlanDestroy(plan);
}

static void testWorkspaceIsReused(void) {
  FusePlan *plan = compile("function=power");
  DLTensor x = matrix(2, 2, 0);
  DLTensor y = matrix(2, 2, 0);
  REQUIRE(run(plan, &x, &y) == FUSE_OK);
  REQUIRE(get(y, 0) == 278 && get(y, 3) == 1763);
  x.shape = pair(1000, 1000);
  REQUIRE(getWorkspaceSize(plan, &x) == 2 * 1000 * 1000 * sizeof(float));
  fusePlanDestroy(plan);
}

static void testScalarsAreChecked(void) {
  FusePlan *plan = compile("function=window");
  const DLDataType index = {kDLInt, 64, 1};
  int64_t start = 2, total = 8, parts = 2;
  float first = 0;
  DLTensor in[] = {vector(6, 10), scalar(&start, index), scalar(&total, index),
                   scalar(&parts, index)};
  DLTensor out[] = {vector(4, -9), scalar(&first, kF32)};
  const int64_t starts[] = {3, -1, INT64_MAX};
  for (size_t i = 0; i < COUNT(starts); ++i) {
    start = starts[i];
    REQUIRE_ERROR(run(plan, in, out), FUSE_ERROR_INVALID_ARGUMENT,
                  "a slice reaches outside dimension 0 of argument 0");
  }
  start = 2;
  parts = 0;
  REQUIRE_ERROR(run(plan, in, out), FUSE_ERROR_INVALID_ARGUMENT, "by zero");
  parts = -2;
  REQUIRE_ERROR(run(plan, in, out), FUSE_ERROR_INVALID_ARGUMENT, "negative");
  parts = 9;
  REQUIRE_ERROR(run(plan, in, out), FUSE_ERROR_EXECUTION, "too many parts");
  REQUIRE(get(out[0], 0) == -9);
  parts = 2;
  REQUIRE(run(plan, in, out) == FUSE_OK);
  REQUIRE(get(out[0], 0) == 12 && get(out[0], 3) == 15 && first == 12);
  fusePlanDestroy(plan);
}

static void testKernelsReportFailures(void) {
  FusePlan *plan = compile("function=gather");
  DLTensor in[] = {vector(6, 10), vector(3, -1)};
  DLTensor out = vector(3, 0);
  REQUIRE_ERROR(run(plan, in, &out), FUSE_ERROR_EXECUTION,
                "a position is negative");
  in[1] = vector(3, 1e9);
  REQUIRE_ERROR(run(plan, in, &out), FUSE_ERROR_EXECUTION, "out of range");
  in[1] = vector(3, 3);
  REQUIRE(run(plan, in, &out) == FUSE_OK);
  REQUIRE(get(out, 0) == 13 && get(out, 2) == 15);
  fusePlanDestroy(plan);
}

static void testMissingThings(void) {
  FusePlan *plan = compile("function=elided");
  DLTensor out = vector(3, 0);
  REQUIRE_ERROR(run(plan, NULL, &out), FUSE_ERROR_EXECUTION,
                "resource 'weights' has no data");
  fusePlanDestroy(plan);

  plan = compile("function=external");
  float x = 0, y = 0;
  DLTensor in = scalar(&x, kF32);
  out = scalar(&y, kF32);
  REQUIRE_ERROR(run(plan, &in, &out), FUSE_ERROR_COMPILATION,
                "no_such_function");
  fusePlanDestroy(plan);
}

static void testBadInput(void) {
  const struct {
    const char *ir;
    const char *options;
    FuseStatus status;
    const char *message;
  } cases[] = {
      {"\nfunc.func @f(", NULL, FUSE_ERROR_COMPILATION, "<ir>:2:"},
      {"", NULL, FUSE_ERROR_COMPILATION, "no public function"},
      {"\xff\xfe", NULL, FUSE_ERROR_COMPILATION, "UTF-16"},
      {"%0 = stablehlo.abs %1", NULL, FUSE_ERROR_COMPILATION, "fuse-import"},
      {source, NULL, FUSE_ERROR_COMPILATION, "functions are 'add_mul', "},
      {source, "function=f", FUSE_ERROR_COMPILATION, "no function 'f'"},
      {source, "speed=11", FUSE_ERROR_INVALID_ARGUMENT, "no option 'speed'"},
      {source, "cache=on", FUSE_ERROR_INVALID_ARGUMENT, "true or false"},
  };
  for (size_t i = 0; i < COUNT(cases); ++i) {
    FusePlan *plan = NULL;
    REQUIRE_ERROR(fusePlanCompile(cases[i].ir, strlen(cases[i].ir),
                                  cases[i].options, &plan),
                  cases[i].status, cases[i].message);
    REQUIRE(!plan);
  }
}

int main(int argc, char **argv) {
  REQUIRE(argc == 3);
  readSource(argv[1]);
  openDevice(argv[2]);
  pool = allocate(kPoolSize);
  testFusedFunction();
  testArgumentsAreKept();
  testUnsafeOverlapIsRefused();
  testPiecesGoStraightToTheResult("function=packed");
  testPiecesGoStraightToTheResult("function=joined");
  testOnlyMergingNeedsContiguity();
  testWorkspaceIsReused();
  testScalarsAreChecked();
  testKernelsReportFailures();
  testMissingThings();
  testBadInput();
  release(pool);
  printf("passed on %s\n", device.name);
  return 0;
}
