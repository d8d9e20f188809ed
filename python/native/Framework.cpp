//===- Framework.cpp - What a dispatcher asks of a framework --------------===//

#include "Framework.h"

#include <algorithm>

namespace mlir::fuse::python {

void Query::set(PyObject *callable) {
  function = retain(callable);
  if (PyCFunction_Check(callable) &&
      PyCFunction_GetFlags(callable) == METH_NOARGS) {
    builtin = PyCFunction_GetFunction(callable);
    self = PyCFunction_GetSelf(callable);
  }
}

Ref Query::operator()() const {
  return Ref(builtin ? builtin(self, nullptr)
                     : PyObject_CallNoArgs(function.get()));
}

bool Framework::parse(PyObject *arguments) {
  PyObject *types = nullptr;
  PyObject *modeTable = nullptr;
  PyObject *callables[6] = {};
  int useExchange = 0;
  if (!PyArg_ParseTuple(arguments, "OOOOOOOOp", &types, &modeTable,
                        &callables[0], &callables[1], &callables[2],
                        &callables[3], &callables[4], &callables[5],
                        &useExchange))
    return false;
  PyObject **next = callables;
  isRecordingGradients.set(*next++);
  for (Ref *field :
       {&gradientAttribute, &isLazy, &toCapsule, &currentStream, &newBytes})
    *field = retain(*next++);

  auto addType = [&](PyObject *type) {
    plainTypes.push_back(retain(type));
    return true;
  };
  auto addMode = [&](PyObject *entry) {
    PyObject *function = nullptr;
    PyObject *idle = nullptr;
    if (!PyArg_ParseTuple(entry, "OO", &function, &idle))
      return false;
    modes.push_back({Query(), retain(idle)});
    modes.back().query.set(function);
    return true;
  };
  if (!forEach(types, addType) || !forEach(modeTable, addMode))
    return false;
  if (useExchange && !plainTypes.empty())
    exchange = findExchangeApi(plainTypes.front().get());
  return true;
}

/// An exception counts as "no", and sends the call down the slow path, which
/// meets it again with a better message.
static bool equals(const Ref &answer, PyObject *expected) {
  if (answer.get() == expected)
    return true;
  int result =
      answer ? PyObject_RichCompareBool(answer.get(), expected, Py_EQ) : -1;
  if (result < 0)
    PyErr_Clear();
  return result > 0;
}

static Ref call(const Ref &function, PyObject *argument) {
  return Ref(PyObject_CallFunctionObjArgs(function.get(), argument, nullptr));
}

bool Framework::isObserving() const {
  return std::any_of(modes.begin(), modes.end(), [](const Mode &mode) {
    return !equals(mode.query(), mode.idle.get());
  });
}

bool Framework::isPlain(PyObject *object) const {
  auto *type = reinterpret_cast<PyObject *>(Py_TYPE(object));
  return std::any_of(plainTypes.begin(), plainTypes.end(),
                     [&](const Ref &plain) { return plain.get() == type; }) &&
         (equals(Ref(PyObject_GetAttr(object, gradientAttribute.get())),
                 Py_False) ||
          equals(isRecordingGradients(), Py_False)) &&
         equals(call(isLazy, object), Py_False);
}

bool Framework::describe(PyObject *object, Tensor &tensor) const {
  if (exchange)
    return exchange->describe(object, &tensor.view) == 0;
  return openCapsule(call(toCapsule, object), tensor);
}

bool Framework::getCurrentStream(DLDevice device, void *&stream) const {
  if (device.device_type == kDLCPU)
    return true;
  if (exchange)
    return exchange->getCurrentStream(device.device_type, device.device_id,
                                      &stream) == 0;
  Ref handle(PyObject_CallFunction(currentStream.get(), "i", device.device_id));
  if (handle)
    stream = PyLong_AsVoidPtr(handle.get());
  return !PyErr_Occurred();
}

Ref Framework::allocateBytes(PyObject *like, size_t size) const {
  return Ref(PyObject_CallFunction(newBytes.get(), "On", like,
                                   static_cast<Py_ssize_t>(size)));
}

static PyObject *construct(PyTypeObject *, PyObject *arguments, PyObject *) {
  Ref self = Box<Framework>::create();
  if (!self || !Box<Framework>::get(self.get()).parse(arguments))
    return nullptr;
  return self.release();
}

bool defineFramework(PyObject *module) {
  static PyMethodDef methods[] = {{}};
  return Box<Framework>::define(module, "mlir_fuse._native.Framework",
                                construct, methods);
}

} // namespace mlir::fuse::python
