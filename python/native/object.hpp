// Python's objects, errors and lock, through its stable ABI alone, so that one build serves every version from 3.10 on.
#pragma once

#include <Python.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

namespace opdiff::python {

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Python has an exception set.
struct Raised : std::runtime_error {
  Raised() : std::runtime_error("Python raised an exception in opdiff's own code") {}
};

inline void check(bool succeeded) {
  if (!succeeded) throw Raised();
}

/// Takes a new reference, or the null that stands for an exception.
inline Object own(PyObject* object) {
  check(object != nullptr);
  return Object(object);
}

/// The formats are Py_BuildValue's.
template <class... Values>
Object build(const char* format, Values... values) {
  return own(Py_BuildValue(format, values...));
}

/// Python.h's own macro leaves out the reference that versions before 3.12 need.
inline Object none() { return build(""); }

template <class Range, class Convert>
Object list_of(const Range& range, Convert convert) {
  Object list = own(PyList_New(0));
  for (const auto& value : range) check(PyList_Append(list.get(), convert(value).get()) == 0);
  return list;
}

inline std::vector<std::int64_t> integers_of(PyObject* list) {
  std::vector<std::int64_t> values;
  for (Py_ssize_t i = 0; i < PyList_Size(list) && PyErr_Occurred() == nullptr; ++i) {
    values.push_back(PyLong_AsLongLong(PyList_GetItem(list, i)));
  }
  check(PyErr_Occurred() == nullptr);
  return values;
}

/// A function as Python calls it: no C++ exception gets out.
template <Object (*function)(PyObject*, PyObject*)>
PyObject* exported(PyObject* self, PyObject* arguments) {
  try {
    return function(self, arguments).release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::invalid_argument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// Holds the interpreter's lock, on any thread.
class Lock {
 public:
  Lock() = default;
  Lock(const Lock&) = delete;
  ~Lock() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

/// Lets Python's other threads go on, such as a framework's own between cases.
class Unlock {
 public:
  Unlock() = default;
  Unlock(const Unlock&) = delete;
  ~Unlock() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace opdiff::python
