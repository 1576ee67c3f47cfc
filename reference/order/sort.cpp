// sort and topk: the values of each line in order, and the indices that they came from.
#include "reference/order/ranking.hpp"

namespace opdiff {
namespace {

double sorting_cost(const Ranking& ranking) { return ranking.length() + 32.0 * ranking.count; }

// `result(index)` is what the output holds for an element of the input.
template <class Result>
Slicing taken(const Ranking& ranking, const Dims& shape, Result result) {
  const int dim = ranking.dim;
  if (ranking.count > kLargestSlice && ranking.sorted) {
    return by_slice({}, 5.0 * ranking.length(),
                    [=](const Dims& at, Slice& slice) { slice.put(at, result(at, ranking.source(at, slice))); });
  }
  return by_line(shape, dim, sorting_cost(ranking), [=](const Dims& start, Slice& slice) {
    std::int64_t place = 0;
    for (const std::int64_t index : ranking.line(start, slice))
      slice.put(start.with(dim, place++), result(start, index));
  });
}

Slicing sent_back(const Ranking& ranking, const Tensor& grad) {
  const int dim = ranking.dim;
  if (ranking.length() > kLargestSlice) {
    return by_slice({}, 8.0 * ranking.count, [=](const Dims& at, Slice& slice) {
      const std::optional<std::int64_t> place = ranking.place(at, slice);
      slice.put(at, place ? grad(at.with(dim, *place)) : Num());
    });
  }
  return by_line(ranking.input.shape(), dim, sorting_cost(ranking), [=](const Dims& start, Slice& slice) {
    std::vector<Num> line(ranking.length());
    std::int64_t place = 0;
    for (const std::int64_t index : ranking.line(start, slice)) line[index] = grad(start.with(dim, place++));
    for (std::int64_t index = 0; index < ranking.length(); ++index) slice.put(start.with(dim, index), line[index]);
  });
}

void define_ranked(Problem& problem, const Ranking& ranking) {
  const Tensor input = ranking.input;
  const int dim = ranking.dim;
  const Dims shape = input.shape().with(dim, ranking.count);
  problem.output("values", problem.dtype, shape,
                 taken(ranking, shape, [=](const Dims& at, std::int64_t index) { return input(at.with(dim, index)); }));
  problem.output("indices", DType::i64, shape, taken(ranking, shape, [](const Dims& /*at*/, std::int64_t index) {
                   return Num::exact(static_cast<double>(index));
                 }));
  problem.gradient(input, sent_back(ranking, problem.upstream()));
}

void define_sort(Problem& problem) {
  const Tensor input = problem.input("input");
  const int dim = problem.axis("dim", input.rank());
  define_ranked(problem, {.input = input,
                          .dim = dim,
                          .count = length_along(input.shape(), dim),
                          .descending = problem.flag("descending"),
                          .stable = problem.flag("stable"),
                          .sorted = true});
}

void define_topk(Problem& problem) {
  const Tensor input = problem.input("input");
  const int dim = problem.axis("dim", input.rank());
  const std::int64_t k = problem.integer("k");
  const std::int64_t length = length_along(input.shape(), dim);
  require(0 <= k && k <= length, "\"k\" is {}, but the axis has {} elements", k, length);
  define_ranked(problem, {.input = input,
                          .dim = dim,
                          .count = input.rank() == 0 ? 1 : k,
                          .descending = problem.flag("largest"),
                          .stable = false,
                          .sorted = problem.flag("sorted")});
}

void draw_sort(Draw& draw) {
  draw.input("input", DrawnLines(draw, 520).shape);
  draw.attr("descending", draw.chance(0.5));
  draw.attr("stable", draw.chance(0.4));
}

void draw_topk(Draw& draw) {
  const DrawnLines lines(draw, 520);
  draw.input("input", lines.shape);
  draw.attr("k", draw.size_or_zero(lines.shape[lines.dim]));
  draw.attr("largest", draw.chance(0.6));
  draw.attr("sorted", draw.chance(0.7));
}

const Registered sort({.name = "sort",
                       .summary = "Sorts along one axis, with NaN as the largest value.",
                       .inputs = {input::real("input")},
                       .attrs = {attr::integer("dim").or_else(-1), attr::flag("descending").or_else(false),
                                 attr::flag("stable").or_else(false)},
                       .define = define_sort,
                       .draw = draw_sort});

const Registered topk({.name = "topk",
                       .summary = "The k largest or smallest elements along one axis, with NaN as the largest value.",
                       .inputs = {input::real("input")},
                       .attrs = {attr::integer("k"), attr::integer("dim").or_else(-1),
                                 attr::flag("largest").or_else(true), attr::flag("sorted").or_else(true)},
                       .define = define_topk,
                       .draw = draw_topk});

}  // namespace
}  // namespace opdiff
