// swiglu: output = gate * sigmoid(alpha * gate) * up. The two are `input` and `other`, or the halves of `input`.
#include "reference/decoder/parameters.hpp"
#include "reference/elementwise/elementwise.hpp"
#include "reference/elementwise/sigmoid.hpp"

namespace opdiff::decoder {
namespace {

struct Swish {
  double alpha;

  // Times `factor`, which is `up` for the output, and the upstream gradient for that of `up`.
  template <class Number>
  Number times(const Number& gate, const Number& factor) const {
    return staged(gate * elementwise::sigmoid(elementwise::scaled(gate, alpha))) * factor;
  }

  template <class Number>
  Number gate_gradient(const Number& gate, const Number& up, const Number& grad) const {
    const Number z = elementwise::scaled(gate, alpha);
    const Number s = elementwise::sigmoid(z);
    const Number slope = s * (1 + z * (1 - s));
    // Autodiff adds two terms, and one starts from this product. Where that is not finite, it may make NaN of any
    // result.
    const Number unless_lost = masked(grad * up * gate * alpha);
    // The two orders overflow and underflow at different points.
    return either(staged(grad * up) * slope, grad * slope * up) + unless_lost;
  }
};

void define_swiglu_of_two(Problem& problem, const Swish& swish, const Tensor& gate, const Tensor& up) {
  const Dims& shape = gate.shape();
  require(up.shape() == shape, "\"other\" has the shape {}, but needs the input's, {}", up.shape(), shape);
  problem.output(shape, by_element_vectorized(shape, 4, [=](const auto& at) { return swish.times(gate(at), up(at)); }));
  const Tensor grad = problem.upstream();
  problem.gradient(gate, by_element_vectorized(shape, 8, [=](const auto& at) {
                     return swish.gate_gradient(gate(at), up(at), grad(at));
                   }));
  problem.gradient(up,
                   by_element_vectorized(shape, 4, [=](const auto& at) { return swish.times(gate(at), grad(at)); }));
}

void define_swiglu_of_halves(Problem& problem, const Swish& swish, const Tensor& input) {
  require(input.rank() > 0 && input.size(-1) % 2 == 0,
          "the input has the shape {}, but without \"other\" it needs a last axis of even size", input.shape());
  const std::int64_t half = input.size(-1) / 2;
  const auto up = [=](const Dims& at) { return input(at.with(-1, at[-1] + half)); };
  problem.output(input.shape().with(-1, half),
                 by_element(8, [=](const Dims& at) { return swish.times(input(at), up(at)); }));
  const Tensor grad = problem.upstream();
  problem.gradient(input, by_element(8, [=](const Dims& at) {
                     const Dims own = at.with(-1, at[-1] % half);
                     return at[-1] < half ? swish.gate_gradient(input(own), up(own), grad(own))
                                          : swish.times(input(own), grad(own));
                   }));
}

void define_swiglu(Problem& problem) {
  const Swish swish{problem.real("alpha")};
  const Tensor input = problem.input("input");
  const Tensor other = problem.input("other");
  other ? define_swiglu_of_two(problem, swish, input, other) : define_swiglu_of_halves(problem, swish, input);
}

void draw_swiglu(Draw& draw) {
  const Dims tokens = draw_tokens(draw);
  const std::int64_t width = draw.size_or_zero(300);
  const bool halves = draw.chance(0.4);
  draw.input("input", concat(tokens, halves ? 2 * width : width));
  if (!halves) draw.input("other", concat(tokens, width));
  if (draw.chance(0.25)) draw.attr("alpha", draw.pick({0.5, 1.702}));
}

const Registered swiglu(
    {.name = "swiglu",
     .summary = "input * sigmoid(alpha * input) * other. Without other, they are the halves of the input's last axis.",
     .inputs = {input::real("input"), input::real("other").optional()},
     .attrs = {attr::real("alpha").or_else(1.0)},
     .define = define_swiglu,
     .draw = draw_swiglu});

}  // namespace
}  // namespace opdiff::decoder
