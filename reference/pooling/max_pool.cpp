// max_pool and adaptive_max_pool: the largest element of a window, or NaN if it holds one.
#include "reference/pooling/max_pool_gradient.hpp"

namespace opdiff {
namespace {

void define_maximum(Problem& problem, const Pooling& pooling) {
  const Tensor input = problem.input("input");
  problem.output(pooling.output_shape(), by_element(pooling.window_cost(), [=](const Dims& at) {
                   Num largest = Num::exact(-HUGE_VAL);
                   pooling.window(at).for_each([&](const Dims& index) { largest = max(largest, input(index)); });
                   return largest;
                 }));
  problem.gradient(input, max_pool_gradient(pooling, input, problem.upstream()));
}

void define_adaptive_max_pool(Problem& problem) {
  const Pooling pooling = Pooling::adaptive(problem);
  require(pooling.output_shape()[1] > 0, "the input has no channels");
  define_maximum(problem, pooling);
}

const Registered max_pool({.name = "max_pool",
                           .summary = "The largest element of each window, over 1 to 3 axes.",
                           .inputs = {input::real("input")},
                           .attrs = {attr::integers("kernel_size"), attr::integers("stride").optional(),
                                     attr::integers("padding").or_else(0), attr::integers("dilation").or_else(1),
                                     attr::flag("ceil_mode").or_else(false)},
                           .define = [](Problem& problem) { define_maximum(problem, Pooling::fixed(problem)); },
                           .draw = [](Draw& draw) { draw_fixed_pooling(draw, true); }});

const Registered adaptive_max_pool(
    {.name = "adaptive_max_pool",
     .summary = "The largest element of windows sized to give output_size, over 1 to 3 axes.",
     .inputs = {input::real("input")},
     .attrs = {attr::integers("output_size")},
     .define = define_adaptive_max_pool,
     .draw = draw_adaptive_pooling});

}  // namespace
}  // namespace opdiff
