#include "harness/fuzz/sketch.hpp"

#include <numeric>
#include <utility>

namespace opdiff {
namespace {

// Of axes with the same key, the later comes first, as in a contiguous tensor.
template <class Key>
std::vector<int> innermost_first(int rank, Key key) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) != key(b) ? key(a) < key(b) : a > b; });
  return order;
}

}  // namespace

Dims SketchInput::shape() const {
  Dims shape;
  for (const Axis& axis : axes) shape.push_back(axis.size);
  return shape;
}

Dims SketchInput::strides() const {
  Dims strides = Dims::filled(rank(), 0);
  std::int64_t step = 1;
  for (const int index : innermost_first(rank(), [&](int axis) { return axes[axis].depth; })) {
    const Axis& axis = axes[index];
    if (axis.broadcast) continue;
    // An axis that is never stepped along may have any stride, and takes no room.
    strides[index] = std::max(checked_sum(step, axis.gap), axis.size > 1 ? step : 1);
    if (axis.size > 1) step = checked_product(strides[index], axis.size);
  }
  return strides;
}

void SketchInput::set_layout(const Dims& shape, const Dims& strides) {
  axes.assign(shape.rank(), {});
  const auto place = [&](int axis) {
    while (axis + 1 < rank() && strides[axis] == 0) ++axis;  // A broadcast axis stays beside the next one.
    return std::pair(strides[axis], shape[axis] > 1);
  };
  std::int64_t step = 1;
  int depth = 0;
  for (const int axis : innermost_first(rank(), place)) {
    const bool broadcast = strides[axis] == 0;
    axes[axis] = {shape[axis], depth++, broadcast ? 0 : strides[axis] - step, broadcast};
    if (!broadcast && shape[axis] > 1) step = checked_product(strides[axis], shape[axis]);
  }
}

void SketchInput::arrange(Layout layout) {
  for (int axis = 0; axis < rank(); ++axis) axes[axis].depth = rank() - axis;
  if (layout == Layout::channels_last && rank() > 2) axes[1].depth = 0;
  if (layout == Layout::transposed && rank() > 1) axes[rank() - 2].depth = 0;
}

SketchInput SketchInput::packed() const {
  SketchInput result = *this;
  for (Axis& axis : result.axes) axis = {axis.size, axis.depth};
  return result;
}

std::optional<Layout> SketchInput::named_layout() const {
  SketchInput named = packed();
  for (const Layout layout : {Layout::contiguous, Layout::channels_last, Layout::transposed}) {
    named.arrange(layout);
    if (named.strides() == strides()) return layout;
  }
  return std::nullopt;
}

void SketchInput::resize(int axis, std::int64_t size, std::int64_t first) {
  const Dims before = shape();
  axes[axis].size = size;
  if ((!values && !stored) || size == before[axis]) return;
  const auto from_file = std::exchange(stored, nullptr);
  if (element_count(before) == 0 || element_count(shape()) > kMostListedValues) return values.reset();
  auto kept = std::make_shared<std::vector<double>>();
  for (const Dims& index : Indices(shape())) {
    const std::int64_t position = ravel(index.with(axis, (index[axis] + first) % before[axis]), before);
    kept->push_back(from_file ? from_file->value_at(position) : (*values)[position]);
  }
  values = std::move(kept);
}

void SketchInput::drop_axis(int axis) {
  resize(axis, 1);
  stored.reset();  // Its file has the axis.
  const auto from_front = [&](int other) { return other < 0 ? other + rank() : other; };
  std::erase_if(regions, [&](const Region& region) {
    return region.axis &&
           (from_front(*region.axis) == axis || (region.diagonal && from_front(*region.axis) == axis + 1));
  });
  for (Region& region : regions) {
    if (region.axis) region.axis = from_front(*region.axis) - (from_front(*region.axis) > axis ? 1 : 0);
  }
  axes.erase(axes.begin() + axis);
}

bool Sketch::backward() const { return std::ranges::any_of(inputs, &SketchInput::wants_grad); }

bool Sketch::is_default(const std::string& attr) const {
  const auto& fallback = std::ranges::find(op->attrs, attr, &AttrSpec::name)->fallback;
  const Attr& given = attrs.at(attr);
  return fallback && fallback->integers == given.integers && fallback->reals == given.reals &&
         fallback->text == given.text && fallback->is_list == given.is_list;
}

double Sketch::volume() const {
  double total = 0;
  for (const SketchInput& input : inputs) {
    double count = 1;
    for (const auto& axis : input.axes) count *= static_cast<double>(std::max<std::int64_t>(axis.size, 1));
    total += count;
  }
  return total;
}

std::string without_numbers(std::string_view message) {
  std::string words(message.substr(0, message.find('\n')));
  std::erase_if(words,
                [](char letter) { return std::string_view("0123456789-,. ").find(letter) != std::string::npos; });
  return words;
}

}  // namespace opdiff
