#include "harness/fuzz/crossing.hpp"

#include "harness/fuzz/traits.hpp"

namespace opdiff {
namespace {

// A tiled case takes as long as ten others.
constexpr double kUnmetShare = 0.3;
constexpr double kMetShare = 0.04;
constexpr double kMostTiledWork = 1 << 22;

std::string axis_name(const Sketch& sketch, const Slot& size) {
  const SketchInput& input = sketch.inputs[size.input];
  return fmt::format("{} {}", input.name, size.index - input.rank());
}

std::vector<std::string> features_to_cross(const Sketch& sketch) {
  std::vector<std::string> features{std::string(name_of(sketch.dtype))};
  for (const Trait& trait : traits_of(sketch)) features.push_back(trait.key + without_numbers(trait.text));
  return features;
}

// The longest come first, since a row's tiles are long; a matrix's are shorter, and cost more.
std::optional<Sketch> with_tiles(const Sketch& sketch, const Slot& size, Draw& draw) {
  for (std::int64_t tile = draw.pick({64, 64, 128, 256, 1024, 4096}); tile >= 16; tile /= 4) {
    const std::int64_t tiles = draw.pick({1, 2, 2, 3, 9});
    const std::int64_t tail = draw.pick<std::int64_t>({tiles > 1 ? 0 : 1, 1, tile / 2, tile - 1});
    std::optional<Sketch> longer = resized(sketch, size, tiles * tile + tail);
    if (longer && longer->work <= kMostTiledWork) return longer;
  }
  return std::nullopt;
}

// So that a run which covered most of a short axis covers whole tiles of the long one.
void stretch_regions(const Sketch& before, Sketch& after) {
  for (int index = 0; index < after.operand_count(); ++index) {
    SketchInput& input = after.operand(index);
    for (Region& region : input.regions) {
      if (!region.axis || region.diagonal) continue;
      const std::int64_t from = std::max<std::int64_t>(before.operand(index).shape()[*region.axis], 1);
      const std::int64_t to = input.shape()[*region.axis];
      for (auto* const end : {&region.start, &region.stop}) {
        if (end->value_or(0) > 0) *end = **end * to / from;
      }
      region.ragged = region.ragged * to / from;
    }
  }
}

}  // namespace

Sketch Crossing::grown(const Sketch& sketch, Draw& draw) {
  std::vector<Slot> sizes = slots_of(sketch);
  std::erase_if(sizes, [](const Slot& slot) { return !slot.is_size(); });
  // An empty tensor has no tiles, and its work says nothing of how long its loops take.
  const bool is_empty = std::ranges::any_of(sizes, [&](const Slot& size) { return value_of(sketch, size) == 0; });
  if (sizes.empty() || is_empty || !draw.chance(kUnmetShare)) return sketch;
  const auto any_size = [&] { return sizes.begin() + draw.between(0, std::ssize(sizes) - 1); };
  const std::vector<std::string> features = features_to_cross(sketch);
  const auto unmet = [&](const Slot& size) {
    const std::string axis = axis_name(sketch, size);
    return std::ranges::count_if(features, [&](const std::string& feature) { return !met_.contains({axis, feature}); });
  };
  std::rotate(sizes.begin(), any_size(), sizes.end());  // Breaks ties.
  const Slot first = std::ranges::max(sizes, {}, unmet);
  if (unmet(first) == 0 && !draw.chance(kMetShare / kUnmetShare)) return sketch;

  Sketch next = with_tiles(sketch, first, draw).value_or(sketch);
  if (draw.chance(0.5)) next = with_tiles(next, *any_size(), draw).value_or(next);
  // A size that cannot grow counts too, or it would be tried for ever.
  for (const Slot& size : sizes) {
    if (size != first && value_of(next, size) <= std::max<std::int64_t>(value_of(sketch, size), 64)) continue;
    for (const std::string& feature : features) met_.emplace(axis_name(sketch, size), feature);
  }
  stretch_regions(sketch, next);
  return settle(next) ? next : sketch;
}

}  // namespace opdiff
