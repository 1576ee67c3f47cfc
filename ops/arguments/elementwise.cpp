#include "ops/arguments/elementwise.hpp"

namespace opdiff::arguments {

Range hardtanh_range(const Call& call) {
  const Range range{call.real("min_val"), call.real("max_val")};
  require(range.low <= range.high, "min_val must not be above max_val");
  return range;
}

double softplus_beta(const Call& call) {
  require(call.real("beta") != 0, "beta must not be 0");
  return call.real("beta");
}

bool gelu_is_by_tanh(const Call& call) {
  const std::string_view form = call.text("approximate");
  require(form == "none" || form == "tanh", "approximate must be none or tanh");
  return form == "tanh";
}

}  // namespace opdiff::arguments
