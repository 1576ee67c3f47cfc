// Lowers a case's rank. What an axis is to the other inputs and to the attrs is not known, so each reading is tried.
#include "harness/fuzz/resize.hpp"

namespace opdiff {
namespace {

enum class Alignment { from_end, from_front, same_rank, alone };
enum class AttrMeaning { unrelated, one_per_axis, pairs_from_end, axis_numbers };

void drop_from_inputs(Sketch& sketch, int leader, int axis, Alignment alignment) {
  const int rank = sketch.inputs[leader].rank();
  for (int index = 0; index < std::ssize(sketch.inputs); ++index) {
    SketchInput& input = sketch.inputs[index];
    if (alignment == Alignment::alone && index != leader) continue;
    if (alignment == Alignment::same_rank && input.rank() != rank) continue;
    const int own = alignment == Alignment::from_end ? axis + input.rank() - rank : axis;
    if (own >= 0 && own < input.rank()) input.drop_axis(own);
  }
  for (SketchInput& upstream : sketch.upstreams) {
    if (upstream.rank() == rank) upstream.drop_axis(axis);
  }
}

void drop_from_attr(Attr& attr, int rank, int axis, AttrMeaning meaning) {
  std::vector<std::int64_t>& values = attr.integers;
  const std::int64_t from_end = axis - rank;
  const auto erase = [&](auto& list, std::int64_t first, int count) {
    if (!attr.is_list || first < 0 || first + count > std::ssize(list) || std::ssize(list) == count) return;
    list.erase(list.begin() + first, list.begin() + first + count);
  };
  if (meaning == AttrMeaning::one_per_axis) {
    erase(values, std::ssize(values) + from_end, 1);
    erase(attr.reals, std::ssize(attr.reals) + from_end, 1);
  }
  if (meaning == AttrMeaning::pairs_from_end) erase(values, -2 * (from_end + 1), 2);
  if (meaning != AttrMeaning::axis_numbers || attr.kind != Attr::Kind::integer) return;
  if (attr.is_list) std::erase_if(values, [&](std::int64_t value) { return value == axis || value == from_end; });
  for (std::int64_t& value : values) {
    if (value > axis && value < rank) --value;
    if (value < from_end && value >= -rank) ++value;
  }
}

}  // namespace

std::vector<Sketch> without_axis(const Sketch& sketch, int input, int axis) {
  std::vector<Sketch> ways;
  for (const Alignment alignment :
       {Alignment::from_end, Alignment::from_front, Alignment::same_rank, Alignment::alone}) {
    if (input != 0 && alignment != Alignment::alone) continue;
    for (const AttrMeaning meaning :
         {AttrMeaning::one_per_axis, AttrMeaning::axis_numbers, AttrMeaning::pairs_from_end, AttrMeaning::unrelated}) {
      Sketch lower = sketch;
      drop_from_inputs(lower, input, axis, alignment);
      for (auto& [name, attr] : lower.attrs) drop_from_attr(attr, sketch.inputs[input].rank(), axis, meaning);
      if (auto valid = mended(std::move(lower))) ways.push_back(std::move(*valid));
    }
  }
  return ways;
}

}  // namespace opdiff
