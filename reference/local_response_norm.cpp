// local_response_norm: output[n, c, ...] = input[n, c, ...] / scale[c]^beta, where
// scale[c] = k + alpha / size * the sum of input^2 over the channels from c - size / 2 to c + (size - 1) / 2.
#include "harness/core/op.hpp"

namespace opdiff {
namespace {

// From `first` up to, but without, `end`.
struct Channels {
  std::int64_t first;
  std::int64_t end;
};

struct ResponseNorm {
  Tensor input;
  std::int64_t size;
  double alpha;
  double beta;
  double k;

  Channels around(std::int64_t c, std::int64_t before, std::int64_t after) const {
    return {c - std::min(c, before), c + 1 + std::min(input.size(1) - 1 - c, after)};
  }
  Channels window(std::int64_t c) const { return around(c, size / 2, (size - 1) / 2); }
  /// The channels whose window holds c.
  Channels users(std::int64_t c) const { return around(c, (size - 1) / 2, size / 2); }

  Num scale(const Dims& at) const {
    const auto x = input.along(1, at.with(1, 0));
    const Channels channels = window(at[1]);
    Sum squares;
    for (std::int64_t c = channels.first; c < channels.end; ++c) squares.add(staged(x(c) * x(c)));
    return staged(k + alpha * squares.total() / size);
  }
  Num divisor(const Num& scale) const { return staged(pow(scale, beta)); }

  // grad_input[c] = grad[c] / scale[c]^beta - 2 alpha beta / size * input[c] * sum over users j of grad * output /
  // scale
  void put_gradients(const Tensor& grad, const Dims& start, std::int64_t count, Slice& slice) const {
    const Channels needed{users(start[1]).first, users(start[1] + count - 1).end};
    std::vector<Num> direct;
    std::vector<Num> shared;
    for (Dims at = start.with(1, needed.first); at[1] < needed.end; ++at[1]) {
      const Num its_scale = scale(at);
      const Num its_divisor = divisor(its_scale);
      direct.push_back(staged(grad(at) / its_divisor));
      // Kernels read the output or start from the direct part, and the two overflow at different points.
      const Num from_output = grad(at) * stored(input(at) / its_divisor) / its_scale;
      shared.push_back(staged(either(from_output, direct.back() * (input(at) / its_scale))));
    }
    const Num factor = 2 * Num(alpha) * beta / size;
    for (Dims at = start; at[1] < start[1] + count; ++at[1]) {
      const Channels channels = users(at[1]);
      Sum sum;
      for (std::int64_t j = channels.first; j < channels.end; ++j) sum.add(shared[j - needed.first]);
      const Num total = sum.total();
      // Of the two orders, one may underflow and the other overflow.
      const Num through_scales = either(factor * input(at) * total, factor * (input(at) * total));
      slice.put(at, direct[at[1] - needed.first] - staged(through_scales));
    }
  }
};

void define(Problem& problem) {
  const Tensor input = problem.input("input");
  require(input.rank() >= 3, "\"input\" has the shape {}, but needs at least 3 axes", to_string(input.shape()));
  const ResponseNorm norm{input, problem.integer("size"), problem.real("alpha"), problem.real("beta"),
                          problem.real("k")};
  require(norm.size > 0, "\"size\" is {}, but must be at least 1", norm.size);
  const auto width = static_cast<double>(std::min(norm.size, input.size(1)));
  const double scale_cost = 3 * width + 30;

  problem.output(input.shape(),
                 by_element(scale_cost, [=](const Dims& at) { return input(at) / norm.divisor(norm.scale(at)); }));

  // Neighbouring channels share their scales, so a slice takes them all unless they are very many.
  const bool whole = input.size(1) <= kLargestSlice / 8;
  const std::int64_t count = whole ? input.size(1) : 1;
  const Tensor grad = problem.upstream();
  problem.gradient(input,
                   by_slice(whole ? std::vector{1} : std::vector<int>{}, 2 * scale_cost * (whole ? count : width),
                            [=](const Dims& start, Slice& slice) { norm.put_gradients(grad, start, count, slice); }));
}

void draw(Draw& draw) {
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t channels = draw.size_or_zero(40);
  const int axes = draw.pick({1, 2, 2, 2, 3, 4});
  draw.input("input", concat(batch, channels, draw.sizes(axes, 20 / axes - 2)));
  draw.attr("size", draw.size(17));
  if (draw.chance(0.8)) draw.attr("alpha", draw.pick({0.01, 0.5, 1.0, 3.0}));
  if (draw.chance(0.6)) draw.attr("beta", draw.pick({0.3, 0.5, 1.0, 1.7}));
  if (draw.chance(0.6)) draw.attr("k", draw.pick({0.01, 0.7, 2.0}));
}

const Registered local_response_norm(
    {.name = "local_response_norm",
     .summary = "Each value over a power of the mean square of its neighbouring channels, as in AlexNet.",
     .inputs = {input::real("input")},
     .attrs = {attr::integer("size"), attr::real("alpha").or_else(1e-4), attr::real("beta").or_else(0.75),
               attr::real("k").or_else(1.0)},
     .define = define,
     .draw = draw});

}  // namespace
}  // namespace opdiff
