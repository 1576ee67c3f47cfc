#include "ops/kernels/core/backend.hpp"

#include <span>

namespace opdiff::kernels {
namespace {

// Their kernels write an element only once they have read all that they need of that place.
constexpr std::string_view kWorkInPlace[] = {"add",
                                             "sub",
                                             "mul",
                                             "div",
                                             "pow",
                                             "maximum",
                                             "where",
                                             "relu",
                                             "hardtanh",
                                             "elu",
                                             "softplus",
                                             "sigmoid",
                                             "silu",
                                             "gelu",
                                             "exp",
                                             "log",
                                             "sqrt",
                                             "rsqrt",
                                             "tanh",
                                             "erf",
                                             "softmax",
                                             "log_softmax",
                                             "layer_norm",
                                             "rms_norm",
                                             "group_norm",
                                             "batch_norm",
                                             "neg",
                                             "sin",
                                             "cos",
                                             "swiglu",
                                             "rotary_embedding",
                                             "add_rms_norm"};

void decline_unsafe_aliases(const plugin::Call& call) {
  if (!call.uses("aliasing")) return;
  plugin::supported_if(std::ranges::count(kWorkInPlace, call.op()) > 0, "the op's kernels take no alias");
  for (const opdiff_input* input : std::span(call.raw().inputs, call.raw().input_count)) {
    const std::string_view name = input->name;
    const std::string_view output = call.aliased_by(input->name);
    if (output.empty()) continue;
    const bool is_residual = output == "sum" && name == "residual";
    const bool is_operand = name == "input" || name == "other" || name == "exponent";
    plugin::supported_if(is_residual || (output == "output" ? is_operand && !call.backward()
                                                            : output == "grad_input" && name == "grad_output"),
                         "only grad_input may alias grad_output, or output an operand that no backward pass reads");
    plugin::supported_if(input->alignment == 256, "an output cannot alias an input that has an offset");
  }
}

}  // namespace

Backend::Backend(opdiff_session& session, Limits limits) : limits_(limits), ops_(registered_ops()) {
  session.features =
      "mixed_dtypes out_dtype aliasing saturate "
      "bottom_right window_left window_right softcap return_lse "
      "e4m3 e5m2 e4m3fnuz e5m2fnuz e8m0 e2m1 i8 u8 i4 u4";
}

void Backend::query(const plugin::Call& call) const {
  decline_unsafe_aliases(call);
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
