#include "harness/cases/read_regions.hpp"

#include "harness/cases/read_input.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kMostRegions = 64;

// So that sums of places cannot overflow.
std::int64_t read_place(const Field& field, std::int64_t least = -(1LL << 60)) {
  const std::int64_t place = field.integer();
  if (place < least || place > 1LL << 60) field.fail_expecting(fmt::format("an integer from {} to 2^60", least));
  return place;
}

void read_axis(const Field& field, int rank, Region& region) {
  if (const auto axis = field.find("axis")) {
    if (axis->integer() < -rank || axis->integer() >= rank) {
      axis->fail_expecting(fmt::format("an axis of an input that has {}", rank));
    }
    region.axis = static_cast<int>(axis->integer());
  }
  if (const auto diagonal = field.find("diagonal")) region.diagonal = diagonal->flag();
  if (region.diagonal && (!region.axis || *region.axis == 0 || *region.axis == -rank)) {
    field.fail(R"("diagonal" needs an "axis" that has another before it)");
  }
}

void read_slice(const Field& field, Region& region) {
  if (const auto start = field.find("start")) region.start = read_place(*start);
  if (const auto stop = field.find("stop")) region.stop = read_place(*stop);
  if (const auto step = field.find("step")) region.step = read_place(*step, 1);
  if (const auto ragged = field.find("ragged")) region.ragged = read_place(*ragged, 0);
  const auto at = field.find("at");
  if (!at) return;
  if (region.start || region.stop) field.fail(R"(give "at", or "start" and "stop", not both)");
  region.start = read_place(*at);
  if (region.diagonal || region.start != -1) region.stop = *region.start + 1;
}

void read_effect(const Field& field, DType dtype, Region& region) {
  bool computes = false;
  for (const auto& [key, number] :
       {std::pair("scale", &region.scale), {"shift", &region.shift}, {"slope", &region.slope}}) {
    const auto given = field.find(key);
    if (!given) continue;
    computes = true;
    *number = given->real();
    if (!std::isfinite(*number)) given->fail_expecting("a finite number");
    if (!is_any_float(dtype))
      given->fail(fmt::format(R"(a region of dtype {} can only have a "value")", name_of(dtype)));
  }
  const auto value = field.find("value");
  if (value.has_value() == computes) field.fail(R"(give either a "value", or some of "scale", "shift" and "slope")");
  if (!value) return;
  region.value = value->real();
  check_held(*value, dtype, *region.value);
}

}  // namespace

std::vector<Region> read_regions(const Field& field, const Operand& operand) {
  std::vector<Region> regions;
  for (const Field& item : field.one_or_more()) {
    if (regions.size() == kMostRegions) field.fail(fmt::format("they are past the limit of {}", kMostRegions));
    item.allow_only({"axis", "start", "stop", "step", "at", "diagonal", "ragged", "value", "scale", "shift", "slope"});
    Region& region = regions.emplace_back();
    read_axis(item, operand.shape.rank(), region);
    read_slice(item, region);
    read_effect(item, operand.dtype, region);
  }
  return regions;
}

}  // namespace opdiff
