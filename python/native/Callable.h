//===- Callable.h - Calling Python cheaply ----------------------*- C++ -*-===//

#ifndef FUSE_PYTHON_NATIVE_CALLABLE_H
#define FUSE_PYTHON_NATIVE_CALLABLE_H

#include "Object.h"

namespace mlir::fuse::python {

/// A Python function. A builtin is called straight through its C pointer, since
/// the protocol of a call costs as much as the answer.
class Callable {
public:
  Callable() = default;
  explicit Callable(PyObject *callable) : function(retain(callable)) {
    if (!PyCFunction_Check(callable))
      return;
    convention = PyCFunction_GetFlags(callable);
    builtin = PyCFunction_GetFunction(callable);
    self = PyCFunction_GetSelf(callable);
  }

  explicit operator bool() const { return function != nullptr; }

  Ref operator()() const {
    return Ref(convention == METH_NOARGS ? builtin(self, nullptr)
                                         : PyObject_CallNoArgs(function.get()));
  }

  Ref operator()(PyObject *tuple) const {
    if (convention == METH_VARARGS)
      return Ref(builtin(self, tuple));
    if (convention == (METH_VARARGS | METH_KEYWORDS))
      return Ref(reinterpret_cast<PyCFunctionWithKeywords>(
          reinterpret_cast<void *>(builtin))(self, tuple, nullptr));
    return Ref(PyObject_CallObject(function.get(), tuple));
  }

private:
  Ref function;
  int convention = 0;
  PyCFunction builtin = nullptr;
  PyObject *self = nullptr;
};

} // namespace mlir::fuse::python

#endif // FUSE_PYTHON_NATIVE_CALLABLE_H
