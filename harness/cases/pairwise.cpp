#include "harness/cases/pairwise.hpp"

#include <algorithm>
#include <numeric>

namespace opdiff {
namespace {

// The choices of all keys are numbered together.
class Meetings {
 public:
  explicit Meetings(const std::vector<std::size_t>& choices) : firsts_(choices.size() + 1) {
    std::partial_sum(choices.begin(), choices.end(), firsts_.begin() + 1);
    counts_.assign(firsts_.back(), std::vector<int>(firsts_.back()));
  }

  std::size_t number(std::size_t key, std::size_t choice) const { return firsts_[key] + choice; }
  bool have_met(std::size_t a, std::size_t b) const { return counts_[a][b] > 0; }

  // The choice of that key which meets the most of `row` for the first time, and of those the least used.
  std::size_t best(std::size_t key, const std::vector<std::size_t>& row) const {
    const auto staleness = [&](std::size_t a) {
      return std::pair(std::ranges::count_if(row, [&](std::size_t b) { return have_met(a, b); }), counts_[a][a]);
    };
    std::size_t best = firsts_[key];
    for (std::size_t a = best + 1; a < firsts_[key + 1]; ++a) best = staleness(a) < staleness(best) ? a : best;
    return best;
  }

  // Completes a row that has choices for the keys `a` and `b`, and counts it.
  std::vector<std::size_t> add_row(std::size_t a, std::size_t b, std::vector<std::size_t> row) {
    for (std::size_t key = 0; key + 1 < firsts_.size(); ++key) {
      if (key != a && key != b) row.push_back(best(key, row));
    }
    for (const std::size_t one : row) {
      for (const std::size_t other : row) ++counts_[one][other];
    }
    std::ranges::sort(row);
    for (std::size_t key = 0; key < row.size(); ++key) row[key] -= firsts_[key];
    return row;
  }

 private:
  std::vector<std::size_t> firsts_;
  std::vector<std::vector<int>> counts_;
};

}  // namespace

// Greedy. The keys with the most choices come first, since their pairs alone take most of the rows.
std::vector<std::vector<std::size_t>> pairwise_rows(const std::vector<std::size_t>& choices) {
  std::vector<std::vector<std::size_t>> rows;
  if (choices.empty()) rows.emplace_back();
  for (std::size_t choice = 0; choices.size() == 1 && choice < choices[0]; ++choice) rows.push_back({choice});

  std::vector<std::size_t> keys(choices.size());
  std::iota(keys.begin(), keys.end(), 0);
  std::ranges::stable_sort(keys, std::greater(), [&](std::size_t key) { return choices[key]; });
  Meetings meetings(choices);
  for (auto a = keys.begin(); a != keys.end(); ++a) {
    for (auto b = a + 1; b != keys.end(); ++b) {
      for (std::size_t pair = 0; pair < choices[*a] * choices[*b]; ++pair) {
        const std::size_t one = meetings.number(*a, pair / choices[*b]);
        const std::size_t other = meetings.number(*b, pair % choices[*b]);
        if (!meetings.have_met(one, other)) rows.push_back(meetings.add_row(*a, *b, {one, other}));
      }
    }
  }
  return rows;
}

}  // namespace opdiff
