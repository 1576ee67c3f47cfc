#include "reference/softmax/cross_entropy.hpp"

namespace opdiff {

Screen screen_of_loss_gradient(const Loss& loss, const Tensor& grad, bool mean) {
  if (loss.weight || element_count(loss.target.shape()) > kLargestSlice) return {};
  const auto elements = [&loss](const IndexVector& at, const SampleGradient& sample) {
    // Without weights, only the target's pull differs.
    NumVector pulls = sample.pull(sample.target == 0 ? 1 : 0);
    const std::int64_t lane = sample.target - at[loss.class_axis];
    if (0 <= lane && lane < at.count) pulls.set(static_cast<int>(lane), sample.pull(sample.target));
    return sample.at(at, pulls);
  };
  return screen_of_groups(loss.samples, sample_gradients(loss, grad, mean), elements);
}

}  // namespace opdiff
