// layer_norm and rms_norm: a group is the last axes, `normalized_shape`, and the parameters have that shape too.
#include "reference/norms/normalization.hpp"

namespace opdiff {
namespace {

Normalization over_last_axes(const Problem& problem, double eps) {
  const Dims& shape = problem.input("input").shape();
  const Dims normalized(problem.integers("normalized_shape"));
  const int leading = shape.rank() - normalized.rank();
  require(normalized.rank() > 0, "\"normalized_shape\" needs at least one size");
  require(leading >= 0 && shape.from(leading) == normalized,
          "the input's shape {} does not end in \"normalized_shape\", {}", shape, normalized);
  Normalization norm(problem, concat(Dims::filled(leading, 1), normalized), eps);
  norm.parameters_from = leading;
  norm.parameters_to = shape.rank();
  return norm;
}

void define_layer_norm(Problem& problem) { over_last_axes(problem, problem.real("eps")).define(problem); }

void define_rms_norm(Problem& problem) {
  // As in PyTorch, eps defaults to the spacing at 1 of the type that is computed in.
  const double spacing = problem.dtype == DType::f64 ? 0x1p-52 : 0x1p-23;
  Normalization norm = over_last_axes(problem, problem.has("eps") ? problem.real("eps") : spacing);
  norm.centered = false;
  norm.define(problem);
}

void draw_rows(Draw& draw, bool has_bias) {
  Dims leading = draw.sizes(static_cast<int>(draw.between(0, 2)), 6);
  if (leading.rank() > 0) leading[0] = draw.size_or_zero(12);
  const int axes = draw.pick({1, 1, 1, 2, 3});
  const Dims normalized = draw.sizes(axes, axes == 1 ? 1100 : 9);
  draw.input("input", concat(leading, normalized));
  draw.attr("normalized_shape", normalized);
  draw_norm_parameters(draw, normalized, has_bias);
}

const Registered layer_norm({.name = "layer_norm",
                             .summary = "Standardizes over the last axes, then scales and shifts each element.",
                             .inputs = {input::real("input"), norm_parameter("weight"), norm_parameter("bias")},
                             .attrs = {attr::integers("normalized_shape"), attr::real("eps").or_else(1e-5)},
                             .define = define_layer_norm,
                             .draw = [](Draw& draw) { draw_rows(draw, true); }});

const Registered rms_norm({.name = "rms_norm",
                           .summary = "Divides by the root mean square over the last axes, then scales each element.",
                           .inputs = {input::real("input"), norm_parameter("weight")},
                           .attrs = {attr::integers("normalized_shape"), attr::real("eps").optional()},
                           .define = define_rms_norm,
                           .draw = [](Draw& draw) { draw_rows(draw, false); }});

}  // namespace
}  // namespace opdiff
