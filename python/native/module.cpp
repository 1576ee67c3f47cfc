// opdiff._harness: the C backend table over a Python object, and the worker's loop.
#include "harness/worker/file_uses.hpp"
#include "harness/worker/serve.hpp"
#include "python/native/call.hpp"
#include "python/native/capsule.hpp"
#include "python/native/error_model.hpp"
#include "python/native/ops.hpp"

namespace opdiff::python {
namespace {

PyObject* host = nullptr;  // An opdiff.host.Host. The caller of `serve_host` holds the reference.

const char* text_of(PyObject* text) {
  const char* bytes = PyUnicode_AsUTF8AndSize(text, nullptr);
  check(bytes != nullptr);
  return bytes;
}

// Python answers with a status and a message. It catches its own exceptions, since it formats them best.
template <class Context, class Ask>
opdiff_status status_of(Context* context, Ask ask) {
  const Lock lock;
  try {
    const Object answer = ask();
    int status = OPDIFF_FAILED;
    PyObject* message = nullptr;
    check(PyArg_ParseTuple(answer.get(), "iU", &status, &message) != 0);
    context->message(context, text_of(message));
    return static_cast<opdiff_status>(status);
  } catch (const Raised& error) {
    PyErr_WriteUnraisable(host);
    context->message(context, error.what());
    return OPDIFF_FAILED;
  }
}

void describe(opdiff_session* session) {
  const auto member = [](const char* name) { return own(PyObject_GetAttrString(host, name)); };
  static const std::string ops = text_of(member("ops").get());
  session->ops = ops.c_str();
  static const std::string features = text_of(member("features").get());
  session->features = features.c_str();
  session->device_type = PyObject_IsTrue(member("on_gpu").get()) == 1 ? kDLCUDA : kDLCPU;
  const Object facts = member("facts");
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(facts.get(), &place, &key, &value) != 0;) {
    session->describe(session, text_of(key), text_of(value));
  }
}

opdiff_status open(opdiff_session* session) {
  const opdiff_status status = status_of(session, [] { return own(PyObject_CallMethod(host, "open", nullptr)); });
  if (status != OPDIFF_OK) return status;
  const Lock lock;
  describe(session);
  return OPDIFF_OK;
}

opdiff_status step(const char* name, opdiff_call* call) {
  return status_of(call, [&] {
    if (call->state == nullptr) call->state = wrap_call(call).release();
    return own(PyObject_CallMethod(host, "step", "sO", name, static_cast<PyObject*>(call->state)));
  });
}

void release(opdiff_call* call) {
  step("release", call);
  const Lock lock;
  if (const Object held{static_cast<PyObject*>(call->state)}) end_call(held.get());
}

Object serve_host(PyObject* /*module*/, PyObject* arguments) {
  static const opdiff_backend table{OPDIFF_BACKEND_HEAD,
                                    kDLCPU,
                                    [](opdiff_call* call) { return step("run", call); },
                                    nullptr,
                                    [](opdiff_call* call) { return step("backward", call); },
                                    [](opdiff_call* call) { return step("query", call); },
                                    [](opdiff_call* call) { return step("prepare", call); },
                                    release,
                                    open};
  const char* library_folder = nullptr;
  check(PyArg_ParseTuple(arguments, "Oy", &host, &library_folder) != 0);
  {
    const Unlock unlock;
    serve([] { return &table; }, {.library_folder = library_folder});
  }
  return none();
}

Object note_file(PyObject* /*module*/, PyObject* arguments) {
  int kind = 0;
  const char* path = nullptr;
  const char* name = nullptr;
  check(PyArg_ParseTuple(arguments, "iyy", &kind, &path, &name) != 0);
  note_file_use(static_cast<FileUse::Kind>(kind), path, name);
  return none();
}

}  // namespace
}  // namespace opdiff::python

PyMODINIT_FUNC PyInit__harness() {
  using namespace opdiff::python;
  static PyMethodDef functions[]{{"serve", exported<serve_host>, METH_VARARGS},
                                 {"serve_ops", exported<serve_python_ops>, METH_VARARGS},
                                 {"note_file", exported<note_file>, METH_VARARGS},
                                 {"operation_errors", exported<operation_errors>, METH_VARARGS},
                                 {"sum_errors", exported<sum_errors>, METH_VARARGS},
                                 {"capsule", exported<capsule>, METH_VARARGS},
                                 {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_harness", nullptr, -1, functions};
  return PyModule_Create(&definition);
}
