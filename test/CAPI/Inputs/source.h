//===- source.h - Plans of the functions in a file ----------------*- C -*-===//

#ifndef FUSE_TEST_CAPI_SOURCE_H
#define FUSE_TEST_CAPI_SOURCE_H

#include "fuse-c/Compiler.h"
#include "support.h"

static char source[1 << 16];
static size_t sourceSize;

static inline void readSource(const char *path) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file);
  sourceSize = fread(source, 1, sizeof source, file);
  REQUIRE(feof(file));
  fclose(file);
}

static inline FusePlan *compile(const char *options) {
  FusePlan *plan = NULL;
  REQUIRE(fusePlanCompile(source, sourceSize, options, &plan) == FUSE_OK);
  return plan;
}

#endif // FUSE_TEST_CAPI_SOURCE_H
