// local_response_norm: output[n, c, ...] = input[n, c, ...] / scale[c]^beta, where
// scale[c] = k + alpha / size * the sum of input^2 over the channels from c - size / 2 to c + (size - 1) / 2.
#include "harness/core/op.hpp"
#include "harness/screen/tiling.hpp"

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

  template <class Index>
  NumberAt<Index> scale(const Index& at) const {
    const Channels channels = window(at[1]);
    SumAt<Index> squares;
    for (std::int64_t c = channels.first; c < channels.end; ++c) {
      const auto x = input(at.with(1, c));
      squares.add(staged(x * x));
    }
    return staged(k + alpha * squares.total() / size);
  }

  template <class Number>
  Number divisor(const Number& scale) const {
    return staged(pow(scale, beta));
  }

  // grad_input[c] = grad[c] / scale[c]^beta - 2 alpha beta / size * input[c] * sum over users j of grad * output /
  // scale
  template <class Index, class Put>
  void put_gradients(const Tensor& grad, const Index& start, std::int64_t count, Put put) const {
    const Channels needed{users(start[1]).first, users(start[1] + count - 1).end};
    std::vector<NumberAt<Index>> direct;
    std::vector<NumberAt<Index>> shared;
    direct.reserve(needed.end - needed.first);
    shared.reserve(needed.end - needed.first);
    for (std::int64_t c = needed.first; c < needed.end; ++c) {
      const Index at = start.with(1, c);
      const auto x = input(at);
      const auto g = grad(at);
      const auto its_scale = scale(at);
      const auto its_divisor = divisor(its_scale);
      direct.push_back(staged(g / its_divisor));
      // Kernels read the output or start from the direct part, and the two overflow at different points.
      const auto from_output = g * stored(x / its_divisor) / its_scale;
      shared.push_back(staged(either(from_output, direct.back() * (x / its_scale))));
    }
    const NumberAt<Index> factor = 2 * Num(alpha) * beta / size;
    for (std::int64_t c = start[1]; c < start[1] + count; ++c) {
      const Channels channels = users(c);
      SumAt<Index> sum;
      for (std::int64_t j = channels.first; j < channels.end; ++j) sum.add(shared[j - needed.first]);
      const auto total = sum.total();
      const auto x = input(start.with(1, c));
      // Of the two orders, one may underflow and the other overflow.
      const auto through_scales = either(factor * x * total, factor * (x * total));
      put(start.with(1, c), direct[c - needed.first] - staged(through_scales));
    }
  }

  // A tile has all the channels of some pixels. `fill` gets those pixels in the first channel.
  Screen screen(double cost, const std::function<void(const IndexVector&, Estimates&)>& fill) const {
    constexpr std::int64_t kMostChannels = 1 << 11;
    const Dims& shape = input.shape();
    const std::int64_t plane = element_count(shape.from(2));
    if (plane < kShortestVector || shape[1] > kMostChannels) return {};
    const Blocks blocks = Blocks::of_at_most(NumVector::kLanes, plane);
    const auto estimate = [=, &shape](std::int64_t tile) {
      const std::int64_t block = tile % blocks.count();
      const std::int64_t first = tile / blocks.count() * shape[1] * plane + blocks.first(block);
      Estimates estimates({first, blocks.length(block), shape[1], plane});
      for_each_index_vector(shape, first, blocks.length(block),
                            [&](const IndexVector& indices) { fill(indices, estimates); });
      return estimates;
    };
    const std::int64_t tiles = shape[0] * blocks.count();
    return {tiles, cost_of_lanes(cost * element_count(shape), tiles), true, estimate};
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

  const auto output = [=](const auto& at) { return input(at) / norm.divisor(norm.scale(at)); };
  problem.output(input.shape(), by_element(scale_cost, output).screened_by([=] {
    return norm.screen(scale_cost, [=](const IndexVector& indices, Estimates& estimates) {
      for (std::int64_t c = 0; c < input.size(1); ++c) put(estimates, indices.with(1, c), output(indices.with(1, c)));
    });
  }));

  // Neighbouring channels share their scales, so a slice takes them all unless they are very many.
  const bool whole = input.size(1) <= kLargestSlice / 8;
  const std::int64_t count = whole ? input.size(1) : 1;
  const Tensor grad = problem.upstream();
  const auto compute = [=](const Dims& start, Slice& slice) {
    norm.put_gradients(grad, start, count, [&](const Dims& at, const Num& number) { slice.put(at, number); });
  };
  const auto estimate = [=](const IndexVector& start, Estimates& estimates) {
    norm.put_gradients(grad, start, count,
                       [&](const IndexVector& at, const NumVector& numbers) { put(estimates, at, numbers); });
  };
  problem.gradient(
      input, by_slice(whole ? std::vector{1} : std::vector<int>{}, 2 * scale_cost * (whole ? count : width), compute)
                 .screened_by([=] { return norm.screen(2 * scale_cost, estimate); }));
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
