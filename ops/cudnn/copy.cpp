#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {

void add_copy(Plan& plan, const Library& library, const Operand& from, const Operand& to) {
  const cudnnDataType_t type = data_type(to.dtype);
  plan.add([=, handle = library.handle(), x_desc = plain_tensor(from), y_desc = plain_tensor(to)] {
    return [=, x = from.address(), y = to.address()] {
      check(cudnnTransformTensor(handle, one(type), x_desc.get(), x, zero(type), y_desc.get(), y),
            "cudnnTransformTensor");
    };
  });
}

Operand conformed(Plan& plan, const Library& library, const Operand& operand, const Sizes& strides, DLDataType dtype) {
  const bool fits = plugin::same(operand.dtype, dtype) && common::same_layout(operand.shape, operand.strides, strides);
  Operand copy = fits ? operand : plan.temporary("copy of " + operand.name, operand.shape, dtype);
  copy.strides = strides;
  if (fits) return copy;
  plan.call().algorithm("cudnnTransformTensor of " + operand.name);
  add_copy(plan, library, operand, copy);
  return copy;
}

}  // namespace opdiff::cudnn
