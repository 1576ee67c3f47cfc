#include "harness/fuzz/random_region.hpp"

namespace opdiff {
namespace {

void choose_slice(const Dims& shape, Region& region, Draw& draw) {
  const int axis = draw.chance(0.6) ? -1 : static_cast<int>(draw.between(-shape.rank(), -1));
  region.axis = axis;
  const std::int64_t size = std::max<std::int64_t>(shape[axis], 1);
  const std::int64_t place = draw.between(0, size - 1);
  enum class Form { front, back, last, periodic, triangle };
  switch (draw.pick({Form::front, Form::front, Form::back, Form::back, Form::last, Form::periodic, Form::triangle})) {
    case Form::front:
      region.stop = std::max(place, size - place - 1);  // Mostly whole tiles.
      break;
    case Form::back:
      region.start = place;
      region.ragged = draw.chance(0.5) ? size - place : 0;
      break;
    case Form::last:
      region.start = -1;
      break;
    case Form::periodic:
      region.step = place + 2;
      break;
    case Form::triangle:
      region.diagonal = axis > -shape.rank();
      region.start = 1;
      break;
  }
}

void choose_change(bool finite, Region& region, Draw& draw) {
  if (draw.chance(0.5)) {
    region.value =
        finite ? draw.pick({0.0, -30.0}) : draw.pick<double>({0, -30'000, -HUGE_VAL, -HUGE_VAL, HUGE_VAL, NAN});
  } else if (draw.chance(0.5)) {
    region.scale = draw.pick({0.01, 30.0});
  } else if (draw.chance(0.5)) {
    region.shift = draw.pick({-100.0, 8.0});
  } else {
    region.slope = draw.pick({-0.05, 0.05});
  }
}

}  // namespace

Region random_region(const Operand& operand, bool finite, Draw& draw) {
  Region region;
  choose_slice(operand.shape, region, draw);
  if (is_float(operand.dtype)) {
    choose_change(finite, region, draw);
  } else if (operand.fill && operand.fill->is_range_of_integers()) {
    region.value = draw.pick({operand.fill->first, operand.fill->second});
  } else {
    region.value = operand.value_at(0);
  }
  return region;
}

}  // namespace opdiff
