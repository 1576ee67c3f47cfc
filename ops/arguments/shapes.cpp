#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

Sizes shape_of(const Call& call, const std::string& input) { return plugin::shape_of(call.input(input)); }

Sizes sizes_between(const Sizes& shape, Index first, Index end) {
  const auto at = [&](Index axis) { return (axis < 0 ? shape.end() : shape.begin()) + axis; };
  return {at(first), at(end)};
}

Sizes join(Sizes front, const Sizes& back) {
  for (const Index value : back) front.push_back(value);
  return front;
}

Sizes broadcast(const Sizes& a, const Sizes& b) {
  const Sizes& shorter = a.size() < b.size() ? a : b;
  Sizes shape = a.size() < b.size() ? b : a;
  auto size = shape.end() - std::ssize(shorter);
  for (const Index other : shorter) {
    require(*size == other || *size == 1 || other == 1, "the shapes do not broadcast");
    if (*size == 1) *size = other;
    ++size;
  }
  return shape;
}

Index wrap_axis(Index dim, Index rank) {
  const Index axes = std::max<Index>(rank, 1);
  require(-axes <= dim && dim < axes, "dim names no axis of the input");
  return dim < 0 ? dim + axes : dim;
}

bool is_set(const Call& call, const char* name) { return call.has_attr(name) && call.flag(name); }

DLDataType dtype_named(std::string_view name) {
  const std::pair<const char*, DLDataType> types[] = {{"f64", plugin::kF64},
                                                      {"f32", plugin::kF32},
                                                      {"f16", plugin::kF16},
                                                      {"bf16", plugin::kBF16},
                                                      {"i64", plugin::kI64},
                                                      {"i32", plugin::kI32},
                                                      {"bool", plugin::kBool},
                                                      {"e4m3", plugin::kE4M3},
                                                      {"e5m2", plugin::kE5M2},
                                                      {"e4m3fnuz", plugin::kE4M3Fnuz},
                                                      {"e5m2fnuz", plugin::kE5M2Fnuz},
                                                      {"e8m0", plugin::kE8M0},
                                                      {"e2m1", plugin::kE2M1},
                                                      {"i8", plugin::kI8},
                                                      {"u8", plugin::kU8},
                                                      {"i4", plugin::kI4},
                                                      {"u4", plugin::kU4}};
  for (const auto& [known, type] : types) {
    if (name == known) return type;
  }
  throw plugin::Invalid("there is no dtype " + std::string(name));
}

}  // namespace opdiff::arguments
