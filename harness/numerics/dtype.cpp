#include "harness/numerics/dtype.hpp"

#include "harness/system/text.hpp"

namespace opdiff {

std::optional<DType> dtype_named(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const DTypeInfo& info : kDTypes) {
    if (wanted == info.name || wanted == info.long_name) return info.dtype;
    for (std::string_view left = info.spellings; !left.empty();) {
      const std::string_view spelling = left.substr(0, left.find(' '));
      if (wanted == spelling) return info.dtype;
      left.remove_prefix(std::min(spelling.size() + 1, left.size()));
    }
  }
  return std::nullopt;
}

std::vector<DType> float_dtypes() {
  std::vector<DType> dtypes;
  for (const DTypeInfo& info : kDTypes) {
    if (is_float(info.dtype)) dtypes.push_back(info.dtype);
  }
  return dtypes;
}

std::vector<std::string> dtype_names(bool floats_only) {
  std::vector<std::string> names;
  for (const DTypeInfo& info : kDTypes) {
    if (!floats_only || is_float(info.dtype)) names.emplace_back(info.name);
  }
  return names;
}

}  // namespace opdiff
