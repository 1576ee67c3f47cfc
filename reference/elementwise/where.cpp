// where: input where the condition holds and other where it does not, all three broadcasting.
#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

void define_where(Problem& problem) {
  const Tensor condition = problem.input("condition");
  const Tensor input = problem.input("input");
  const Tensor other = problem.input("other");
  problem.default_fill(condition, Fill::integers(0, 1));
  const Dims shape = broadcast_shape(condition.shape(), broadcast_shape(input.shape(), other.shape()));
  const auto holds = [=](const Dims& at) { return condition.broadcast(at).value != 0; };
  const DType result = promoted({input, other});
  problem.compute_in(result);
  problem.output(shape, by_element(1, [=](const Dims& at) {
                   const Tensor& taken = holds(at) ? input : other;
                   return converted(taken.broadcast(at), taken.dtype(), result);
                 }));

  // Keeping NaN out of the side not taken is what this op is for, so that side's gradient is 0 whatever comes.
  const Tensor grad = problem.upstream();
  broadcast_gradient(problem, input, shape, [=](const Dims& at) { return holds(at) ? grad(at) : Num(); });
  broadcast_gradient(problem, other, shape, [=](const Dims& at) { return holds(at) ? Num() : grad(at); });
}

void draw_where(Draw& draw) {
  const Dims shape = draw_shape(draw);
  for (const char* name : {"condition", "input", "other"}) draw.input(name, draw_operand(draw, shape));
}

const Registered where({.name = "where",
                        .summary = "input where the condition holds and other elsewhere, broadcasting.",
                        .inputs = {input::mask("condition"), input::real("input").of_any_float(),
                                   input::real("other").of_any_float()},
                        .define = define_where,
                        .draw = draw_where});

}  // namespace
}  // namespace opdiff::elementwise
