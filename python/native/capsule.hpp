// Lent memory as the capsule that `__dlpack__` returns.
#pragma once

#include "python/native/object.hpp"

namespace opdiff::python {

/// _harness.pyi has the arguments.
Object capsule(PyObject* module, PyObject* arguments);

}  // namespace opdiff::python
