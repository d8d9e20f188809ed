//===- Compiled.cpp - Programs from the compiler --------------------------===//

#include "Support/Compiled.h"
#include "fuse-c/Compiler.h"

#include <cstdlib>
#include <fstream>
#include <iterator>

Plan compile(const std::string &function, const std::string &options) {
  const char *path = std::getenv("FUSE_TEST_OPERATORS");
  EXPECT_NE(path, nullptr) << "FUSE_TEST_OPERATORS must name operators.mlir";
  std::ifstream file(path ? path : "");
  std::string ir(std::istreambuf_iterator<char>(file), {});
  std::string all = "cache=false function=" + function + " " + options;
  FusePlan *plan = nullptr;
  EXPECT_TRUE(
      succeeds(fusePlanCompile(ir.data(), ir.size(), all.c_str(), &plan)));
  return {plan, fusePlanDestroy};
}

Plan makePlan(Operator op) {
  constexpr const char *names[] = {"rms_norm", "silu_mul", "gelu_mul"};
  return compile(names[static_cast<size_t>(op)]);
}

bool kernelsCompute() { return !Vendor::get().isStandIn(); }
