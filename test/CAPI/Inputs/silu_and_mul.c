//===- silu_and_mul.c - A packed gate through the C API -------------------===//
//
// Usage: silu_and_mul DEVICE
//
// Compiles a plan for each shape and type, and compares it with
// silu(gate) * up, in which the activation is rounded as a framework would.
//
//===----------------------------------------------------------------------===//

#include "fuse-c/Compiler.h"
#include "support.h"

/// The input's sizes, up to a zero. The result has half of the last.
static const int64_t kShapes[][5] = {{2, 8},       {1024, 1024},
                                     {16, 8192},   {2, 128, 2048},
                                     {8, 1, 4096}, {2, 4, 16, 256}};

static const char kSource[] =
    "!element = %s\n"
    "!packed = tensor<%s%ldx!element>\n"
    "!half = tensor<%s%ldx!element>\n"
    "#all = affine_map<(%sc) -> (%sc)>\n"
    "func.func @silu_and_mul(%%x: !packed) -> !half {\n"
    "  %%gate = tensor.extract_slice %%x[%s0] [%s%ld] [%s1]\n"
    "      : !packed to !half\n"
    "  %%up = tensor.extract_slice %%x[%s%ld] [%s%ld] [%s1]\n"
    "      : !packed to !half\n"
    "  %%init = tensor.empty() : !half\n"
    "  %%silu = linalg.generic {indexing_maps = [#all, #all],\n"
    "      iterator_types = [%s\"parallel\"]}\n"
    "      ins(%%gate : !half) outs(%%init : !half) {\n"
    "  ^bb0(%%g: !element, %%unused: !element):\n"
    "    %%one = arith.constant 1.0 : !element\n"
    "    %%negated = arith.negf %%g : !element\n"
    "    %%exp = math.exp %%negated : !element\n"
    "    %%sum = arith.addf %%exp, %%one : !element\n"
    "    %%result = arith.divf %%g, %%sum : !element\n"
    "    linalg.yield %%result : !element\n"
    "  } -> !half\n"
    "  %%y = linalg.mul ins(%%silu, %%up : !half, !half)\n"
    "      outs(%%init : !half) -> !half\n"
    "  return %%y : !half\n"
    "}\n";

static FusePlan *compile(const char *type, DLTensor result) {
  // Each list has an entry for every dimension but the last.
  char shape[64] = "", sizes[64] = "", loops[64] = "";
  char zeros[64] = "", ones[64] = "", iterators[64] = "";
  for (int dim = 0; dim < result.ndim - 1; ++dim) {
    sprintf(shape + strlen(shape), "%ldx", (long)result.shape[dim]);
    sprintf(sizes + strlen(sizes), "%ld, ", (long)result.shape[dim]);
    sprintf(loops + strlen(loops), "r%d, ", dim);
    strcat(zeros, "0, ");
    strcat(ones, "1, ");
    strcat(iterators, "\"parallel\", ");
  }
  long width = (long)result.shape[result.ndim - 1];
  char ir[4096];
  int size = snprintf(ir, sizeof ir, kSource, type, shape, 2 * width, shape,
                      width, loops, loops, zeros, sizes, width, ones, zeros,
                      width, sizes, width, ones, iterators);
  FusePlan *plan = NULL;
  REQUIRE(fusePlanCompile(ir, size, NULL, &plan) == FUSE_OK);
  return plan;
}

static void test(const int64_t *sizes, const char *typeName, DLDataType type,
                 double tolerance) {
  int64_t inputShape[4], resultShape[4];
  int rank = 0;
  for (; sizes[rank]; ++rank)
    inputShape[rank] = resultShape[rank] = sizes[rank];
  int64_t width = resultShape[rank - 1] /= 2;
  DLTensor input = createTensor(type, rank, inputShape);
  DLTensor result = createTensor(type, rank, resultShape);
  DLTensor rounded = createTensor(type, 0, NULL);
  fillRandomly(input, -2, 2);

  FusePlan *plan = compile(typeName, result);
  REQUIRE(run(plan, &input, &result) == FUSE_OK);
  fusePlanDestroy(plan);

  for (int64_t i = 0, count = countElements(result); i < count; ++i) {
    int64_t source = i + i / width * width;
    double gate = get(input, source);
    set(rounded, 0, gate / (1 + exp(-gate)));
    set(rounded, 0, get(rounded, 0) * get(input, source + width));
    REQUIRE(isClose(get(result, i), get(rounded, 0), tolerance));
  }
  release(input.data);
  release(result.data);
  release(rounded.data);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  openDevice(argv[1]);
  for (size_t i = 0; i < COUNT(kShapes); ++i) {
    test(kShapes[i], "f16", kF16, 1e-3);
    test(kShapes[i], "bf16", kBF16, 1e-2);
    test(kShapes[i], "f32", kF32, 1e-6);
  }
  printf("%zu cases passed on %s\n", 3 * COUNT(kShapes), device.name);
  return 0;
}
