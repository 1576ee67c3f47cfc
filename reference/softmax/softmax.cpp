// softmax: output = exp(input) / sum of exp(input) along `dim`. log_softmax is its logarithm.
#include "reference/softmax/softmax.hpp"

namespace opdiff {
namespace {

// What a gradient needs of a line: its softmax, and a sum over its upstream gradient.
struct Line {
  Softmax softmax;
  Num sum;
};

// `forward(softmax, x)` is an element of the output. With y that element as stored, and g its upstream gradient, the
// input's gradient is `backward(y, g, the line's sum of term(y, g))`.
template <class Forward, class Term, class Backward>
void define_lines(Problem& problem, Forward forward, Term term, Backward backward) {
  const Tensor input = problem.input("input");
  const Groups lines = Groups::along(input.shape(), problem.axis("dim", input.rank()));
  const auto softmax_of = [=](const auto& first) { return Softmax::of(input, lines, first); };
  const auto output = [=](const auto& at, const Softmax& softmax) { return forward(softmax, input(at)); };
  problem.output(input.shape(), lines.map(softmax_of, output));

  const Tensor grad = problem.upstream();
  const auto line_of = [=](const auto& first) {
    const Softmax softmax = softmax_of(first);
    Sum sum;
    lines.for_each(first, [&](const auto& at) { sum.add(term(stored(output(at, softmax)), grad(at))); });
    return Line{softmax, sum.total()};
  };
  problem.gradient(input, lines.map(line_of, [=](const auto& at, const Line& line) {
    return backward(stored(output(at, line.softmax)), grad(at), line.sum);
  }));
}

void define_softmax(Problem& problem) {
  define_lines(
      problem, [](const Softmax& softmax, const auto& x) { return softmax.probability(x); },
      [](const auto& y, const auto& g) { return staged(y * g); },
      [](const auto& y, const auto& g, const Num& sum) { return y * (g - sum); });
}

void define_log_softmax(Problem& problem) {
  // A kernel may store the shifted score, and the logarithm of the total. Neither is larger than the result.
  define_lines(
      problem, [](const Softmax& softmax, const auto& x) { return staged(softmax.log_probability(x)); },
      [](const auto&, const auto& g) { return g; },
      [](const auto& y, const auto& g, const Num& sum) { return g - exp(y) * sum; });
}

void draw_softmax(Draw& draw) {
  const int rank = static_cast<int>(draw.between(0, 4));
  const int dim = static_cast<int>(rank == 0 ? draw.between(-1, 0) : draw.between(-rank, rank - 1));
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(draw.size_or_zero(6));
  if (rank > 0) shape[dim] = draw.size_or_zero(rank > 2 ? 70 : 1100);
  draw.input("input", shape);
  draw.attr("dim", dim);
}

const Registered softmax({.name = "softmax",
                          .summary = "Exponentials along one axis, scaled to sum to 1.",
                          .inputs = {input::real("input")},
                          .attrs = {attr::integer("dim")},
                          .define = define_softmax,
                          .draw = draw_softmax});

const Registered log_softmax({.name = "log_softmax",
                              .summary = "The logarithm of the softmax along one axis.",
                              .inputs = {input::real("input")},
                              .attrs = {attr::integer("dim")},
                              .define = define_log_softmax,
                              .draw = draw_softmax});

}  // namespace
}  // namespace opdiff
