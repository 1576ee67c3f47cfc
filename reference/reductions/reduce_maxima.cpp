// The reductions that take a maximum: amax, argmax and logsumexp. NaN is larger than anything.
#include "reference/reductions/reduction.hpp"

namespace opdiff::reduction {
namespace {

Num largest_of(const Group& group) {
  Num largest = -HUGE_VAL;
  group.for_each([&](const Dims& at) { largest = max(largest, group.input(at)); });
  return largest;
}

void define_amax(Problem& problem) {
  const Reduction reduction(problem);
  reduction.require_elements();
  reduction.output(problem, largest_of);
  // As in PyTorch, the elements that equal the maximum share the gradient. None equals NaN, which makes it 0 / 0.
  reduction.gradient(problem, [](const Group& group, const Num& grad) -> ElementGradient {
    const Num largest = largest_of(group);
    if (largest.is_nan()) return [=](const Num&) { return largest; };
    std::int64_t ties = 0;
    group.for_each([&](const Dims& at) { ties += group.input(at).value == largest.value ? 1 : 0; });
    const Num share = ties == 1 ? grad : grad / ties;
    return [=](const Num& x) { return x.value == largest.value ? share : masked(grad); };
  });
}

bool is_beaten(const Num& x, const Num& rival) {
  return !x.is_nan() && (rival.is_nan() || less(x, rival) == Truth::yes);
}

// The position in the group that the backend chose, if it holds a maximum; else the first that does.
std::int64_t position_of_largest(const Group& group, const Dims& distinct, std::optional<double> chosen) {
  const auto element = [&](const Dims& offset) { return group.input(group.index_of(offset)); };
  Dims best = Dims::filled(distinct.rank(), 0);
  Num largest = element(best);
  for (const Dims& offset : Indices(distinct)) {
    if (const Num x = element(offset); is_beaten(largest, x)) {
      best = offset;
      largest = x;
    }
  }
  if (chosen && *chosen >= 0 && *chosen < static_cast<double>(group.size())) {
    const auto position = static_cast<std::int64_t>(*chosen);
    if (!is_beaten(element(unravel(position, group.extent)), largest)) return position;
  }
  return ravel(best, group.extent);
}

void define_argmax(Problem& problem) {
  const Reduction reduction(problem);
  reduction.require_elements();
  // A broadcast axis repeats one value, so it is read once. That lets a case put its maximum past 2^32.
  Dims distinct = reduction.group_of(reduction.output_shape()).extent;
  for (int axis = 0; axis < distinct.rank(); ++axis) {
    if (problem.find_operand("input")->strides[axis] == 0) distinct[axis] = 1;
  }
  problem.output(
      "output", DType::i64, reduction.output_shape(),
      by_slice({}, element_count(distinct), [=](const Dims& at, Slice& slice) {
        slice.put(at, Num::exact(position_of_largest(reduction.group_of(at), distinct, slice.chosen("output", at))));
      }));
}

// exp(x - top) for an x that is not above `top`. Far below it, as under a mask of the lowest finite value, this is 0
// even if the difference overflows.
Num weight(const Num& x, const Num& top) { return less(x, top - 1000) == Truth::yes ? exp(Num(-1000)) : exp(x - top); }

Num logsumexp(const Group& group) {
  const Num largest = largest_of(group);
  if (!largest.is_finite()) return largest;
  Sum sum;
  group.for_each([&](const Dims& at) { sum.add(weight(group.input(at), largest)); });
  return largest + staged(log(staged(sum.total())));
}

void define_logsumexp(Problem& problem) {
  require(!problem.integers("dim").empty(), "\"dim\" must name at least one axis");
  const Reduction reduction(problem);
  reduction.output(problem, logsumexp);
  reduction.gradient(problem, [](const Group& group, const Num& grad) -> ElementGradient {
    const Num result = stored(logsumexp(group));
    // Beside an infinity, exp(x - result) is 0 where a softmax is NaN.
    return [=](const Num& x) { return result.value == HUGE_VAL ? Num::undecidable() : grad * weight(x, result); };
  });
}

const Registered amax_op({.name = "amax",
                          .summary = "The largest value over the axes in dim, or over all.",
                          .inputs = {input::real("input")},
                          .attrs = usual_attrs(),
                          .define = define_amax,
                          .draw = draw_usual});

const Registered argmax_op({.name = "argmax",
                            .summary = "The index of a largest value along dim, or in the flattened input.",
                            .inputs = {input::real("input")},
                            .attrs = {attr::integer("dim").optional(), attr::flag("keepdim").or_else(false)},
                            .define = define_argmax,
                            .draw = [](Draw& draw) { draw_reduction(draw, 1, 0.3); }});

const Registered logsumexp_op({.name = "logsumexp",
                               .summary = "The logarithm of the sum of exp(x) over the axes in dim.",
                               .inputs = {input::real("input")},
                               .attrs = {attr::integers("dim"), attr::flag("keepdim").or_else(false)},
                               .define = define_logsumexp,
                               .draw = [](Draw& draw) { draw_reduction(draw, 3, 0); }});

}  // namespace
}  // namespace opdiff::reduction
