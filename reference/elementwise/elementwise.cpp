#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {

void define_unary(Problem& problem, const OfOne& value, const OfTwo& gradient) {
  const Tensor input = problem.input("input");
  const auto each = [&](const auto& formula, const auto& element) {
    return formula.is_vectorized() ? by_element_vectorized(input.shape(), 1, element) : by_element(1, element);
  };
  problem.output(input.shape(), each(value, [=](const auto& at) { return value(input(at)); }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, each(gradient, [=](const auto& at) { return gradient(input(at), grad(at)); }));
}

Op unary_op(std::string name, std::string summary, const OfOne& value, const OfTwo& gradient, const Fill& fill) {
  const auto define = [=](Problem& problem) {
    problem.default_fill(problem.input("input"), fill);
    define_unary(problem, value, gradient);
  };
  return {.name = std::move(name),
          .summary = std::move(summary),
          .inputs = {input::real("input")},
          .define = define,
          .draw = draw_unary};
}

void broadcast_gradient(Problem& problem, const Tensor& input, const Dims& shape,
                        const std::function<Num(const Dims& index)>& term, const VectorFormula& terms) {
  Dims stretched = shape;
  for (int axis = -input.rank(); axis < 0; ++axis) {
    if (input.size(axis) != 1) stretched[axis] = 1;
  }
  const std::int64_t uses = element_count(stretched);
  const auto total = [=](const Dims& at) {
    Sum sum;
    for (Dims index : Indices(stretched)) {
      for (int axis = -at.rank(); axis < 0; ++axis) index[axis] += at[axis];
      if (uses == 1) return term(index);
      sum.add_independent(term(index));
    }
    return sum.as_output();
  };
  Slicing slicing = by_element(uses, [=, result = problem.computed_in()](const Dims& at) {
    // A scalar that the op may round to its result's dtype may get its gradient in that dtype too.
    return includes(result, input.dtype()) ? converted(total(at), result, input.dtype()) : stored(total(at));
  });
  if (terms && uses == 1) slicing.screen = [=] { return screen_of_vectors(shape, terms); };
  problem.gradient(input, std::move(slicing));
}

Dims draw_shape(Draw& draw) {
  const auto rank = static_cast<int>(draw.between(0, 5));
  Dims shape = draw.sizes(rank, rank < 4 ? 6 : 3);
  if (rank == 0) return shape;
  const auto long_axis = static_cast<int>(draw.between(0, rank - 1));
  shape[long_axis] = 1;
  shape[long_axis] = draw.size_or_zero(5000 / element_count(shape));
  return shape;
}

Dims draw_operand(Draw& draw, const Dims& shape) {
  if (draw.chance(0.4)) return shape;
  Dims operand = shape.from(static_cast<int>(draw.chance(0.5) ? 0 : draw.between(0, shape.rank())));
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (draw.chance(0.3)) operand[axis] = 1;
  }
  return operand;
}

void draw_unary(Draw& draw) { draw.input("input", draw_shape(draw)); }

}  // namespace opdiff::elementwise
