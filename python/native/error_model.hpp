// The rules of harness/numerics as factors, for the bounds of a recorded reference. _harness.pyi says what each is.
#pragma once

#include "python/native/object.hpp"

namespace opdiff::python {

Object operation_errors(PyObject* module, PyObject* arguments);
Object sum_errors(PyObject* module, PyObject* arguments);

}  // namespace opdiff::python
