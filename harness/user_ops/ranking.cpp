#include "harness/user_ops/ranking.hpp"

#include <cmath>
#include <unordered_set>

namespace opdiff {
namespace {

bool may_tie(const Array& keys, std::int64_t a, std::int64_t b) {
  const double x = keys.values.at(a);
  const double y = keys.values.at(b);
  const double slack = keys.bounds.empty() ? 0 : keys.bounds.at(a) + keys.bounds.at(b);
  return x == y || std::abs(x - y) <= slack || (std::isnan(x) && std::isnan(y));
}

}  // namespace

std::vector<double> settled_indices(const Array& keys, const std::vector<double>& indices, std::int64_t first,
                                    std::vector<double> chosen) {
  const std::int64_t n = keys.shape[1];
  const std::int64_t inner = keys.shape[2];
  std::unordered_set<std::int64_t> taken;
  for (std::int64_t position = first; position < first + std::ssize(chosen); ++position) {
    const std::int64_t line = position / (std::ssize(indices) / keys.shape[0]) * n * inner + position % inner;
    const auto place = [&](double index) { return line + static_cast<std::int64_t>(index) * inner; };
    const auto in_range = [&](double index) { return index >= 0 && index < static_cast<double>(n); };
    const double right = indices.at(position);
    const auto fits = [&](double index) {
      return in_range(index) && !taken.contains(place(index)) && may_tie(keys, place(index), place(right));
    };
    double& index = chosen[position - first];
    if (!in_range(right)) {  // Such as -1, for "none".
      index = right;
      continue;
    }
    if (!fits(index)) index = right;
    // An earlier place has taken the reference's own choice. If no other fits, n is what no right kernel writes.
    if (!fits(index)) {
      for (index = 0; in_range(index) && !fits(index);) ++index;
    }
    if (in_range(index)) taken.insert(place(index));
  }
  return chosen;
}

}  // namespace opdiff
