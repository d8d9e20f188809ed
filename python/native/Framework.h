//===- Framework.h - What a dispatcher asks of a framework ------*- C++ -*-===//

#ifndef FUSE_PYTHON_NATIVE_FRAMEWORK_H
#define FUSE_PYTHON_NATIVE_FRAMEWORK_H

#include "Tensor.h"

#include <utility>

namespace mlir::fuse::python {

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
  /// Each function, with what it returns while nothing observes.
  std::vector<std::pair<Ref, Ref>> modes;
  Ref isRecordingGradients, requiresGradient, isLazy;
  Ref toCapsule, currentStream, newBytes;
  const ExchangeApi *exchange = nullptr;
};

bool defineFramework(PyObject *module);

} // namespace mlir::fuse::python

#endif // FUSE_PYTHON_NATIVE_FRAMEWORK_H
