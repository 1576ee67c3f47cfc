// opdiff_call as Python sees it. _native.pyi has the types.
#pragma once

#include <nanobind/nanobind.h>
#include <opdiff/opdiff.h>

#include <stdexcept>

namespace opdiff::python {

/// Python may keep this object for as long as it likes, but the call behind it ends at `release`.
class Call {
 public:
  explicit Call(opdiff_call* call) : call_(call) {}

  opdiff_call& raw() const {
    if (call_ == nullptr) throw std::runtime_error("this case is over, and its memory is gone");
    return *call_;
  }
  void end() { call_ = nullptr; }

 private:
  opdiff_call* call_;
};

void bind_call(nanobind::module_& module);

}  // namespace opdiff::python
