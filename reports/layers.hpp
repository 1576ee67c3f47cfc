// The findings in cases that come from a model.
#pragma once

#include <string>
#include <vector>

#include "reports/result.hpp"

namespace opdiff {

constexpr bool is_from_model(const Result& result) { return result.step >= 0; }

/// In the model's order.
std::vector<const Result*> findings_by_step(const Report& report);

struct FirstWrong {
  const Result* result;
  std::int64_t skipped;  ///< The backend's skips at earlier steps, any of which could be wrong too.
};

/// One for each backend that has such a finding, the earliest first. A baseline's known failures do not count.
std::vector<FirstWrong> first_wrong_layers(const Report& report);

/// As in "First wrong layer on cpu: encoder.3.mlp (linear)". `shown` makes users' text fit for the format.
std::string first_wrong_line(const Report& report, const FirstWrong& first, std::string (*shown)(std::string_view));

}  // namespace opdiff
