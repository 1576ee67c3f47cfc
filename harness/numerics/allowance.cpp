#include "harness/numerics/allowance.hpp"

#include <algorithm>

#include "harness/system/invalid.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

Allowances allowance_named(std::string_view name) {
  const auto* found = std::ranges::find(kAllowanceNames, lower_case(name));
  if (found == kAllowanceNames.end()) throw Invalid(unknown_name("allowance", name, as_strings(kAllowanceNames)));
  return 1U << (found - kAllowanceNames.begin());
}

std::vector<std::string> allowance_names(Allowances allowances) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < kAllowanceNames.size(); ++bit) {
    if ((allowances >> bit & 1) != 0) names.emplace_back(kAllowanceNames[bit]);
  }
  return names;
}

}  // namespace opdiff
