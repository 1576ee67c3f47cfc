#include "harness/screen/tiling.hpp"
#include "reference/norms/local_response_norm.hpp"

namespace opdiff {
namespace {

// A tile has all the channels of some pixels. `fill` gets those pixels in the first channel.
Screen screen_of_pixels(const Dims& shape, double cost,
                        const std::function<void(const IndexVector&, Estimates&)>& fill) {
  constexpr std::int64_t kMostChannels = 1 << 11;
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

}  // namespace

Screen screen_of_response(const ResponseNorm& norm, double cost) {
  return screen_of_pixels(norm.input.shape(), cost, [=](const IndexVector& pixels, Estimates& estimates) {
    for (std::int64_t c = 0; c < norm.input.size(1); ++c) {
      put(estimates, pixels.with(1, c), norm.output(pixels.with(1, c)));
    }
  });
}

Screen screen_of_response_gradient(const ResponseNorm& norm, const Tensor& grad, double cost) {
  return screen_of_pixels(norm.input.shape(), cost, [=](const IndexVector& pixels, Estimates& estimates) {
    norm.put_gradients(grad, pixels, norm.input.size(1),
                       [&](const IndexVector& at, const NumVector& numbers) { put(estimates, at, numbers); });
  });
}

}  // namespace opdiff
