// The worker's loop for ops that are defined in Python. _harness.pyi has the types.
#pragma once

#include "python/native/object.hpp"

namespace opdiff::python {

Object serve_python_ops(PyObject* module, PyObject* arguments);

}  // namespace opdiff::python
