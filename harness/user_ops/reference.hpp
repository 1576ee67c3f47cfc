// The reference of one case of a user's op. It runs when its first element is needed, and is then kept.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/user_ops/ops_file.hpp"

namespace opdiff {

/// The case owns it, through its formulas. Any thread may use it.
class UserReference {
 public:
  /// A run of an output's elements, in row-major order.
  struct Part {
    const Output& output;
    std::int64_t first;
    std::int64_t count;
    const Slice& slice;

    /// What the backend wrote there. Empty if there is no backend.
    std::vector<double> chosen() const;
  };

  /// `question` has the op and the attrs.
  UserReference(OpsFile& file, OpQuestion question, double seconds, Case& test)
      : file_(file), question_(std::move(question)), seconds_(seconds), test_(test) {}
  virtual ~UserReference() = default;

  /// Under the arithmetic that is in force. Throws BrokenReference.
  std::vector<Num> numbers(const std::string& output, const Dims& start, std::int64_t count, const Slice& slice);

 protected:
  virtual std::vector<Num> numbers_of(const Part& part) = 0;
  /// Holds a reply's array to the output's shape.
  static Array take_output(const Output& output, OpsFile::Reply& reply);

  /// What `make` gave when it was first called for this key. One failure stands for all later calls, or each thread
  /// and each backend would wait for the same hang.
  template <class Key, class Value, class Make>
  std::shared_ptr<const Value> kept(std::map<Key, std::shared_ptr<const Value>>& cache, const Key& key, Make make) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = cache.find(key); found != cache.end()) return found->second;
    if (failure_) throw BrokenReference(*failure_);
    try {
      auto made = std::make_shared<const Value>(make());
      return cache[key] = std::move(made);
    } catch (const BrokenReference& error) {
      failure_ = error;
      throw;
    }
  }

  OpsFile& file_;
  OpQuestion question_;
  double seconds_;
  Case& test_;

 private:
  std::mutex mutex_;
  std::optional<BrokenReference> failure_;
};

Array read_operand(const Operand& operand);

}  // namespace opdiff
