#include "reference/convolution/convolution.hpp"

#include "reference/convolution/convolution_screen.hpp"

namespace opdiff {
namespace {

// The bias comes first, since a kernel that starts from it rounds every partial sum at its scale.
Sum starting_from(const Tensor& bias, std::int64_t channel) {
  Sum sum(Sum::Kind::convolution);
  if (bias) sum.add(bias(channel));
  return sum;
}

// One tap's terms: `weights` times a run of channels of `values` at `place`, which are zeros if there is no such place.
template <class Line>
void add_tap(Sum& sum, const Line& weights, const Tensor& values, std::int64_t n, std::int64_t first_channel,
             std::int64_t channels, const std::optional<Dims>& place) {
  if (place) {
    const auto line = values.along(1, concat(n, first_channel, *place));
    for (std::int64_t c = 0; c < channels; ++c) sum.add_product(weights(c), line(c));
  } else {
    for (std::int64_t c = 0; c < channels; ++c) sum.add_zero_times(weights(c));
  }
}

// Finding a tap's pixel takes about as long as this many terms.
constexpr double kTapCost = 3;

}  // namespace

std::int64_t checked_groups(const Problem& problem, const Tensor& input, const Tensor& weight) {
  require_images(input);
  require(weight.rank() == input.rank() && element_count(weight.shape()) > 0,
          "\"weight\" has the shape {}, but needs {} axes, none of them empty", weight.shape(), input.rank());
  const std::int64_t groups = problem.integer("groups");
  require(groups > 0 && weight.size(0) % groups == 0,
          "\"groups\" is {}, but must be positive and divide the first size of \"weight\", {}", groups, weight.size(0));
  return groups;
}

void require_channels(const Tensor& input, std::int64_t channels, const Tensor& weight, std::int64_t groups) {
  require(input.size(1) == channels, "\"input\" has {} channels, but a weight of {} with \"groups\" {} takes {}",
          input.size(1), weight.shape(), groups, channels);
}

Slicing Convolution::features_from(const Tensor& image, const Tensor& weight, const Tensor& bias) const {
  const auto element = [=, *this](const Dims& at) {
    const Dims position = at.from(2);
    const std::int64_t group = at[1] / group_features;
    Sum sum = starting_from(bias, at[1]);
    for (const Dims& tap : Indices(sliding.kernel)) {
      add_tap(sum, weight.along(1, concat(at[1], 0, tap)), image, at[0], group * group_channels, group_channels,
              sliding.pixel_under(position, tap));
    }
    return sum;
  };
  return by_element((group_channels + kTapCost) * element_count(sliding.kernel), element)
      .with_products(products())
      .screened_by([=, *this] { return screen_of_features(*this, image, weight, bias); });
}

Slicing Convolution::image_from(const Tensor& features, const Tensor& weight, const Tensor& bias) const {
  const auto element = [=, *this](const Dims& at) {
    const Dims pixel = at.from(2);
    const std::int64_t first_feature = at[1] / group_channels * group_features;
    Sum sum = starting_from(bias, at[1]);
    for (const Dims& tap : Indices(sliding.kernel)) {
      add_tap(sum, weight.along(0, concat(first_feature, at[1] % group_channels, tap)), features, at[0], first_feature,
              group_features, sliding.position_over(pixel, tap));
    }
    return sum;
  };
  return by_element((group_features + kTapCost) * element_count(sliding.kernel), element)
      .with_products(products())
      .screened_by([=, *this] { return screen_of_image(*this, features, weight, bias); });
}

Slicing Convolution::weight_from(const Tensor& image, const Tensor& features) const {
  const int last = sliding.positions.rank() - 1;
  const Dims rows = sliding.positions.with(last, 1);
  const double cost = (sliding.positions[last] + kTapCost) * element_count(rows) * batch;
  const auto element = [=, *this](const Dims& at) {
    const std::int64_t channel = at[0] / group_features * group_channels + at[1];
    const Dims tap = at.from(2);
    Sum sum(Sum::Kind::convolution);
    for (std::int64_t n = 0; n < batch; ++n) {
      for (const Dims& row : Indices(rows)) {
        Dims start = row;
        bool row_is_inside = true;
        for (int axis = 0; axis < last; ++axis) {
          start[axis] = sliding.coordinate(axis, row[axis], tap[axis]);
          row_is_inside = row_is_inside && 0 <= start[axis] && start[axis] < sliding.image[axis];
        }
        const auto feature = features.along(-1, concat(n, at[0], row));
        const auto pixel = image.along(-1, concat(n, channel, row_is_inside ? start : Dims::filled(last + 1, 0)));
        for (std::int64_t position = 0; position < sliding.positions[last]; ++position) {
          const std::int64_t x = sliding.coordinate(last, position, tap[last]);
          if (row_is_inside && 0 <= x && x < sliding.image[last]) {
            sum.add_product(feature(position), pixel(x));
          } else {
            sum.add_zero_times(feature(position));
          }
        }
      }
    }
    return sum;
  };
  return by_element(cost, element).with_products(products()).screened_by([=, *this] {
    return screen_of_weight(*this, image, features);
  });
}

}  // namespace opdiff
