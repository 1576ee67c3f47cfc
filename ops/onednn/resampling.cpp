// interpolate. oneDNN maps pixel centres by the ratio of the sizes, for nearest and linear alike.
#include <cmath>

#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

using plugin::require;
using plugin::supported_if;

bool is_set(const common::Call& call, const char* name) { return call.has_attr(name) && call.flag(name); }

void check_mode(const common::Call& call, std::size_t axes) {
  const std::string_view mode = call.text("mode");
  if (mode == "nearest" || mode == "nearest-exact") {
    return require(!call.has_attr("align_corners"), "align_corners does not apply to a nearest mode");
  }
  constexpr std::string_view kLinear[] = {"linear", "bilinear", "trilinear"};
  require(mode == kLinear[axes - 1] || (mode == "bicubic" && axes == 2), "no such mode for this many spatial axes");
}

Sizes scaled_sizes(const common::Call& call, const Sizes& pixels) {
  std::vector<double> factors = call.reals("scale_factor");
  if (factors.size() == 1) factors.resize(pixels.size(), call.real("scale_factor"));
  require(factors.size() == pixels.size(), "scale_factor needs one value, or one for each spatial axis");
  Sizes sizes;
  bool whole = true;
  for (std::size_t axis = 0; axis < pixels.size(); ++axis) {
    const double size = static_cast<double>(pixels[axis]) * factors[axis];
    require(size >= 1 && size < 0x1p62, "scale_factor leaves no output, or too large a one");
    whole = whole && size == std::floor(size);
    sizes.push_back(static_cast<std::int64_t>(size));
  }
  supported_if(whole || is_set(call, "recompute_scale_factor"),
               "oneDNN scales by the ratio of the sizes, and not by scale_factor");
  return sizes;
}

Sizes output_shape(const common::Call& call, const Sizes& input) {
  require(input.size() >= 3 && input.size() <= 5, "input needs a batch, channels and 1 to 3 spatial axes");
  require(std::count(input.begin() + 1, input.end(), 0) == 0, "only input's batch may be empty");
  require(call.has_attr("size") != call.has_attr("scale_factor"), "give either size or scale_factor");
  require(!call.has_attr("size") || !is_set(call, "recompute_scale_factor"),
          "recompute_scale_factor does not apply to size");
  const Sizes pixels(input.begin() + 2, input.end());
  check_mode(call, pixels.size());
  Sizes shape = call.has_attr("size") ? call.per_axis("size", pixels.size()) : scaled_sizes(call, pixels);
  require(std::ranges::min(shape) > 0, "size must be positive");
  shape.insert(shape.begin(), input.begin(), input.begin() + 2);
  return shape;
}

Algorithm algorithm_for(const common::Call& call, const Sizes& from, const Sizes& to) {
  const std::string_view mode = call.text("mode");
  supported_if(mode != "bicubic", "oneDNN has no cubic resampling");
  supported_if(!is_set(call, "align_corners"), "oneDNN's resampling never aligns the corners");
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    supported_if(mode != "nearest" || to[axis] % from[axis] == 0,
                 "oneDNN's nearest is nearest-exact, which equals nearest only at whole scales");
  }
  return mode.starts_with("nearest") ? Algorithm::resampling_nearest : Algorithm::resampling_linear;
}

void plan_interpolate(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const Sizes shape = output_shape(plan.call(), input.shape);
  const Algorithm algorithm = algorithm_for(plan.call(), input.shape, shape);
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
