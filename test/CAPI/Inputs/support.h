//===- support.h - What the C test programs share -----------------*- C -*-===//
//
// Tensors live in memory that both the host and the device under test can
// reach. The vendors' drivers are opened at run time, so no toolkit is needed.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_TEST_CAPI_SUPPORT_H
#define FUSE_TEST_CAPI_SUPPORT_H

#include "fuse-c/Runtime.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                     \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "%s:%d: %s failed; the last error is '%s'\n", __FILE__,  \
              __LINE__, #condition, fuseGetLastError());                       \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const DLDataType kF16 = {kDLFloat, 16, 1};
static const DLDataType kBF16 = {kDLBfloat, 16, 1};
static const DLDataType kF32 = {kDLFloat, 32, 1};

//===----------------------------------------------------------------------===//
// The device
//===----------------------------------------------------------------------===//

static struct {
  const char *name;
  DLDevice id;
  int (*allocate)(void **, size_t, unsigned);
  int (*release)(void *);
  int (*synchronize)(void);
} device;

static inline void *findSymbol(void *library, const char *name) {
  void *symbol = library ? dlsym(library, name) : NULL;
  if (!symbol) {
    fprintf(stderr, "no driver for %s has %s\n", device.name, name);
    exit(1);
  }
  return symbol;
}

/// `name` is as in `FuseContext`.
static inline void openDevice(const char *name) {
  int ordinal = 0;
  device.name = name;
  device.id = (DLDevice){kDLCPU, 0};
  if (sscanf(name, "cuda:%d", &ordinal) == 1) {
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW);
    int (*init)(unsigned) = findSymbol(cuda, "cuInit");
    int (*retain)(void **, int) = findSymbol(cuda, "cuDevicePrimaryCtxRetain");
    int (*setCurrent)(void *) = findSymbol(cuda, "cuCtxSetCurrent");
    void *context = NULL;
    REQUIRE(!init(0) && !retain(&context, ordinal) && !setCurrent(context));
    device.id = (DLDevice){kDLCUDA, ordinal};
    device.allocate = findSymbol(cuda, "cuMemAllocManaged");
    device.release = findSymbol(cuda, "cuMemFree_v2");
    device.synchronize = findSymbol(cuda, "cuCtxSynchronize");
  } else if (sscanf(name, "hip:%d", &ordinal) == 1) {
    void *hip = dlopen("libamdhip64.so", RTLD_NOW);
    int (*setDevice)(int) = findSymbol(hip, "hipSetDevice");
    REQUIRE(!setDevice(ordinal));
    device.id = (DLDevice){kDLROCM, ordinal};
    device.allocate = findSymbol(hip, "hipMallocManaged");
    device.release = findSymbol(hip, "hipFree");
    device.synchronize = findSymbol(hip, "hipDeviceSynchronize");
  }
}

/// Gives zeroed memory.
static inline void *allocate(size_t bytes) {
  void *memory = NULL;
  if (device.allocate)
    REQUIRE(!device.allocate(&memory, bytes + 1, /*global=*/1));
  else
    REQUIRE((memory = malloc(bytes + 1)));
  return memset(memory, 0, bytes);
}

static inline void release(void *memory) {
  if (device.release)
    REQUIRE(!device.release(memory));
  else
    free(memory);
}

/// Runs `plan` with the workspace that it asks for, and waits for it.
static inline FuseStatus run(FusePlan *plan, const DLTensor *arguments,
                             const DLTensor *results) {
  const FuseSignature *signature = fusePlanGetSignature(plan);
  FuseContext context = FUSE_CONTEXT_INIT;
  context.device = device.name;
  FuseStatus status =
      fusePlanGetWorkspaceSize(plan, &context, arguments,
                               signature->numArguments, &context.workspaceSize);
  if (status != FUSE_OK)
    return status;
  context.workspace = allocate(context.workspaceSize);
  memset(context.workspace, 0xff, context.workspaceSize);
  status = fusePlanRun(plan, &context, arguments, signature->numArguments,
                       results, signature->numResults);
  REQUIRE(!device.synchronize || !device.synchronize());
  release(context.workspace);
  return status;
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

static inline int64_t countElements(DLTensor tensor) {
  int64_t count = 1;
  for (int dim = 0; dim < tensor.ndim; ++dim)
    count *= tensor.shape[dim];
  return count;
}

/// A dense tensor of zeros. `shape` must outlive it.
static inline DLTensor createTensor(DLDataType type, int rank, int64_t *shape) {
  DLTensor tensor = {NULL, device.id, rank, type, shape, NULL, 0};
  tensor.data = allocate(countElements(tensor) * type.bits / 8);
  return tensor;
}

/// The address of the element that is `index` in row-major order.
static inline void *locate(DLTensor tensor, int64_t index) {
  int64_t offset = tensor.strides ? 0 : index;
  for (int dim = tensor.ndim - 1; tensor.strides && dim >= 0; --dim) {
    offset += index % tensor.shape[dim] * tensor.strides[dim];
    index /= tensor.shape[dim];
  }
  return (char *)tensor.data + tensor.byte_offset +
         offset * (tensor.dtype.bits / 8);
}

/// The stored bits of the fraction, and the least exponent of a normal number.
static inline int getFractionBits(DLDataType type) {
  return type.code == kDLBfloat ? 7 : 10;
}
static inline int getLeastExponent(DLDataType type) {
  return type.code == kDLBfloat ? -126 : -14;
}

/// Reads an element of f32, f16 or bf16.
static inline double get(DLTensor tensor, int64_t index) {
  if (tensor.dtype.bits == 32)
    return *(float *)locate(tensor, index);
  unsigned bits = *(uint16_t *)locate(tensor, index);
  int width = getFractionBits(tensor.dtype);
  int exponent = (int)((bits & 0x7fff) >> width);
  unsigned fraction = bits & ((1U << width) - 1);
  if (exponent == 0x7fff >> width)
    return NAN;
  double size = ldexp(fraction + (exponent ? 1U << width : 0),
                      getLeastExponent(tensor.dtype) - width +
                          (exponent ? exponent - 1 : 0));
  return bits & 0x8000 ? -size : size;
}

/// Rounds `value`, which is within the type's range, to nearest even.
static inline void set(DLTensor tensor, int64_t index, double value) {
  if (tensor.dtype.bits == 32) {
    *(float *)locate(tensor, index) = (float)value;
    return;
  }
  int width = getFractionBits(tensor.dtype);
  int least = getLeastExponent(tensor.dtype);
  int exponent = fabs(value) < ldexp(1, least) ? least : ilogb(value);
  long bits = ((long)(exponent - least) << width) +
              lrint(ldexp(fabs(value), width - exponent));
  *(uint16_t *)locate(tensor, index) = bits | (value < 0 ? 0x8000 : 0);
}

static inline void fillRandomly(DLTensor tensor, double least, double most) {
  for (int64_t i = 0, count = countElements(tensor); i < count; ++i)
    set(tensor, i, least + (most - least) * rand() / RAND_MAX);
}

static inline int isClose(double found, double wanted, double tolerance) {
  return fabs(found - wanted) <= tolerance + tolerance * fabs(wanted);
}

#endif // FUSE_TEST_CAPI_SUPPORT_H
