#include "harness/cases/case.hpp"

#include <bit>

namespace opdiff {
namespace {

class Hasher {
 public:
  void add(std::string_view text) { state_ = stream_key(state_, text); }
  void add(double number) { add_bits(std::bit_cast<std::uint64_t>(number)); }
  void add_bits(std::uint64_t bits) { state_ = random_bits(state_, bits); }
  void add(const Dims& dims) { add(to_string(dims)); }
  std::string text() const { return fmt::format("{:016x}", state_); }

 private:
  std::uint64_t state_ = 0;
};

void hash_region(Hasher& hasher, const Region& region, int rank) {
  const auto text = [](const std::optional<std::int64_t>& end) { return end ? std::to_string(*end) : ""; };
  hasher.add(fmt::format("{} {}:{}:{} {} {} {}", region.axis ? (*region.axis + rank) % rank : -1, text(region.start),
                         text(region.stop), region.step, region.diagonal, region.ragged, region.value.has_value()));
  for (const double number : {region.value.value_or(0), region.scale, region.shift, region.slope}) hasher.add(number);
}

void hash_operand(Hasher& hasher, const Operand& operand) {
  hasher.add(fmt::format("{} {} {} {}", operand.name, name_of(operand.dtype), operand.offset, operand.wants_grad));
  hasher.add(operand.shape);
  hasher.add(operand.strides);
  if (!operand.aliased_by.empty()) hasher.add(operand.aliased_by);
  if (operand.fill) {
    hasher.add_bits(static_cast<std::uint64_t>(operand.fill->kind));
    for (const double number : {operand.fill->first, operand.fill->second, operand.fill->rate}) hasher.add(number);
    for (const Region& region : operand.regions) hash_region(hasher, region, operand.shape.rank());
    return;
  }
  const std::int64_t count = element_count(operand.shape);
  for (std::int64_t position = 0; position < count; ++position) hasher.add(operand.value_at(position));
}

bool same_values(const Attr& a, const Attr& b) {
  return a.integers == b.integers && a.reals == b.reals && a.text == b.text && a.is_list == b.is_list;
}

}  // namespace

double Case::bytes() const {
  double total = 0;
  for (const Operand& operand : problem.operands) {
    const std::int64_t held = std::min(element_count(operand.shape), span_of(operand.shape, operand.strides));
    total += static_cast<double>(held) * bit_width(operand.dtype) / 8;
  }
  for (const Output& output : problem.outputs) {
    total += static_cast<double>(element_count(output.shape)) * bit_width(output.dtype) / 8;
  }
  return total;
}

double Case::work() const {
  double total = bytes() / byte_width(problem.dtype);
  for (const Output& output : problem.outputs) total += element_count(output.grid()) * output.slicing.cost;
  return total;
}

std::string Case::hash() const {
  Hasher hasher;
  hasher.add(fmt::format("{} {} {} {} {} {}", op->name, name_of(problem.dtype), must_be_rejected(), allowed, worst_case,
                         seed));
  for (const Operand& operand : problem.operands) hash_operand(hasher, operand);
  for (const auto& [attr_name, attr] : problem.attrs) {
    // Defaults stay out, so that a release which gives the op a new argument keeps the hashes in baselines.
    const auto& fallback = std::ranges::find(op->attrs, attr_name, &AttrSpec::name)->fallback;
    if (fallback && same_values(*fallback, attr)) continue;
    hasher.add(attr_name + (attr.is_list ? "[" : "=") + attr.text);
    for (const std::int64_t value : attr.integers) hasher.add_bits(value);
    for (const double value : attr.reals) hasher.add(value);
  }
  return hasher.text();
}

}  // namespace opdiff
