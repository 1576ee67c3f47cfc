// The ops of two operands that broadcast: add, sub, mul, div, pow and maximum.
#include "reference/elementwise/elementwise.hpp"

namespace opdiff::elementwise {
namespace {

// The formula, with the operands as a kernel that computes in `result` may read them.
template <class... Rest, class Formula>
Formula with_rounded_operands(const Formula& formula, DType result) {
  return [=](const Num& a, const Num& b, const Rest&... rest) {
    return formula(as_operand(a, result), as_operand(b, result), rest...);
  };
}

void define_binary(Problem& problem, OfTwo value, OfThree of_first, OfThree of_second) {
  const Tensor a = problem.input("input");
  const Tensor b = problem.input("other") ? problem.input("other") : problem.input("exponent");
  const Dims shape = broadcast_shape(a.shape(), b.shape());
  const DType result = promoted({a, b});
  problem.compute_in(result);
  if (!includes(result, a.dtype()) || !includes(result, b.dtype())) {
    value = with_rounded_operands(value, result);
    of_first = with_rounded_operands<Num>(of_first, result);
    of_second = with_rounded_operands<Num>(of_second, result);
  }
  const auto output = [=](const auto& at) { return value(a.broadcast(at), b.broadcast(at)); };
  problem.output(shape, value.is_vectorized() ? by_element_vectorized(shape, 1, output) : by_element(1, output));

  const Tensor grad = problem.upstream();
  for (const auto& [input, gradient] : {std::pair(a, &of_first), std::pair(b, &of_second)}) {
    const auto term = [=, gradient = *gradient](const auto& at) {
      return gradient(a.broadcast(at), b.broadcast(at), grad(at));
    };
    broadcast_gradient(problem, input, shape, term, gradient->is_vectorized() ? VectorFormula(term) : nullptr);
  }
}

// sub is add with the other operand negated.
void define_add(Problem& problem, bool negated) {
  const auto term = [negated, alpha = problem.real("alpha")](const auto& x) { return scaled(negated ? -x : x, alpha); };
  define_binary(
      problem, [=](const auto& a, const auto& b) { return a + term(b); },
      [](const auto&, const auto&, const auto& grad) { return grad; },
      [=](const auto&, const auto&, const auto& grad) { return term(grad); });
}

void define_mul(Problem& problem) {
  define_binary(
      problem, [](const auto& a, const auto& b) { return a * b; },
      [](const auto&, const auto& b, const auto& grad) { return grad * b; },
      [](const auto& a, const auto&, const auto& grad) { return grad * a; });
}

Num whole_quotient(const Num& a, const Num& b, bool floors) {
  // Python's floor division and floor(a / b) differ on infinities.
  if (floors && (std::isinf(a.value) || std::isinf(b.value))) return Num::undecidable();
  const Num quotient = staged(a / b);
  if (!quotient.is_finite()) return quotient;
  // A division that leaves no remainder is exact, so 6 / 3 is on no edge.
  if (a.bound + b.bound == 0 && std::fmod(a.value, b.value) == 0 && quotient.bound < 0.5)
    return without_bound(quotient);
  const auto whole = [=](long double x) { return Num::within(floors ? std::floor(x) : std::trunc(x), 0); };
  return either(whole(quotient.lower()), whole(quotient.upper()));
}

void define_div(Problem& problem) {
  problem.default_fill(problem.input("other"), Fill::uniform(0.1, 2));
  if (problem.has("rounding_mode")) {
    const bool floors = problem.text("rounding_mode") == "floor";
    const auto flat = [](const Num&, const Num&, const Num& grad) { return masked(grad); };
    return define_binary(
        problem, [=](const Num& a, const Num& b) { return whole_quotient(a, b, floors); }, flat, flat);
  }
  // A kernel may take the divisor's reciprocal in a stage of its own.
  define_binary(
      problem, [](const auto& a, const auto& b) { return staged(a / b); },
      [](const auto&, const auto& b, const auto& grad) { return grad / b; },
      [](const auto& a, const auto& b, const auto& grad) { return -grad * (stored(a / b) / b); });
}

Num base_gradient(const Num& base, const Num& exponent, const Num& grad) {
  if (exponent.value == 0) return masked(grad);
  // As a constant, it is exact where the working type holds it: a negative base needs a whole exponent.
  const Num lowered = Num(exponent.precise() - 1).widened(exponent.bound);
  const bool may_round_to_whole = std::abs(lowered.precise() - std::round(lowered.precise())) <= lowered.bound;
  if (std::signbit(base.value) && lowered.bound != 0 && may_round_to_whole) return Num::undecidable();
  return grad * (exponent * pow(base, lowered));
}

Num exponent_gradient(const Num& base, const Num& exponent, const Num& grad) {
  if (base.value == 0 && exponent.value >= 0) return masked(grad);
  return grad * (stored(pow(base, exponent)) * log(base));
}

void define_pow(Problem& problem) {
  problem.default_fill(problem.input("input"), Fill::uniform(0.1, 4));
  define_binary(
      problem, [](const Num& base, const Num& exponent) { return pow(base, exponent); }, base_gradient,
      exponent_gradient);
}

// As in PyTorch, equal operands share the gradient, and where either is NaN both get all of it.
Num share_of_maximum(const Num& own, const Num& rival, const Num& grad) {
  return own.value == rival.value ? grad / 2 : select(less(own, rival), masked(grad), grad);
}

void define_maximum(Problem& problem) {
  define_binary(
      problem, [](const auto& a, const auto& b) { return max(a, b); }, share_of_maximum,
      [](const Num& a, const Num& b, const Num& grad) { return share_of_maximum(b, a, grad); });
}

Op binary_op(std::string name, std::string summary, std::function<void(Problem&)> define,
             const std::vector<AttrSpec>& attrs = {}, const std::string& second = "other") {
  const auto draw = [=](Draw& draw) {
    const Dims shape = draw_shape(draw);
    draw.input("input", draw_operand(draw, shape));
    draw.input(second, draw_operand(draw, shape));
    if (attrs.empty() || draw.chance(0.6)) return;
    draw.attr(attrs[0].name,
              attrs[0].choices.empty() ? Attr(draw.pick({-2.0, 0.0, 0.1, 3.0})) : Attr(draw.pick({"trunc", "floor"})));
  };
  return {.name = std::move(name),
          .summary = std::move(summary),
          .inputs = {input::real("input").of_any_float(), input::real(second).of_any_float()},
          .attrs = attrs,
          .define = std::move(define),
          .draw = draw};
}

const Registered add_op(binary_op("add", "input + alpha * other, broadcasting.",
                                  [](Problem& problem) { define_add(problem, false); },
                                  {attr::real("alpha").or_else(1.0)}));
const Registered sub_op(binary_op("sub", "input - alpha * other, broadcasting.",
                                  [](Problem& problem) { define_add(problem, true); },
                                  {attr::real("alpha").or_else(1.0)}));
const Registered mul_op(binary_op("mul", "input * other, broadcasting.", define_mul));
const Registered div_op(binary_op("div", "input / other, broadcasting; rounding_mode makes it a whole number.",
                                  define_div, {attr::text("rounding_mode", {"trunc", "floor"}).optional()}));
const Registered pow_op(binary_op("pow", "input to the power of exponent, broadcasting.", define_pow, {}, "exponent"));
const Registered maximum_op(binary_op("maximum", "The larger of input and other, broadcasting; NaN if either is.",
                                      define_maximum));

}  // namespace
}  // namespace opdiff::elementwise
