// opdiff._native: the C backend table over a Python object, and the worker's loop.
#include <nanobind/stl/string.h>

#include "harness/worker/serve.hpp"
#include "python/native/call.hpp"

namespace nb = nanobind;

namespace opdiff::python {
namespace {

nb::handle host;  // An opdiff.host.Host. `serve_host` holds the reference.

// Python answers with a status and a message. It catches its own exceptions, since it formats them best.
template <class Context>
opdiff_status status_of(Context* context, const nb::object& answer) {
  context->message(context, nb::cast<std::string>(answer[1]).c_str());
  return static_cast<opdiff_status>(nb::cast<int>(answer[0]));
}

opdiff_status open(opdiff_session* session) {
  const nb::gil_scoped_acquire lock;
  const opdiff_status status = status_of(session, host.attr("open")());
  if (status != OPDIFF_OK) return status;
  static const auto ops = nb::cast<std::string>(host.attr("ops"));
  session->ops = ops.c_str();
  session->device_type = nb::cast<bool>(host.attr("on_gpu")) ? kDLCUDA : kDLCPU;
  for (const auto& [key, value] : nb::cast<nb::dict>(host.attr("facts"))) {
    session->describe(session, nb::str(key).c_str(), nb::str(value).c_str());
  }
  return OPDIFF_OK;
}

opdiff_status step(const char* name, opdiff_call* call) {
  const nb::gil_scoped_acquire lock;
  if (call->state == nullptr) call->state = nb::cast(Call(call)).release().ptr();
  return status_of(call, host.attr("step")(name, nb::handle(static_cast<PyObject*>(call->state))));
}

void release(opdiff_call* call) {
  step("release", call);
  const nb::gil_scoped_acquire lock;
  const nb::object held = nb::steal(static_cast<PyObject*>(call->state));
  nb::cast<Call&>(held).end();
}

void serve_host(const nb::object& given, const std::string& library_folder) {
  static const opdiff_backend table{OPDIFF_BACKEND_HEAD,
                                    kDLCPU,
                                    [](opdiff_call* call) { return step("run", call); },
                                    nullptr,
                                    [](opdiff_call* call) { return step("backward", call); },
                                    [](opdiff_call* call) { return step("query", call); },
                                    [](opdiff_call* call) { return step("prepare", call); },
                                    release,
                                    open};
  host = given;
  const nb::gil_scoped_release unlock;  // A framework's own threads go on between cases.
  serve([] { return &table; }, {.library_folder = library_folder});
}

}  // namespace
}  // namespace opdiff::python

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);
  opdiff::python::bind_call(module);
  module.def("serve", opdiff::python::serve_host);
}
