#include "ops/kernels/core/mixing.hpp"

#include <span>

#include "ops/arguments/shapes.hpp"

namespace opdiff::kernels {
namespace {

/// An upstream gradient follows the output, and so has no say.
std::vector<DLTensor> float_inputs(const plugin::Call& call) {
  std::vector<DLTensor> tensors;
  for (const opdiff_input* input : std::span(call.raw().inputs, call.raw().input_count)) {
    if (is_float(input->tensor.dtype) && !std::string_view(input->name).starts_with("grad_")) {
      tensors.push_back(input->tensor);
    }
  }
  return tensors;
}

bool all_have(const std::vector<DLTensor>& tensors, DLDataType dtype) {
  return std::ranges::all_of(tensors, [&](const DLTensor& tensor) { return same(tensor.dtype, dtype); });
}

DLDataType promoted(const std::vector<DLTensor>& tensors) {
  if (all_have(tensors, tensors[0].dtype)) return tensors[0].dtype;
  const bool wide = std::ranges::any_of(tensors, [](const DLTensor& tensor) { return tensor.dtype.bits == 64; });
  return wide ? plugin::kF64 : plugin::kF32;
}

}  // namespace

CallTypes types_of(const plugin::Call& call, Mixing mixing) {
  std::vector<DLTensor> tensors = float_inputs(call);
  const DLDataType first = tensors.empty() ? call.dtype() : tensors[0].dtype;
  if (mixing == Mixing::kNone || all_have(tensors, first)) return {first, first, false};

  const DLDataType working = promoted(tensors);
  if (mixing == Mixing::kWideParameters) {
    std::erase_if(tensors, [&](const DLTensor& tensor) { return same(tensor.dtype, first); });
    require(first.bits == 16 && all_have(tensors, plugin::kF32),
            "a parameter must have the input's dtype, or be f32 beside a 16-bit input");
    return {working, first, true};
  }
  const auto is_scalar = [](const DLTensor& tensor) { return tensor.ndim == 0; };
  if (!std::ranges::all_of(tensors, is_scalar)) std::erase_if(tensors, is_scalar);
  return {working, promoted(tensors), true};
}

DLDataType product_dtype(const plugin::Call& call, DLDataType operands) {
  const DLDataType result = call.has_attr("out_dtype") ? arguments::dtype_named(call.text("out_dtype")) : operands;
  require(same(result, operands) || same(result, acc_dtype(operands)),
          "out_dtype must be the inputs' dtype, or f32 for 16-bit inputs");
  return result;
}

}  // namespace opdiff::kernels
