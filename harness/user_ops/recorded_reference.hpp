// A reference in PyTorch. Its worker records it, and gives each element a bound: see python/opdiff/recording.
#pragma once

#include <atomic>

#include "harness/user_ops/reference.hpp"

namespace opdiff {

class RecordedReference : public UserReference {
 public:
  using UserReference::UserReference;

 private:
  struct Estimate {
    std::map<std::string, Array> outputs;
    std::map<std::string, Array> keys;   ///< For each output of indices, the values that it ranks.
    std::map<std::string, Array> eager;  ///< The reference's own results, where they stray from the bound.
    bool has_open_choices = false;
  };
  using Key = std::pair<Allowances, std::int64_t>;

  std::vector<Num> numbers_of(const Part& part) override;
  std::shared_ptr<const Estimate> estimate(std::int64_t runs);
  Estimate ask(Allowances allowed, std::int64_t runs);

  std::map<Key, std::shared_ptr<const Estimate>> estimates_;
  std::atomic<Allowances> bearing_ = ~Allowances{0};
  static constexpr Allowances kNone = ~Allowances{0};
  std::atomic<Allowances> wrong_under_ = kNone;  ///< Those in force when an element was first outside its bound.
};

}  // namespace opdiff
