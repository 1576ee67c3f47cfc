#include "harness/runner/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/numerics/packing.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kMostInputsShown = 32;

std::string attr_text(const Attr& attr) {
  if (attr.kind == Attr::Kind::text) return attr.text;
  if (attr.kind == Attr::Kind::flag) return attr.integers.at(0) != 0 ? "true" : "false";
  const std::string numbers = fmt::format("{}{}", fmt::join(attr.integers, ", "), fmt::join(attr.reals, ", "));
  return attr.is_list ? "[" + numbers + "]" : numbers;
}

}  // namespace

void describe_arguments(const Case& test, Result& result) {
  for (const Operand& operand : test.problem.operands) {
    if (operand.is_upstream() || result.inputs.size() == kMostInputsShown) continue;
    const bool contiguous = operand.strides == dense_strides(operand.dtype, operand.shape);
    result.inputs.push_back({operand.name, std::string(name_of(operand.dtype)), operand.shape.to_vector(),
                             (contiguous ? Dims() : operand.strides).to_vector(), operand.offset});
  }
  for (const auto& [name, attr] : test.problem.attrs) {
    const auto spec = std::ranges::find(test.op->attrs, name, &AttrSpec::name);
    const std::string text = attr_text(attr);
    if (spec != test.op->attrs.end() && spec->fallback && attr_text(*spec->fallback) == text) continue;
    result.attrs.emplace_back(name, abridged(text));
  }
}

}  // namespace opdiff
