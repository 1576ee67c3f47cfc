#include "ops/kernels/core/context.hpp"

#include <map>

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
  if (!same(tensor.dtype, dtype())) throw Invalid("the input " + name + " must have the case's dtype");
  return tensor;
}

Tensor Context::grad_output(const Sizes& shape) const {
  Tensor tensor = input("grad_output");
  require(tensor.shape == shape, "grad_output must have the output's shape");
  return tensor;
}

Tensor Context::output(const std::string& name, DLDataType type, const Sizes& shape) const {
  void* address = planning_ ? made_up_address(kAlignment) : Call::output(name, type, shape).data;
  return {address, type, shape, contiguous_strides(shape)};
}

Tensor Context::gradient(const std::string& name) const {
  const DLTensor& tensor = Call::input(name);
  return output("grad_" + name, tensor.dtype, plugin::shape_of(tensor));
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

Registration::Registration(const char* name, Driver forward, Driver backward) {
  registered_ops().push_back({name, forward, backward});
}

}  // namespace opdiff::kernels
