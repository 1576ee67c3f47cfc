#include "ops/common/pooling.hpp"

#include <limits>

namespace opdiff::common {

using plugin::supported_if;

Pooling::Pooling(const Plan& plan)
    : arguments::Pooling(plan.call()), input(plan.input("input")), maximum(plan.call().op().ends_with("max_pool")) {
  if (adaptive) fix_windows();
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    supported_if(std::max({kernel[axis], stride[axis], dilation[axis]}) <= std::numeric_limits<std::int32_t>::max(),
                 "the library keeps a window's size, stride and dilation in 32 bits");
    const std::int64_t end = (output_shape[axis + 2] - 1) * stride[axis] + dilation[axis] * (kernel[axis] - 1) + 1;
    padding_after.push_back(std::max(padding[axis], end - input.shape[axis + 2] - padding[axis]));
  }
  if (plan.call().op() != "avg_pool") return;
  supported_if(!plan.call().has_attr("divisor_override"), "the library's pooling takes no divisor");
  // Without padding the two averages agree, and only this one leaves out what ceil_mode adds.
  counts_padding = plan.call().flag("count_include_pad") && std::ranges::max(padding) > 0;
  supported_if(!counts_padding || padding_after == padding,
               "the library cannot count the padding without the part of a window that ceil_mode puts past it");
}

void Pooling::fix_windows() {
  for (std::size_t axis = 2; axis < input.shape.size(); ++axis) {
    supported_if(output_shape[axis] > 0 && input.shape[axis] % output_shape[axis] == 0,
                 "the library's windows are all alike, so output_size must divide the input's size");
    kernel.push_back(input.shape[axis] / output_shape[axis]);
  }
  stride = kernel;
  padding.resize(kernel.size(), 0);
  dilation.resize(kernel.size(), 1);
}

}  // namespace opdiff::common
