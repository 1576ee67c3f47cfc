// opdiff_call as Python sees it. _harness.pyi has the types.
#pragma once

#include <opdiff/opdiff.h>

#include "python/native/object.hpp"

namespace opdiff::python {

/// Python may keep this object for as long as it likes, but the call behind it ends at `end_call`.
Object wrap_call(opdiff_call* call);
void end_call(PyObject* wrapped);

/// A number, a flag or text, or a tuple if the case wrote a list.
Object value_of(const opdiff_attr& attr);

}  // namespace opdiff::python
