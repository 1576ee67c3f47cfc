// interpolate. oneDNN maps pixel centres by the ratio of the sizes, for nearest and linear alike.
#include <cmath>

#include "ops/arguments/resampling.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

using plugin::supported_if;

Algorithm algorithm_for(const arguments::Interpolation& given, const Sizes& from) {
  supported_if(given.mode != "bicubic", "oneDNN has no cubic resampling");
  supported_if(!given.aligned, "oneDNN's resampling never aligns the corners");
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    const double scaled = static_cast<double>(from[axis]) * given.factors[axis - 2];
    supported_if(scaled == std::floor(scaled), "oneDNN scales by the ratio of the sizes, and not by scale_factor");
    supported_if(given.mode != "nearest" || given.output_shape[axis] % from[axis] == 0,
                 "oneDNN's nearest is nearest-exact, which equals nearest only at whole scales");
  }
  return given.nearest ? Algorithm::resampling_nearest : Algorithm::resampling_linear;
}

void plan_interpolate(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const arguments::Interpolation given(plan.call());
  const Sizes& shape = given.output_shape;
  const Algorithm algorithm = algorithm_for(given, input.shape);
  Builder builder(plan, library);
  if (builder.offer_layouts(shape)) return;
  const Desc source = builder.data(input.shape);
  const Desc result = builder.data(shape);

  const auto forward = library.forward<dnnl::resampling_forward>(builder.propagation(), algorithm, source, result);
  builder.add("output", forward, {{DNNL_ARG_SRC, Builder::tensor(input)}},
              {{DNNL_ARG_DST, builder.activation("output", shape)}});

  if (!plan.begin_backward()) return;
  builder.add("grad_input", library.backward<dnnl::resampling_backward>(forward, algorithm, source, result),
              {{DNNL_ARG_DIFF_DST, Builder::tensor(plan.input("grad_output"))}},
              {{DNNL_ARG_DIFF_SRC, builder.activation("grad_input", input.shape)}});
}

const Offer interpolate("interpolate", plan_interpolate);

}  // namespace
}  // namespace opdiff::onednn
