//===- Dispatcher.cpp - The hot path of an eager call ---------------------===//
//
// Everything that Python decides about a call (its checks, its plan, how each
// tensor is seen as rows, what to allocate) depends on the call's geometry
// alone: the types, devices, sizes and strides, and the constants. So Python is
// asked once for each geometry, and later calls only fill in addresses.
//
//===----------------------------------------------------------------------===//

#include "Dispatcher.h"

#include "Framework.h"
#include "Plan.h"

#include <cstring>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace mlir::fuse::python {

namespace {
/// One tensor of a plan, as a view of an argument of the call or of a new
/// tensor.
struct Operand {
  /// The tensor's position in the call, unless `allocate(*request)` makes it.
  size_t position = 0;
  Ref allocate, request;
  std::vector<int64_t> shape, strides;

  DLTensor apply(DLTensor tensor) {
    tensor.ndim = static_cast<int32_t>(shape.size());
    tensor.shape = shape.data();
    tensor.strides = strides.data();
    return tensor;
  }
};

struct Launch {
  std::string geometry;
  Ref planObject;
  FusePlan *plan = nullptr;
  std::vector<Operand> arguments, results;
  std::optional<size_t> workspaceSize;
};

struct Dispatcher {
  Ref frameworkObject, prepare;
  const Framework *framework = nullptr;
  /// By `Launch::geometry`. Shared, because another thread may clear the table
  /// during a launch.
  std::unordered_map<std::string_view, std::shared_ptr<Launch>> launches;
};

/// The arguments of a call. Those that are not tensors have an empty view.
struct Call {
  explicit Call(PyObject *const *objects) : objects(objects) {}

  template <typename T>
  void record(const T &value) {
    static_assert(sizeof(T) <= sizeof(int64_t));
    std::memcpy(&words.emplace_back(), &value, sizeof(T));
  }

  std::string_view getGeometry() const {
    return {reinterpret_cast<const char *>(words.data()),
            words.size() * sizeof(int64_t)};
  }

  PyObject *const *objects;
  /// A call of common size takes nothing from the heap.
  char stack[4096];
  std::pmr::monotonic_buffer_resource memory{stack, sizeof(stack)};
  std::pmr::vector<Tensor> tensors{&memory};
  std::pmr::vector<int64_t> words{&memory};
};
} // namespace

/// Bounds the memory of a process whose shapes never repeat.
constexpr size_t kMaxLaunches = 4096;

static bool isConstant(PyObject *object) {
  return object == Py_None || PyFloat_CheckExact(object) ||
         PyUnicode_CheckExact(object) || PyLong_CheckExact(object) ||
         PyBool_Check(object);
}

static bool recordConstant(PyObject *object, Call &call) {
  if (object == Py_None) {
    call.record('n');
  } else if (PyUnicode_CheckExact(object)) {
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text)
      return false;
    call.record('s');
    call.record(size);
    size_t start = call.words.size();
    call.words.resize(start + size / sizeof(int64_t) + 1);
    std::memcpy(&call.words[start], text, size);
  } else {
    double number = PyFloat_AsDouble(object);
    if (PyErr_Occurred())
      return false;
    call.record('f');
    call.record(number);
  }
  return true;
}

static bool describeCall(const Framework &framework, size_t count, Call &call) {
  call.tensors.resize(count);
  call.words.reserve(count * 12);
  for (size_t i = 0; i < count; ++i) {
    if (isConstant(call.objects[i])) {
      if (!recordConstant(call.objects[i], call))
        return false;
      continue;
    }
    if (!framework.describe(call.objects[i], call.tensors[i]))
      return false;
    const DLTensor &view = call.tensors[i].view;
    call.record('t');
    call.record(view.device);
    call.record(view.dtype);
    call.record(view.ndim);
    for (int32_t dimension = 0; dimension < view.ndim; ++dimension) {
      call.record(view.shape[dimension]);
      call.record(view.strides ? view.strides[dimension] : INT64_MIN);
    }
  }
  return true;
}

static bool parseSource(PyObject *source, Operand &operand) {
  if (PyLong_Check(source)) {
    operand.position = PyLong_AsSize_t(source);
    return !PyErr_Occurred();
  }
  PyObject *allocate = nullptr;
  PyObject *request = nullptr;
  if (!PyArg_ParseTuple(source, "OO!", &allocate, &PyTuple_Type, &request))
    return false;
  operand.allocate = retain(allocate);
  operand.request = retain(request);
  return true;
}

static bool parseOperands(PyObject *tuple, const Call &call,
                          std::vector<Operand> &operands) {
  return forEach(tuple, [&](PyObject *entry) {
    PyObject *source = nullptr;
    PyObject *shape = nullptr;
    PyObject *strides = nullptr;
    Operand &operand = operands.emplace_back();
    if (!PyArg_ParseTuple(entry, "OOO", &source, &shape, &strides) ||
        !parseIntegers(shape, operand.shape) ||
        !parseIntegers(strides, operand.strides) ||
        !parseSource(source, operand))
      return false;
    if (operand.position < call.tensors.size() &&
        operand.shape.size() == operand.strides.size())
      return true;
    PyErr_Format(PyExc_ValueError, "malformed operand %R", entry);
    return false;
  });
}

