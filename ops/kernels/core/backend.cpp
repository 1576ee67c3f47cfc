#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels {

void Backend::query(const plugin::Call& call) const {
  const Context context(call, *this, true);
  find(call.op()).forward(context);
  if (call.backward() && call.has_input("grad_output")) backward_of(call.op())(context);
}

void Backend::run(const plugin::Call& call) const { find(call.op()).forward(Context(call, *this, false)); }

void Backend::backward(const plugin::Call& call) const { backward_of(call.op())(Context(call, *this, false)); }

void Backend::replace(const Op& op) { ops_.insert(ops_.begin(), op); }

const Op& Backend::find(std::string_view name) const {
  for (const Op& op : ops_) {
    if (op.name == name) return op;
  }
  throw plugin::Unsupported("there is no kernel for " + std::string(name));
}

Driver Backend::backward_of(std::string_view name) const {
  const Driver driver = find(name).backward;
  plugin::supported_if(driver != nullptr, "the op has no gradient");
  return driver;
}

}  // namespace opdiff::kernels
