#include "reference/resampling/sampler.hpp"

namespace opdiff {
namespace {

// Locating a point takes about as long as this many terms.
constexpr double kPointCost = 200;
// A running sum is several times the size of an element, so a slice of them stays well below kLargestSlice.
constexpr std::int64_t kMostSampledSums = kLargestSlice / 4;

// A point's place on each spatial axis, and the box of pixels around it.
struct Footprint {
  std::array<SampleAxis, 3> axes;
  Dims corner;
  Dims extent;
  bool lost = false;

  Footprint(const Sampler& sampler, std::int64_t n, const Dims& point) {
    for (int axis = 0; axis < point.rank() && !lost; ++axis) {
      const Num coordinate = sampler.coordinate(n, point, point.rank() - 1 - axis);
      axes[axis] = SampleAxis::locate(coordinate, sampler.input.size(2 + axis), sampler.rule);
      lost = axes[axis].lost;
      const SampleAxis::Range range = lost ? SampleAxis::Range{} : axes[axis].pixels();
      corner.push_back(range.first);
      extent.push_back(range.last - range.first + 1);
    }
  }

  // Visits the pixels that lie in the box of `size` from `start`, and says whether that left any out.
  template <class Visit>
  bool for_each_pixel(const Dims& start, const Dims& size, Visit visit) const {
    Dims first = corner;
    Dims count = extent;
    for (int axis = 0; axis < size.rank(); ++axis) {
      first[axis] = std::max(corner[axis], start[axis]);
      const std::int64_t end = std::min(corner[axis] + extent[axis], start[axis] + size[axis]);
      count[axis] = std::max<std::int64_t>(end - first[axis], 0);
    }
    for (Dims pixel : Indices(count)) {
      for (int axis = 0; axis < size.rank(); ++axis) pixel[axis] += first[axis];
      visit(pixel);
    }
    return count != extent;
  }

  template <class Visit>
  bool for_each_pixel(const Tensor& image, Visit visit) const {
    return for_each_pixel(Dims::filled(corner.rank(), 0), image.shape().from(2), visit);
  }

  Num weight(const Dims& pixel, int without_axis = -1) const {
    std::optional<Num> product;
    for (int axis = 0; axis < pixel.rank(); ++axis) {
      if (axis == without_axis) continue;
      const Num factor = axes[axis].weight(pixel[axis]);
      product = product ? *product * factor : factor;
    }
    return product.value_or(1);
  }
};

// Where the weight may be 0, a kernel may leave the value unread.
Num weighted(const Num& weight, const Num& value) {
  return value.is_finite() || weight.lower() > 0 ? weight * value : Num::undecidable();
}

// The sum over channels of grad times the image's rise along `axis`, from the pixel `cell` to the next.
Num rise(const Tensor& input, const Tensor& grad, std::int64_t n, const Dims& point, Footprint around, int axis,
         std::int64_t cell) {
  around.corner[axis] = cell;
  around.extent[axis] = 2;
  Sum sum;
  double of_weights = 0;
  const auto upstream = grad.along(1, concat(n, 0, point));
  for (std::int64_t c = 0; c < input.size(1); ++c) {
    // It may multiply the difference, or each side of it, or the padding.
    if (std::isinf(upstream(c).value)) return Num::undecidable();
    sum.add_zero_times(upstream(c));
  }
  around.for_each_pixel(input, [&](const Dims& pixel) {
    const Num weight = around.weight(pixel, axis);
    const auto value = input.along(1, concat(n, 0, pixel));
    long double over_channels = 0;
    double roundings = 0;
    for (std::int64_t c = 0; c < input.size(1); ++c) {
      const Num term = (pixel[axis] == cell ? -value(c) : value(c)) * upstream(c);
      const bool is_plain = term.is_finite() && weight.is_finite();
      sum.add_independent(is_plain ? without_bound(weight) * term : weighted(weight, term));
      if (!is_plain) continue;
      over_channels += term.value;
      roundings += term.bound;
    }
    // All channels have the same error in the weight.
    of_weights += weight.bound * (static_cast<double>(std::abs(over_channels)) + roundings);
  });
  return sum.total().widened(of_weights);
}

}  // namespace

Slicing Sampler::output() const {
  return by_slice({}, kPointCost, [*this](const Dims& at, Slice& slice) {
    const Footprint around(*this, at[0], at.from(2));
    if (around.lost) return slice.put(at, Num::undecidable());
    const auto value = [&](const Dims& pixel) { return input(at[0], at[1], pixel); };
    if (rule.nearest) {
      if (around.for_each_pixel(input, [&](const Dims& pixel) { slice.put(at, value(pixel)); })) slice.put(at, Num());
      return;
    }
    Sum sum;
    around.for_each_pixel(input, [&](const Dims& pixel) { sum.add(weighted(around.weight(pixel), value(pixel))); });
    slice.put(at, sum);
  });
}

Slicing Sampler::input_gradient(const Tensor& grad) const {
  // Any point may add to any pixel, so a slice is as much of a plane as fits.
  std::vector<int> spanned;
  Dims part = Dims::filled(points.rank(), 1);
  for (int axis = input.rank() - 1; axis >= 2 && input.size(axis) <= kMostSampledSums / element_count(part); --axis) {
    part[axis - 2] = input.size(axis);
    spanned.insert(spanned.begin(), axis);
  }
  const double cost = kPointCost * element_count(points) + 4.0 * element_count(part);
  return by_slice(spanned, cost, [=, *this](const Dims& start, Slice& slice) {
    const Dims origin = start.from(2);
    const Dims image = input.shape().from(2);
    std::vector<Sum> sums(element_count(part));
    bool lost = false;
    for (const Dims& point : Indices(points)) {
      const Footprint around(*this, start[0], point);
      lost = around.lost;
      if (lost) break;
      const bool copies = rule.nearest && element_count(around.extent) == 1;
      around.for_each_pixel(origin, part, [&](const Dims& pixel) {
        const Num upstream = grad(start[0], start[1], point);
        sums[ravel(pixel, image) - ravel(origin, image)].add_independent(
            copies ? upstream : weighted(around.weight(pixel), upstream), upstream);
      });
    }
    Dims at = start;
    for (const Sum& sum : sums) {
      slice.put(at, lost ? Num::undecidable() : sum.as_output());
      advance(at, input.shape());
    }
  });
}

std::vector<Num> Sampler::coordinate_gradients(const Tensor& grad, std::int64_t n, const Dims& point,
                                               std::int64_t i) const {
  if (rule.nearest) return {Num()};
  const Footprint around(*this, n, point);
  if (around.lost) return {Num::undecidable()};
  const int axis = point.rank() - 1 - static_cast<int>(i);
  const SampleAxis& place = around.axes[axis];
  std::vector<Num> gradients;
  for (std::int64_t cell = place.cells().first; cell <= place.cells().last; ++cell) {
    const Num total = rise(input, grad, n, point, around, axis, cell);
    if (place.may_be_flat || place.scale == 0) gradients.push_back(either(0, 0 * total));
    const bool clamped = rule.padding != SampleRule::Padding::zeros && (cell < 0 || cell >= input.size(2 + axis) - 1);
    if (clamped || place.scale == 0) continue;
    if (place.may_rise) gradients.push_back(total * place.scale);
    if (place.may_fall) gradients.push_back(total * -place.scale);
  }
  return gradients;
}

double Sampler::coordinate_gradient_cost() const { return kPointCost + 5.0 * input.size(1) * (1 << points.rank()); }

}  // namespace opdiff
