#include "python/native/call.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <span>

namespace nb = nanobind;

namespace opdiff::python {
namespace {

using Sizes = std::vector<std::int64_t>;
using TypeCode = std::pair<std::uint8_t, std::uint8_t>;  // DLPack's code and bits.

nb::object described(const DLTensor* tensor) {
  if (tensor == nullptr) return nb::none();
  return nb::make_tuple(
      reinterpret_cast<std::uintptr_t>(tensor->data), TypeCode(tensor->dtype.code, tensor->dtype.bits),
      Sizes(tensor->shape, tensor->shape + tensor->ndim), Sizes(tensor->strides, tensor->strides + tensor->ndim));
}

nb::dict inputs(const Call& call) {
  nb::dict all;
  for (const opdiff_input* input : std::span(call.raw().inputs, call.raw().input_count)) {
    all[input->name] = nb::make_tuple(described(&input->tensor), input->wants_grad != 0);
  }
  return all;
}

nb::object value_of(const opdiff_attr& attr) {
  if (attr.kind == OPDIFF_ATTR_TEXT) return nb::str(attr.text);
  nb::list values;
  for (std::int64_t i = 0; i < attr.count; ++i) {
    if (attr.kind == OPDIFF_ATTR_REAL) values.append(attr.reals[i]);
    if (attr.kind == OPDIFF_ATTR_INT) values.append(attr.ints[i]);
    if (attr.kind == OPDIFF_ATTR_BOOL) values.append(attr.ints[i] != 0);
  }
  if (attr.is_list != 0) return nb::tuple(values);
  return values[0];
}

nb::dict attrs(const Call& call) {
  nb::dict all;
  for (const opdiff_attr* attr : std::span(call.raw().attrs, call.raw().attr_count)) all[attr->name] = value_of(*attr);
  return all;
}

nb::object output(const Call& call, const char* name, TypeCode type, const Sizes& shape, const Sizes& strides) {
  if (!strides.empty() && strides.size() != shape.size()) throw nb::value_error("give one stride for each axis");
  return described(call.raw().output(&call.raw(), name, {type.first, type.second, 1}, static_cast<int>(shape.size()),
                                     shape.data(), strides.empty() ? nullptr : strides.data()));
}

nb::ndarray<nb::array_api> view(nb::handle owner, std::uintptr_t address, TypeCode type,
                                const std::vector<std::size_t>& shape, const Sizes& strides, bool on_gpu) {
  return {reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr): Python holds it as an integer.
          shape.size(),
          shape.data(),
          owner,
          strides.data(),
          {type.first, type.second, 1},
          on_gpu ? kDLCUDA : kDLCPU};
}

}  // namespace

void bind_call(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def_prop_ro("op", [](const Call& call) { return call.raw().op; })
      .def_prop_ro("dtype", [](const Call& call) { return TypeCode(call.raw().dtype.code, call.raw().dtype.bits); })
      .def_prop_ro("allowed", [](const Call& call) { return call.raw().allowed; })
      .def_prop_ro("backward", [](const Call& call) { return call.raw().backward != 0; })
      .def("inputs", inputs)
      .def("attrs", attrs)
      .def("output", output)
      .def("workspace",
           [](const Call& call, const char* name, std::uint64_t bytes) {
             return reinterpret_cast<std::uintptr_t>(call.raw().workspace(&call.raw(), name, bytes));
           })
      .def("estimate_workspace", [](const Call& call, std::uint64_t bytes) { call.raw().workspace_estimate += bytes; })
      .def("declare", [](const Call& call, std::uint32_t allowances) { call.raw().declared |= allowances; })
      .def("algorithm", [](const Call& call, const char* name) { call.raw().algorithm(&call.raw(), name); });
  module.def("view", view);
}

}  // namespace opdiff::python
