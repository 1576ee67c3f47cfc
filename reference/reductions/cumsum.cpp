// cumsum: output[..., i, ...] = sum over k <= i of input[..., k, ...]. Its gradient is the same from the other end.
#include "reference/elementwise/elementwise.hpp"

namespace opdiff {
namespace {

Slicing running_sums(const Tensor& terms, const Dims& shape, int axis, bool reversed) {
  if (shape.rank() == 0) return by_element(1, [=](const Dims& at) { return terms(at); });
  const std::int64_t length = shape[axis];
  const bool whole_lines = length <= kLargestSlice;
  return by_slice(whole_lines ? std::vector{axis} : std::vector<int>(), length, [=](const Dims& start, Slice& slice) {
    Sum sum;
    Dims at = start;
    for (std::int64_t step = 0; step < length; ++step) {
      at[axis] = reversed ? length - 1 - step : step;
      sum.add(terms(at));
      if (whole_lines) {
        slice.put(at, sum);
      } else if (at[axis] == start[axis]) {
        return slice.put(at, sum);
      }
    }
  });
}

void define_cumsum(Problem& problem) {
  const Tensor input = problem.input("input");
  const int axis = problem.axis("dim", input.rank());
  problem.output(input.shape(), running_sums(input, input.shape(), axis, false));
  problem.gradient(input, running_sums(problem.upstream(), input.shape(), axis, true));
}

void draw_cumsum(Draw& draw) {
  const Dims shape = elementwise::draw_shape(draw);
  const int axes = std::max(shape.rank(), 1);
  draw.input("input", shape);
  draw.attr("dim", draw.between(-axes, axes - 1));
}

const Registered cumsum({.name = "cumsum",
                         .summary = "The running sums along dim.",
                         .inputs = {input::real("input")},
                         .attrs = {attr::integer("dim")},
                         .define = define_cumsum,
                         .draw = draw_cumsum});

}  // namespace
}  // namespace opdiff
