//===- Framework.h - What a dispatcher asks of a framework ------*- C++ -*-===//

#ifndef FUSE_PYTHON_NATIVE_FRAMEWORK_H
#define FUSE_PYTHON_NATIVE_FRAMEWORK_H

#include "Tensor.h"

namespace mlir::fuse::python {

/// A Python function without arguments. A builtin is called straight through
/// its C pointer, since the protocol of a call costs as much as the answer.
class Query {
public:
  void set(PyObject *callable);
  Ref operator()() const;

private:
  Ref function;
  PyCFunction builtin = nullptr;
  PyObject *self = nullptr;
};

/// A tensor library, described by Python callables so that nothing here is
/// built against it. `Framework` in _native.pyi documents the fields.
class Framework {
public:
  bool parse(PyObject *arguments);

  /// Whether the library is in a mode that must see each operation.
  bool isObserving() const;
  /// Whether `object` is a tensor that needs nothing but its memory read.
  bool isPlain(PyObject *object) const;

  bool describe(PyObject *object, Tensor &tensor) const;
  bool getCurrentStream(DLDevice device, void *&stream) const;
  Ref allocateBytes(PyObject *like, size_t size) const;

private:
  std::vector<Ref> plainTypes;
  struct Mode {
    Query query;
    /// The answer while nothing observes.
    Ref idle;
  };
  std::vector<Mode> modes;
  Query isRecordingGradients;
  Ref gradientAttribute, isLazy;
  Ref toCapsule, currentStream, newBytes;
  const ExchangeApi *exchange = nullptr;
};

bool defineFramework(PyObject *module);

} // namespace mlir::fuse::python

#endif // FUSE_PYTHON_NATIVE_FRAMEWORK_H
