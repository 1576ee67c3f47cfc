#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels {

void Backend::query(const plugin::Call& call) const {
  drive(call, &Op::forward, true);
  if (call.backward() && call.has_input("grad_output")) drive(call, &Op::backward, true);
}

void Backend::run(const plugin::Call& call) const { drive(call, &Op::forward, false); }

void Backend::backward(const plugin::Call& call) const { drive(call, &Op::backward, false); }

void Backend::replace(const Op& op) { ops_.insert(ops_.begin(), op); }

const Op& Backend::find(std::string_view name) const {
  for (const Op& op : ops_) {
    if (op.name == name) return op;
  }
  throw plugin::Unsupported("there is no kernel for " + std::string(name));
}

void Backend::drive(const plugin::Call& call, Driver Op::*pass, bool planning) const {
  const Op& op = find(call.op());
  plugin::supported_if(op.*pass != nullptr, "the op has no gradient");
  const Context context(call, *this, planning, op.mixing);
  (op.*pass)(context);
  context.finish();
}

}  // namespace opdiff::kernels
