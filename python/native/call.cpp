#include "python/native/call.hpp"

#include <span>

namespace opdiff::python {
namespace {

struct Call {
  PyObject head;
  opdiff_call* raw;
};

opdiff_call& raw(PyObject* self) {
  opdiff_call* call = reinterpret_cast<Call*>(self)->raw;
  if (call == nullptr) throw std::runtime_error("this case is over, and its memory is gone");
  return *call;
}

Object integer(std::int64_t value) { return own(PyLong_FromLongLong(value)); }
Object flag(std::int64_t value) { return own(PyBool_FromLong(value != 0 ? 1 : 0)); }
Object real(double value) { return own(PyFloat_FromDouble(value)); }

Object described(const DLTensor* tensor) {
  if (tensor == nullptr) return none();
  return build("(N(ii)OO)", PyLong_FromVoidPtr(tensor->data), tensor->dtype.code, tensor->dtype.bits,
               list_of(std::span(tensor->shape, tensor->ndim), integer).get(),
               list_of(std::span(tensor->strides, tensor->ndim), integer).get());
}

Object case_of(PyObject* self, PyObject* /*none*/) {
  const opdiff_call& call = raw(self);
  return build("(s(ii)Os)", call.op, call.dtype.code, call.dtype.bits, flag(call.backward).get(), call.features);
}

Object allowed(PyObject* self, PyObject* /*none*/) { return integer(raw(self).allowed); }

Object inputs(PyObject* self, PyObject* /*none*/) {
  Object all = own(PyDict_New());
  for (const opdiff_input* input : std::span(raw(self).inputs, raw(self).input_count)) {
    const Object entry = build("(OOOzz)", described(&input->tensor).get(), flag(input->wants_grad).get(),
                               flag(input->updated).get(), input->gradient_of, input->aliased_by);
    check(PyDict_SetItemString(all.get(), input->name, entry.get()) == 0);
  }
  return all;
}

Object attrs(PyObject* self, PyObject* /*none*/) {
  Object all = own(PyDict_New());
  for (const opdiff_attr* attr : std::span(raw(self).attrs, raw(self).attr_count)) {
    check(PyDict_SetItemString(all.get(), attr->name, value_of(*attr).get()) == 0);
  }
  return all;
}

Object output(PyObject* self, PyObject* arguments) {
  const char* name = nullptr;
  DLDataType dtype{.lanes = 1};
  PyObject* sizes = nullptr;
  PyObject* steps = nullptr;
  check(PyArg_ParseTuple(arguments, "s(bb)O!O!", &name, &dtype.code, &dtype.bits, &PyList_Type, &sizes, &PyList_Type,
                         &steps) != 0);
  const std::vector<std::int64_t> shape = integers_of(sizes);
  const std::vector<std::int64_t> strides = integers_of(steps);
  if (!strides.empty() && strides.size() != shape.size()) throw std::invalid_argument("give one stride for each axis");
  return described(raw(self).output(&raw(self), name, dtype, static_cast<int>(shape.size()), shape.data(),
                                    strides.empty() ? nullptr : strides.data()));
}

Object workspace(PyObject* self, PyObject* arguments) {
  const char* name = nullptr;
  long long bytes = 0;
  check(PyArg_ParseTuple(arguments, "sL", &name, &bytes) != 0);
  if (bytes < 0) throw std::invalid_argument("a workspace's size cannot be negative");
  return own(PyLong_FromVoidPtr(raw(self).workspace(&raw(self), name, bytes)));
}

Object declare(PyObject* self, PyObject* arguments) {
  unsigned allowances = 0;
  check(PyArg_ParseTuple(arguments, "I", &allowances) != 0);
  raw(self).declared |= allowances;
  return none();
}

Object algorithm(PyObject* self, PyObject* arguments) {
  const char* name = nullptr;
  check(PyArg_ParseTuple(arguments, "s", &name) != 0);
  raw(self).algorithm(&raw(self), name);
  return none();
}

Object overwrites(PyObject* self, PyObject* arguments) {
  const char* name = nullptr;
  check(PyArg_ParseTuple(arguments, "s", &name) != 0);
  raw(self).overwrites(&raw(self), name);
  return none();
}

Object variant(PyObject* self, PyObject* /*none*/) { return build("s", raw(self).variant); }

Object offer_variant(PyObject* self, PyObject* arguments) {
  const char* name = nullptr;
  check(PyArg_ParseTuple(arguments, "s", &name) != 0);
  raw(self).offer_variant(&raw(self), name);
  return none();
}

PyTypeObject* call_type() {
  static PyMethodDef methods[]{{"case", exported<case_of>, METH_NOARGS},
                               {"allowed", exported<allowed>, METH_NOARGS},
                               {"inputs", exported<inputs>, METH_NOARGS},
                               {"attrs", exported<attrs>, METH_NOARGS},
                               {"output", exported<output>, METH_VARARGS},
                               {"workspace", exported<workspace>, METH_VARARGS},
                               {"declare", exported<declare>, METH_VARARGS},
                               {"algorithm", exported<algorithm>, METH_VARARGS},
                               {"overwrites", exported<overwrites>, METH_VARARGS},
                               {"variant", exported<variant>, METH_NOARGS},
                               {"offer_variant", exported<offer_variant>, METH_VARARGS},
                               {}};
  static PyType_Slot slots[]{{Py_tp_methods, methods}, {}};
  static PyType_Spec spec{"opdiff._harness.Call", sizeof(Call), 0, Py_TPFLAGS_DEFAULT, slots};
  static PyObject* const type = own(PyType_FromSpec(&spec)).release();
  return reinterpret_cast<PyTypeObject*>(type);
}

}  // namespace

Object value_of(const opdiff_attr& attr) {
  if (attr.kind == OPDIFF_ATTR_TEXT) return build("s", attr.text);
  const Object values = attr.kind == OPDIFF_ATTR_REAL
                            ? list_of(std::span(attr.reals, attr.count), real)
                            : list_of(std::span(attr.ints, attr.count), attr.kind == OPDIFF_ATTR_BOOL ? flag : integer);
  return own(attr.is_list != 0 ? PyList_AsTuple(values.get()) : PySequence_GetItem(values.get(), 0));
}

Object wrap_call(opdiff_call* call) {
  Object wrapped = own(PyType_GenericAlloc(call_type(), 0));
  reinterpret_cast<Call*>(wrapped.get())->raw = call;
  return wrapped;
}

void end_call(PyObject* wrapped) { reinterpret_cast<Call*>(wrapped)->raw = nullptr; }

}  // namespace opdiff::python