static std::shared_ptr<Launch> findLaunch(Dispatcher &self, const Call &call) {
  auto found = self.launches.find(call.getGeometry());
  if (found != self.launches.end())
    return found->second;

  Ref objects(makeTuple(call.tensors.size(),
                        [&](size_t i) { return Py_NewRef(call.objects[i]); }));
  Ref answer(objects ? PyObject_CallObject(self.prepare.get(), objects.get())
                     : nullptr);
  PyObject *plan = nullptr;
  PyObject *arguments = nullptr;
  PyObject *results = nullptr;
  auto launch = std::make_shared<Launch>();
  if (!answer ||
      !PyArg_ParseTuple(answer.get(), "O!OO", Box<Plan>::type, &plan,
                        &arguments, &results) ||
      !parseOperands(arguments, call, launch->arguments) ||
      !parseOperands(results, call, launch->results))
    return nullptr;
  if (launch->results.empty()) {
    PyErr_SetString(PyExc_ValueError, "a launch needs a result");
    return nullptr;
  }
  launch->planObject = retain(plan);
  launch->plan = Box<Plan>::get(plan).get();

  if (self.launches.size() >= kMaxLaunches)
    self.launches.clear();
  launch->geometry = call.getGeometry();
  self.launches.emplace(launch->geometry, launch);
  return launch;
}

/// Gives the launch its workspace, on the device of `like`. The framework's
/// allocator orders its reuse on the stream, so `owner` may die after the run.
static bool provideWorkspace(const Framework &framework, Launch &launch,
                             const DLTensor *arguments, PyObject *like,
                             FuseContext &context, Ref &owner) {
  if (!launch.workspaceSize) {
    size_t size = 0;
    if (!callLibrary([&] {
          return fusePlanGetWorkspaceSize(launch.plan, &context, arguments,
                                          launch.arguments.size(), &size);
        }))
      return false;
    launch.workspaceSize = size;
  }
  context.workspaceSize = *launch.workspaceSize;
  if (context.workspaceSize == 0)
    return true;
  owner = framework.allocateBytes(like, context.workspaceSize);
  Tensor tensor;
  if (!owner || !framework.describe(owner.get(), tensor))
    return false;
  context.workspace =
      static_cast<char *>(tensor.view.data) + tensor.view.byte_offset;
  return true;
}

static PyObject *launchCall(Dispatcher &self, Call &call) {
  const Framework &framework = *self.framework;
  std::shared_ptr<Launch> launch = findLaunch(self, call);
  if (!launch)
    return nullptr;

  size_t numArguments = launch->arguments.size();
  size_t numResults = launch->results.size();
  std::pmr::vector<DLTensor> views(&call.memory);
  views.reserve(numArguments + numResults);
  for (Operand &operand : launch->arguments)
    views.push_back(operand.apply(call.tensors[operand.position].view));

  Ref results(makeTuple(numResults, [&](size_t i) -> PyObject * {
    Operand &operand = launch->results[i];
    Ref result = operand.allocate
                     ? Ref(PyObject_CallObject(operand.allocate.get(),
                                               operand.request.get()))
                     : retain(call.objects[operand.position]);
    Tensor tensor;
    if (!result || !framework.describe(result.get(), tensor))
      return nullptr;
    views.push_back(operand.apply(tensor.view));
    return result.release();
  }));

  FuseContext context = FUSE_CONTEXT_INIT;
  Ref workspace;
  if (!results ||
      !framework.getCurrentStream(views.back().device, context.stream) ||
      !provideWorkspace(framework, *launch, views.data(),
                        PyTuple_GetItem(results.get(), 0), context,
                        workspace) ||
      !callLibrary([&] {
        return fusePlanRun(launch->plan, &context, views.data(), numArguments,
                           views.data() + numArguments, numResults);
      }))
    return nullptr;
  return results.release();
}

static PyObject *run(PyObject *object, PyObject *const *arguments,
                     Py_ssize_t count) {
  Dispatcher &self = Box<Dispatcher>::get(object);
  Call call(arguments);
  if (!describeCall(*self.framework, count, call))
    return nullptr;
  return launchCall(self, call);
}

static PyObject *tryRun(PyObject *object, PyObject *const *arguments,
                        Py_ssize_t count) {
  Dispatcher &self = Box<Dispatcher>::get(object);
  for (Py_ssize_t i = 0; i < count; ++i)
    if (!isConstant(arguments[i]) && !self.framework->isPlain(arguments[i]))
      Py_RETURN_NONE;
  if (self.framework->isObserving())
    Py_RETURN_NONE;
  Call call(arguments);
  if (describeCall(*self.framework, count, call))
    return launchCall(self, call);
  // A tensor without memory of its own, such as a batched or a meta one.
  PyErr_Clear();
  Py_RETURN_NONE;
}

static PyObject *clear(PyObject *object, PyObject *) {
  Box<Dispatcher>::get(object).launches.clear();
  Py_RETURN_NONE;
}

static PyObject *construct(PyTypeObject *, PyObject *arguments, PyObject *) {
  PyObject *framework = nullptr;
  PyObject *prepare = nullptr;
  if (!PyArg_ParseTuple(arguments, "O!O", Box<Framework>::type, &framework,
                        &prepare))
    return nullptr;
  Ref object = Box<Dispatcher>::create();
  if (!object)
    return nullptr;
  Dispatcher &self = Box<Dispatcher>::get(object.get());
  self.frameworkObject = retain(framework);
  self.framework = &Box<Framework>::get(framework);
  self.prepare = retain(prepare);
  return object.release();
}

bool defineDispatcher(PyObject *module) {
  auto fastCall = [](auto *function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(function));
  };
  static PyMethodDef methods[] = {
      {"run", fastCall(run), METH_FASTCALL, nullptr},
      {"try_run", fastCall(tryRun), METH_FASTCALL, nullptr},
      {"clear", clear, METH_NOARGS, nullptr},
      {}};
  return Box<Dispatcher>::define(module, "mlir_fuse._native.Dispatcher",
                                 construct, methods);
}

} // namespace mlir::fuse::python
