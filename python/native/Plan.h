//===- Plan.h - A compiled function as a Python object ----------*- C++ -*-===//

#ifndef FUSE_PYTHON_NATIVE_PLAN_H
#define FUSE_PYTHON_NATIVE_PLAN_H

#include "Object.h"

namespace mlir::fuse::python {

struct DestroyPlan {
  void operator()(FusePlan *plan) const { fusePlanDestroy(plan); }
};

using Plan = std::unique_ptr<FusePlan, DestroyPlan>;

bool definePlan(PyObject *module);

} // namespace mlir::fuse::python

#endif // FUSE_PYTHON_NATIVE_PLAN_H
