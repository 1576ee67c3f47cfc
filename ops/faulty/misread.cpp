#include "ops/faulty/misread.hpp"

namespace opdiff::faulty {
namespace {

template <class T>
std::vector<const T*> addresses(const std::vector<T>& items) {
  std::vector<const T*> pointers(items.size());
  std::ranges::transform(items, pointers.begin(), [](const T& item) { return &item; });
  return pointers;
}

const opdiff_attr* find_attr(opdiff_call* call, const char* name) {
  for (Index i = 0; i < call->attr_count; ++i) {
    if (std::string_view(call->attrs[i]->name) == name) return call->attrs[i];
  }
  return nullptr;
}

}  // namespace

Misread::Misread(const Context& context) : context_(context) {
  for (Index i = 0; i < context.raw().input_count; ++i) inputs_.push_back(*context.raw().inputs[i]);
  for (Index i = 0; i < context.raw().attr_count; ++i) attrs_.push_back(*context.raw().attrs[i]);
}

void Misread::set_input(const std::string& name, const Tensor& tensor) {
  for (opdiff_input& input : inputs_) {
    if (input.name != name) continue;
    input.tensor.data = tensor.address;
    input.tensor.dtype = tensor.dtype;
    input.tensor.ndim = static_cast<int>(tensor.rank());
    input.tensor.shape = integers_.emplace_back(tensor.shape).data();
    input.tensor.strides = integers_.emplace_back(tensor.strides).data();
  }
}

void Misread::drop_input(const std::string& name) {
  std::erase_if(inputs_, [&](const opdiff_input& input) { return input.name == name; });
}

opdiff_attr& Misread::attr(const char* name) {
  const auto found = std::ranges::find(attrs_, std::string_view(name), &opdiff_attr::name);
  return found != attrs_.end() ? *found : attrs_.emplace_back(opdiff_attr{sizeof(opdiff_attr), name});
}

void Misread::set_integers(const char* name, const Sizes& values) {
  attr(name).count = std::ssize(values);
  attr(name).ints = integers_.emplace_back(values).data();
}

void Misread::set_real(const char* name, double value) {
  attr(name).count = 1;
  attr(name).reals = &reals_.emplace_back(value);
}

void Misread::set_text(const char* name, const char* text) { attr(name).text = text; }

void Misread::run(kernels::Driver driver) {
  const auto inputs = addresses(inputs_);
  const auto attrs = addresses(attrs_);
  context_.scratch("", 0);  // Makes the call's state now, so that the copy shares it.
  opdiff_call call = context_.raw();
  call.input_count = std::ssize(inputs);
  call.inputs = inputs.data();
  call.attr_count = std::ssize(attrs);
  call.attrs = attrs.data();
  call.attr = find_attr;
  driver(Context(plugin::Call(&call), context_.backend(), false));
}

}  // namespace opdiff::faulty
