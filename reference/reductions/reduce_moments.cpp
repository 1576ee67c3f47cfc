// The reductions that add: sum, mean and var.
#include "reference/reductions/reduction.hpp"

namespace opdiff::reduction {
namespace {

Sum sum_of(const Group& group) {
  Sum sum;
  group.for_each([&](const Dims& at) { sum.add(group.input(at)); });
  return sum;
}

Num mean_of(const Group& group) { return sum_of(group).total() / group.size(); }

// These gradients read no input, so they cost the same however large the group.
void spread_gradient(Problem& problem, const Reduction& reduction, bool averaged) {
  const Tensor grad = problem.upstream();
  problem.gradient(problem.input("input"), by_element(1, [=](const Dims& at) {
                     const Num whole = grad(reduction.output_index_of(at));
                     return averaged ? whole / reduction.group_size() : whole;
                   }));
}

void define_sum(Problem& problem) {
  const Reduction reduction(problem);
  reduction.output(problem, [](const Group& group) { return sum_of(group).as_output(); });
  spread_gradient(problem, reduction, false);
}

void define_mean(Problem& problem) {
  const Reduction reduction(problem);
  reduction.output(problem, mean_of);
  spread_gradient(problem, reduction, true);
}

// An error e in the mean cancels in the sum of the squared deviations, but for e^2 in each.
Num squared_deviations(const Group& group) {
  const Num mean = mean_of(group);
  Sum squares;
  group.for_each([&](const Dims& at) {
    const Num deviation = group.input(at) - without_bound(mean);
    squares.add(deviation * deviation);
  });
  return squares.total().widened(static_cast<double>(group.size()) * mean.bound * mean.bound);
}

void define_var(Problem& problem) {
  const Reduction reduction(problem);
  const std::int64_t count = reduction.group_size();
  const long double freedom = std::max(0.0L, count - static_cast<long double>(problem.real("correction")));
  const bool zero_over_zero = count == 0 || (count == 1 && freedom == 0);
  reduction.output(problem, [=](const Group& group) {
    if (zero_over_zero) return freedom == 0 ? Num(NAN) : Num::undecidable();
    return squared_deviations(group) / freedom;
  });
  reduction.gradient(problem, [=](const Group& group, const Num& grad) -> ElementGradient {
    // With no freedom left, PyTorch's infinities ignore the sign of the deviation, and the formula's do not.
    if (freedom == 0) return [=](const Num&) { return zero_over_zero ? Num(NAN) : Num::undecidable(); };
    const Num mean = staged(mean_of(group));
    // An infinite element makes a summed mean infinite, and a running one NaN.
    if (std::isinf(mean.value)) return [](const Num&) { return Num::undecidable(); };
    return [=, factor = 2 / Num(freedom) * grad](const Num& x) { return factor * (x - mean); };
  });
}

void draw_var(Draw& draw) {
  draw_usual(draw);
  if (draw.chance(0.5)) draw.attr("correction", draw.pick({0.0, 0.0, 0.5, -1.0}));
}

std::vector<AttrSpec> var_attrs() {
  std::vector<AttrSpec> attrs = usual_attrs();
  attrs.push_back(attr::real("correction").or_else(1.0));
  return attrs;
}

const Registered sum_op({.name = "sum",
                         .summary = "The sum over the axes in dim, or over all.",
                         .inputs = {input::real("input")},
                         .attrs = usual_attrs(),
                         .define = define_sum,
                         .draw = draw_usual});

const Registered mean_op({.name = "mean",
                          .summary = "The mean over the axes in dim, or over all.",
                          .inputs = {input::real("input")},
                          .attrs = usual_attrs(),
                          .define = define_mean,
                          .draw = draw_usual});

const Registered var_op({.name = "var",
                         .summary = "The squared deviations from the mean, summed and divided by n - correction.",
                         .inputs = {input::real("input")},
                         .attrs = var_attrs(),
                         .define = define_var,
                         .draw = draw_var});

}  // namespace
}  // namespace opdiff::reduction
