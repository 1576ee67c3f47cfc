#include "harness/numerics/allowance.hpp"

#include "harness/system/invalid.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

Allowances allowance_named(std::string_view name) {
  const Allowances bit = allowance_bit(lower_case(name));
  if (bit == 0) throw Invalid(unknown_name("allowance", name, allowance_names(~Allowances{0})));
  return bit;
}

std::vector<std::string> allowance_names(Allowances allowances) {
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < kAllowances.size(); ++bit) {
    if ((allowances >> bit & 1) != 0) names.emplace_back(kAllowances[bit].name);
  }
  return names;
}

}  // namespace opdiff
