//===- Dispatcher.h - The hot path of an eager call -------------*- C++ -*-===//

#ifndef FUSE_PYTHON_NATIVE_DISPATCHER_H
#define FUSE_PYTHON_NATIVE_DISPATCHER_H

#include "Object.h"

namespace mlir::fuse::python {

bool defineDispatcher(PyObject *module);

} // namespace mlir::fuse::python

#endif // FUSE_PYTHON_NATIVE_DISPATCHER_H
