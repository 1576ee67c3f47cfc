// Multiplying by a constant, which some primitives leave to the caller.
#pragma once

#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {

/// factor * values, in a new f32 temporary.
inline Tensor scaled(Builder& builder, const Library& library, const Tensor& values, const Sizes& shape,
                     double factor) {
  Tensor result = builder.temporary("scaled " + values.memory.name, in_f32(shape));
  builder.add(result.memory.name,
              library.forward_alike<dnnl::eltwise_forward>(
                  std::tuple(dnnl::prop_kind::forward_inference, Algorithm::eltwise_linear), result.desc,
                  static_cast<float>(factor), 0.F),
              {{DNNL_ARG_SRC, values}}, {{DNNL_ARG_DST, result}});
  return result;
}

}  // namespace opdiff::onednn
