#include "ops/kernels/core/context.hpp"

#include <span>

#include "ops/kernels/core/basics.hpp"

namespace opdiff::kernels {
namespace {

constexpr std::uintptr_t kAlignment = 256;

void* made_up_address(std::uintptr_t alignment) { return reinterpret_cast<void*>(alignment); }

struct Buffer {
  void* address = nullptr;
  Index bytes = 0;
};

struct Ledger {
  std::map<std::string, Buffer> planned;
  std::map<std::string, Buffer> lent;
};

}  // namespace

Tensor Context::any_input(const std::string& name) const {
  const DLTensor& tensor = Call::input(name);
  void* address = planning_ ? made_up_address(alignment(name)) : tensor.data;
  return {address, tensor.dtype, plugin::shape_of(tensor), plugin::strides_of(tensor)};
}

Tensor Context::input(const std::string& name) const {
  Tensor tensor = any_input(name);
  if (same(tensor.dtype, dtype())) return tensor;
  if (!types_.converts || !is_float(tensor.dtype)) throw Invalid("the input " + name + " has the wrong dtype");
  const bool updated = std::ranges::any_of(std::span(raw().inputs, raw().input_count), [&](const opdiff_input* input) {
    return input->name == name && input->updated != 0;
  });
  return converted(name, tensor, true, updated);
}

Tensor Context::grad_output(DLDataType type, const Sizes& shape) const {
  Tensor tensor = same(type, dtype()) ? input("grad_output") : any_input("grad_output");
  require(tensor.shape == shape && same(tensor.dtype, type), "grad_output must have the output's shape and dtype");
  return tensor;
}

Tensor Context::output(const std::string& name, DLDataType type, const Sizes& shape) const {
  void* address = planning_ ? made_up_address(kAlignment) : Call::output(name, type, shape).data;
  Sizes padded = shape;  // A row of 4-bit elements starts on a byte.
  if (type.bits == 4 && !shape.empty()) padded.back() += shape.back() % 2;
  return {address, type, shape, contiguous_strides(padded)};
}

Tensor Context::gradient(const std::string& name) const {
  const DLTensor& tensor = Call::input(name);
  return result("grad_" + name, tensor.dtype, plugin::shape_of(tensor));
}

Tensor Context::result(const std::string& name, DLDataType type, const Sizes& shape) const {
  const Tensor real = output(name, type, shape);
  return types_.converts && !same(type, dtype()) ? converted(name, real, false, true) : real;
}

Tensor Context::converted(const std::string& name, const Tensor& real, bool read, bool written) const {
  const Tensor copy = scratch("converted " + name, dtype(), real.shape);
  if (converted_.emplace(name, Converted{real, copy, written}).second && read) convert(*this, copy, real);
  return converted_.at(name).copy;
}

void Context::finish() const {
  for (const auto& [name, tensors] : converted_) {
    if (tensors.written) convert(*this, tensors.real, tensors.copy);
  }
}

void* Context::scratch(const std::string& name, Index bytes) const {
  auto& ledger = state<Ledger>();
  Buffer& buffer = (planning_ ? ledger.planned : ledger.lent)[name];
  if (bytes <= buffer.bytes) return buffer.address;
  if (planning_) estimate_workspace(bytes);
  // The host cannot grow a buffer, so a larger one goes by a new name.
  const std::string label = buffer.bytes == 0 ? name : name + " of " + std::to_string(bytes) + " bytes";
  buffer = {planning_ ? made_up_address(kAlignment) : workspace(label, bytes), bytes};
  return buffer.address;
}

Tensor Context::scratch(const std::string& name, DLDataType type, const Sizes& shape) const {
  return {scratch(name, element_count(shape) * (type.bits / 8)), type, shape, contiguous_strides(shape)};
}

std::vector<Op>& registered_ops() {
  static std::vector<Op> ops;
  return ops;
}

Registration::Registration(const char* name, Driver forward, Driver backward, Mixing mixing) {
  registered_ops().push_back({name, forward, backward, mixing});
}

}  // namespace opdiff::kernels
