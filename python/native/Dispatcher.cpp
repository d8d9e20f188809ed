//===- Dispatcher.cpp - The hot path of an eager call ---------------------===//
//
// Everything that Python decides about a call (its checks, its plan, how each
// tensor is seen as rows, what to allocate) depends on the call's geometry
// alone: the types, devices, sizes and strides, and the constants. So Python is
// asked once for each geometry, and later calls only fill in addresses.
//
// Whether a call may go round the framework at all takes several questions
// about each tensor and about the thread, which cost more than the runtime's
// checks. A guard asks one: whether all is as it was in a call that was
// allowed.
//
//===----------------------------------------------------------------------===//

#include "Dispatcher.h"

#include "Call.h"
#include "Framework.h"
#include "Plan.h"

#include <algorithm>
#include <deque>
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
  Callable allocate;
  Ref request;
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
  /// One for each kind of direct call that has had this geometry. Another
  /// thread may add one while one is asked, so they must not move.
  std::deque<Guard> guards;
};

struct Dispatcher {
  Ref frameworkObject, prepare;
  const Framework *framework = nullptr;
  /// By `Launch::geometry`. Shared, because another thread may clear the table
  /// during a launch.
  std::unordered_map<std::string_view, std::shared_ptr<Launch>> launches;
  /// Counts the calls of `clear`.
  size_t generation = 0;
};
} // namespace

/// Bounds the memory of a process whose shapes never repeat.
constexpr size_t kMaxLaunches = 4096;
/// Bounds the time that a call spends on guards which it does not pass.
constexpr size_t kMaxGuards = 3;

static bool parseSource(PyObject *source, Operand &operand) {
  if (PyLong_Check(source)) {
    operand.position = PyLong_AsSize_t(source);
    return !PyErr_Occurred();
  }
  PyObject *allocate = nullptr;
  PyObject *request = nullptr;
  if (!PyArg_ParseTuple(source, "OO!", &allocate, &PyTuple_Type, &request))
    return false;
  operand.allocate = Callable(allocate);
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
    if (operand.position < call.count &&
        operand.shape.size() == operand.strides.size())
      return true;
    PyErr_Format(PyExc_ValueError, "malformed operand %R", entry);
    return false;
  });
}

static std::shared_ptr<Launch> findLaunch(Dispatcher &self, const Call &call) {
  auto found = self.launches.find(call.getGeometry());
  return found == self.launches.end() ? nullptr : found->second;
}

static std::shared_ptr<Launch> prepareLaunch(Dispatcher &self,
                                             const Call &call) {
  size_t generation = self.generation;
  Ref objects(makeTuple(call.count,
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

  // What was prepared before another thread's `clear` serves this call alone.
  if (generation != self.generation)
    return launch;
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

static PyObject *launchCall(const Framework &framework, Launch &launch,
                            Call &call) {
  size_t numArguments = launch.arguments.size();
  size_t numResults = launch.results.size();
  std::pmr::vector<DLTensor> views(&call.memory);
  views.reserve(numArguments + numResults);
  for (Operand &operand : launch.arguments)
    views.push_back(operand.apply(call.tensors[operand.position].view));

  Ref results(makeTuple(numResults, [&](size_t i) -> PyObject * {
    Operand &operand = launch.results[i];
    if (!operand.allocate) {
      views.push_back(operand.apply(call.tensors[operand.position].view));
      return Py_NewRef(call.objects[operand.position]);
    }
    Ref result = operand.allocate(operand.request.get());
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
      !provideWorkspace(framework, launch, views.data(),
                        PyTuple_GetItem(results.get(), 0), context,
                        workspace) ||
      !callLibrary([&] {
        return fusePlanRun(launch.plan, &context, views.data(), numArguments,
                           views.data() + numArguments, numResults);
      }))
    return nullptr;
  return results.release();
}

static PyObject *run(PyObject *object, PyObject *const *arguments,
                     Py_ssize_t count) {
  Dispatcher &self = Box<Dispatcher>::get(object);
  Call call(arguments, count);
  if (!call.describe(*self.framework))
    return nullptr;
  std::shared_ptr<Launch> launch = findLaunch(self, call);
  if (!launch)
    launch = prepareLaunch(self, call);
  return launch ? launchCall(*self.framework, *launch, call) : nullptr;
}

static PyObject *tryRun(PyObject *object, PyObject *const *arguments,
                        Py_ssize_t count) {
  Dispatcher &self = Box<Dispatcher>::get(object);
  const Framework &framework = *self.framework;
  auto isPlain = [&](PyObject *argument) {
    return framework.hasPlainType(argument) || isConstant(argument);
  };
  if (!std::all_of(arguments, arguments + count, isPlain))
    Py_RETURN_NONE;
  Call call(arguments, count);
  if (!call.describe(framework)) {
    // A tensor without memory of its own, such as a batched or a meta one.
    PyErr_Clear();
    Py_RETURN_NONE;
  }
  Ref tensors = call.getDistinctTensors();
  if (!tensors)
    return nullptr;

  std::shared_ptr<Launch> launch = findLaunch(self, call);
  for (size_t i = 0; launch && i < launch->guards.size(); ++i)
    if (framework.passes(launch->guards[i], tensors.get()))
      return launchCall(framework, *launch, call);

  if (!framework.allowsDirectCall(tensors.get()))
    Py_RETURN_NONE;
  if (!launch)
    launch = prepareLaunch(self, call);
  if (!launch)
    return nullptr;
  if (launch->guards.size() < kMaxGuards) {
    Guard guard;
    if (!framework.makeGuard(tensors.get(), guard))
      return nullptr;
    launch->guards.push_back(std::move(guard));
  }
  return launchCall(framework, *launch, call);
}

static PyObject *clear(PyObject *object, PyObject *) {
  Dispatcher &self = Box<Dispatcher>::get(object);
  ++self.generation;
  self.launches.clear();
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
