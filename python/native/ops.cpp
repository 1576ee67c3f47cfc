#include "python/native/ops.hpp"

#include "harness/worker/abi.hpp"
#include "harness/worker/attr_view.hpp"
#include "harness/worker/serve_ops.hpp"
#include "python/native/call.hpp"

namespace opdiff::python {
namespace {

Object text_from(std::string_view text) { return own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")); }

std::string_view bytes_of(PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  check(PyBytes_AsStringAndSize(bytes, &data, &size) == 0);
  return {data, static_cast<std::size_t>(size)};
}

std::string utf8_of(PyObject* text) {
  return std::string(bytes_of(own(PyUnicode_AsEncodedString(text, "utf-8", "replace")).get()));
}

Object array_from(const Array& array) {
  const Object shape = list_of(array.shape, [](std::int64_t size) { return own(PyLong_FromLongLong(size)); });
  const Object values = own(PyByteArray_FromStringAndSize(reinterpret_cast<const char*>(array.values.data()),
                                                          std::ssize(array.values) * sizeof(double)));
  return build("(OOOO)", text_from(array.name).get(), text_from(name_of(array.dtype)).get(), shape.get(), values.get());
}

std::vector<double> doubles_of(PyObject* object) {
  const std::string_view bytes = bytes_of(object);
  std::vector<double> values(bytes.size() / sizeof(double));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(double));
  return values;
}

Array array_of(PyObject* tuple) {
  PyObject* name = nullptr;
  const char* dtype = nullptr;
  PyObject* shape = nullptr;
  PyObject* values = nullptr;
  PyObject* bounds = nullptr;
  check(PyArg_ParseTuple(tuple, "UsO!SS", &name, &dtype, &PyList_Type, &shape, &values, &bounds) != 0);
  return {utf8_of(name), dtype_named(dtype).value(), Dims(integers_of(shape)), doubles_of(values), doubles_of(bounds)};
}

OpDefinition definition_of(PyObject* tuple) {
  PyObject* schema = nullptr;
  PyObject* summary = nullptr;
  int has_backward = 0;
  const char* upstreams = nullptr;
  int is_recorded = 0;
  check(PyArg_ParseTuple(tuple, "UUpsp", &schema, &summary, &has_backward, &upstreams, &is_recorded) != 0);
  return {utf8_of(schema), utf8_of(summary), has_backward != 0, words_of(upstreams), is_recorded != 0};
}

template <class Item>
std::vector<Item> items_of(PyObject* sequence, Item (*convert)(PyObject*)) {
  const Object list = own(PySequence_List(sequence));
  std::vector<Item> items;
  for (Py_ssize_t i = 0; i < PyList_Size(list.get()); ++i) items.push_back(convert(PyList_GetItem(list.get(), i)));
  return items;
}

Object question_from(const OpQuestion& question) {
  const Object attrs = own(PyDict_New());
  const AttrView view(question.attrs);
  for (const opdiff_attr* attr : view.list()) {
    check(PyDict_SetItemString(attrs.get(), attr->name, value_of(*attr).get()) == 0);
  }
  return build("(sLOOOOiOIiL)", question.step.c_str(), static_cast<long long>(question.op),
               text_from(name_of(question.dtype)).get(), list_of(question.arrays, array_from).get(), attrs.get(),
               list_of(question.parameters, text_from).get(), question.is_guess ? 1 : 0,
               list_of(question.gradients, text_from).get(), question.allowed, question.worst_case ? 1 : 0,
               static_cast<long long>(question.runs));
}

// Python catches the user's exceptions itself, so one that arrives here means a result of the wrong form.
template <class Ask>
OpAnswer answer_of(Ask ask) {
  const Lock lock;
  try {
    const Object given = ask();
    PyObject* failure = nullptr;
    int invalid = 0;
    PyObject* arrays = nullptr;
    PyObject* ops = nullptr;
    PyObject* upstreams = nullptr;
    PyObject* constants = nullptr;
    PyObject* note = nullptr;
    unsigned bearing = 0;
    int is_open = 0;
    check(PyArg_ParseTuple(given.get(), "UpOOOOUIp", &failure, &invalid, &arrays, &ops, &upstreams, &constants, &note,
                           &bearing, &is_open) != 0);
    return {utf8_of(failure),
            invalid != 0,
            items_of(arrays, array_of),
            items_of(ops, definition_of),
            items_of(upstreams, utf8_of),
            items_of(constants, utf8_of),
            utf8_of(note),
            bearing,
            is_open != 0};
  } catch (const Raised&) {
    PyErr_WriteUnraisable(nullptr);
    return {"its answer cannot be used: a name is no string, or a size is too large"};
  } catch (const std::exception& error) {
    return {std::string("its answer cannot be used: ") + error.what()};
  }
}

}  // namespace

Object serve_python_ops(PyObject* /*module*/, PyObject* arguments) {
  PyObject* load = nullptr;
  PyObject* answer = nullptr;
  check(PyArg_ParseTuple(arguments, "OO", &load, &answer) != 0);
  {
    const Unlock unlock;
    answer_questions(
        [&] { return answer_of([&] { return own(PyObject_CallNoArgs(load)); }); },
        [&](const OpQuestion& question) {
          return answer_of([&] { return own(PyObject_CallObject(answer, question_from(question).get())); });
        });
  }
  return none();
}

}  // namespace opdiff::python
