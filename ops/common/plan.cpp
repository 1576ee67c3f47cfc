#include "ops/common/plan.hpp"

namespace opdiff::common {

Operand Operand::unsqueezed(std::size_t axis) const {
  Operand view = *this;
  view.shape.insert(view.shape.begin() + axis, 1);
  view.strides.insert(view.strides.begin() + axis, axis < shape.size() ? shape[axis] * strides[axis] : 1);
  return view;
}

Operand Operand::with_rank(std::size_t rank) const {
  Operand view = *this;
  while (view.shape.size() < rank) view = view.unsqueezed(0);
  return view;
}

Operand Operand::reshaped(const Sizes& other) const {
  Operand view = *this;
  view.shape = other;
  view.strides = contiguous(other);
  return view;
}

Operand Plan::input(const std::string& name) const {
  Operand operand = input_of_any_dtype(name);
  if (plugin::same(operand.dtype, call_.dtype())) return operand;
  plugin::supported_if(!call_.uses("mixed_dtypes"), "the library takes one dtype for all of this op's tensors");
  throw plugin::Invalid(name + " must have the case's dtype");
}

Operand Plan::input_of_any_dtype(const std::string& name) const {
  const DLTensor& tensor = call_.input(name);
  return {name,         plugin::shape_of(tensor), plugin::strides_of(tensor),
          tensor.dtype, call_.alignment(name),    [call = call_, name] { return call.input(name).data; }};
}

Operand Plan::output(const std::string& name, const Sizes& shape, const Sizes& strides, DLDataType dtype) const {
  const auto address = [=, call = call_] { return call.output(name, dtype, shape, strides).data; };
  return {.name = name, .shape = shape, .strides = strides, .dtype = dtype, .address = address};
}

Operand Plan::workspace(const std::string& purpose, std::uint64_t bytes) {
  // The host gives the same memory for the same name.
  const auto earlier = std::count(workspaces_.begin(), workspaces_.end(), purpose);
  workspaces_.push_back(purpose);
  const std::string name = earlier == 0 ? purpose : purpose + " " + std::to_string(earlier + 1);
  call_.estimate_workspace(bytes);
  return {.name = name,
          .address = [call = call_, name, bytes] { return bytes == 0 ? nullptr : call.workspace(name, bytes); }};
}

Operand Plan::temporary(const std::string& purpose, const Sizes& shape, DLDataType dtype) {
  Operand tensor = workspace(purpose, plugin::element_count(shape) * (dtype.bits / 8));
  tensor.dtype = dtype;
  return tensor.reshaped(shape);
}

Operand Plan::gradient(const std::string& name) {
  const Sizes shape = input(name).shape;
  return call_.wants_grad(name) ? output("grad_" + name, shape) : temporary("unused grad_" + name, shape);
}

bool Plan::begin_backward() {
  pass_ = kBackward;
  return call_.backward();
}

void Plan::prepare() {
  for (const Pass pass : {kForward, kBackward}) {
    steps_[pass].clear();
    for (const Binder& bind : binders_[pass]) steps_[pass].push_back(bind());
  }
}

void Plan::run(Pass pass) const {
  for (const Step& step : steps_[pass]) step();
}

}  // namespace opdiff::common
