// Defects in the formulas of activations, maxima and reductions.
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"
#include "ops/kernels/reductions/reduced_axes.hpp"

namespace opdiff::faulty {
namespace {

void tanh_gelu(const Context& context) {
  Misread call(context);
  call.set_text("approximate", "tanh");
  call.run(right_forward);
}
const Planted tanh_gelu_bug({.name = "tanh-gelu",
                             .defect = "uses GELU's tanh approximation where erf is asked for",
                             .ops = {"gelu"},
                             .forward = tanh_gelu});

void maximum_drops_nan(const Context& context) {
  const Sizes shape = kernels::broadcast(context.input("input").shape, context.input("other").shape);
  const Tensor a = context.input("input").expand(shape);
  const Tensor b = context.input("other").expand(shape);
  const Tensor output = context.output("output", shape);
  each_index(shape, [&](const Sizes& at) { store(output, at, std::fmax(load(a, at), load(b, at))); });
}
const Planted maximum_drops_nan_bug({.name = "maximum-drops-nan",
                                     .defect = "takes the maximum with fmax, which prefers a number to NaN",
                                     .ops = {"maximum"},
                                     .forward = maximum_drops_nan});

void var_ignores_correction(const Context& context) {
  Misread call(context);
  call.set_real("correction", 1);
  call.run(right_forward);
}
const Planted var_ignores_correction_bug({.name = "var-n-minus-1",
                                          .defect = "divides by n - 1 where n is asked for",
                                          .ops = {"var"},
                                          .forward = var_ignores_correction});

/// A reduction in f32. An f64 case gets the right kernel, or it would fail for its precision and not for the defect.
void reduce_rows(const Context& context, const std::function<float(const std::vector<float>&)>& formula) {
  if (context.dtype().bits == 64) return right_forward(context);
  const kernels::ReducedAxes rows(context);
  const Tensor output = rows.aligned(context.output("output", rows.output_shape));
  const Sizes strides = kernels::pick(rows.input.strides, rows.axes);
  each_index(output.shape, [&](const Sizes& at) {
    std::vector<float> row;
    each_index(kernels::pick(rows.input.shape, rows.axes), [&](const Sizes& step) {
      row.push_back(load(rows.input, kernels::dot(at, rows.input.strides) + kernels::dot(step, strides)));
    });
    store(output, at, formula(row));
  });
}

void var_of_raw_moments(const Context& context) {
  reduce_rows(context, [correction = static_cast<float>(context.real("correction"))](const std::vector<float>& row) {
    float sum = 0;
    float squares = 0;
    for (const float x : row) {
      sum += x;
      squares += x * x;
    }
    const auto n = static_cast<float>(row.size());
    return (squares - sum * (sum / n)) / (n - correction);
  });
}
const Planted var_of_raw_moments_bug({.name = "var-raw-moments",
                                      .defect = "takes a variance as E[x^2] - E[x]^2",
                                      .ops = {"var"},
                                      .forward = var_of_raw_moments});

void unshifted_logsumexp(const Context& context) {
  reduce_rows(context, [](const std::vector<float>& row) {
    float sum = 0;
    for (const float x : row) sum += std::exp(x);
    return std::log(sum);
  });
}
const Planted unshifted_logsumexp_bug({.name = "logsumexp-no-maximum",
                                       .defect = "subtracts no maximum before exp",
                                       .ops = {"logsumexp"},
                                       .forward = unshifted_logsumexp});

}  // namespace
}  // namespace opdiff::faulty
