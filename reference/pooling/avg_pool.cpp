// avg_pool and adaptive_avg_pool: the sum of a window, over its size.
#include "reference/pooling/pooling.hpp"

namespace opdiff {
namespace {

// `divisors(at)` gives the factors of what an output's sum is divided by. Kernels may divide by each in turn.
template <class Divisors>
void define_average(Problem& problem, const Pooling& pooling, Divisors divisors) {
  const Tensor input = problem.input("input");
  const auto divided = [=](Num number, const Dims& at) {
    for (const std::int64_t divisor : divisors(at)) {
      if (divisor != 1) number = number / divisor;
    }
    return number;
  };
  problem.output(pooling.output_shape(), by_element(pooling.window_cost(), [=](const Dims& at) {
                   Sum sum;
                   pooling.window(at).for_each([&](const Dims& index) { sum.add(input(index)); });
                   return divided(sum.total(), at);
                 }));
  const Tensor grad = problem.upstream();
  problem.gradient(
      input, by_element(4 * pooling.overlap_cost(), [=](const Dims& at) {
        Sum sum;
        pooling.windows_over(at).for_each([&](const Dims& out) { sum.add_independent(divided(grad(out), out)); });
        return sum;
      }));
}

void define_fixed(Problem& problem) {
  const Pooling pooling = Pooling::fixed(problem);
  const bool with_padding = problem.flag("count_include_pad");
  const std::int64_t divisor = problem.has("divisor_override") ? problem.integer("divisor_override") : 0;
  if (problem.has("divisor_override")) {
    require(divisor != 0, "\"divisor_override\" must not be 0");
    require(pooling.output_shape().rank() > 3, "\"divisor_override\" is for pooling over 2 or 3 axes");
  }
  define_average(problem, pooling, [=](const Dims& at) {
    if (divisor != 0) return Dims{divisor};
    return with_padding ? pooling.padded_size(at) : pooling.window(at).count;
  });
}

void define_adaptive_avg_pool(Problem& problem) {
  const Pooling pooling = Pooling::adaptive(problem);
  define_average(problem, pooling, [=](const Dims& at) { return pooling.window(at).count; });
}

void draw_fixed(Draw& draw) {
  draw_fixed_pooling(draw, false);
  draw.attr("count_include_pad", draw.chance(0.5));
  if (draw.chance(0.15)) draw.attr("divisor_override", draw.between(1, 7));
}

const Registered avg_pool({.name = "avg_pool",
                           .summary = "The mean of each window, over 1 to 3 axes.",
                           .inputs = {input::real("input")},
                           .attrs = {attr::integers("kernel_size"), attr::integers("stride").optional(),
                                     attr::integers("padding").or_else(0), attr::flag("ceil_mode").or_else(false),
                                     attr::flag("count_include_pad").or_else(true),
                                     attr::integer("divisor_override").optional()},
                           .define = define_fixed,
                           .draw = draw_fixed});

const Registered adaptive_avg_pool({.name = "adaptive_avg_pool",
                                    .summary = "The mean of windows sized to give output_size, over 1 to 3 axes.",
                                    .inputs = {input::real("input")},
                                    .attrs = {attr::integers("output_size")},
                                    .define = define_adaptive_avg_pool,
                                    .draw = draw_adaptive_pooling});

}  // namespace
}  // namespace opdiff
