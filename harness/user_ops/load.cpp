#include "harness/user_ops/load.hpp"

#include <charconv>

#include <filesystem>
#include <set>

#include "harness/cases/user_op.hpp"
#include "harness/user_ops/outputs.hpp"
#include "harness/user_ops/schema.hpp"

namespace opdiff {
namespace {

// A refusal in Python is an exception, which has only its text.
std::vector<std::int64_t> numbers_in(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const char* at = text.data(); at < text.data() + text.size(); ++at) {
    std::uint32_t number = 0;
    at = std::from_chars(at, text.data() + text.size(), number).ptr;
    if (number > 0) numbers.push_back(number);
  }
  return numbers;
}

constexpr double kDefaultSeconds = 60;

class UserOp {
 public:
  UserOp(std::shared_ptr<OpsFile> file, std::int64_t number, std::optional<double> timeout)
      : file_(std::move(file)), number_(number), timeout_(timeout) {}

  void define(Case& test) {
    const Problem& problem = test.problem;
    const double seconds = timeout_.value_or(test.timeout.value_or(kDefaultSeconds));
    OpQuestion question{"shapes", number_, problem.dtype, {}, problem.attrs, parameter_names(*test.op)};
    for (const Operand& operand : problem.operands)
      question.arrays.push_back({operand.name, operand.dtype, operand.shape});
    require_updatable(test);
    const OpsFile::Reply& reply = shapes(question, seconds);
    if (reply.answer.invalid) throw Invalid(reply.answer.failure, numbers_in(reply.answer.failure));
    try {
      require(reply.answer.failure.empty(), "{}", reply.answer.failure);
      state_outputs(reply.answer.arrays, file_->ops()[number_].has_backward,
                    std::make_shared<UserReference>(*file_, question, seconds, test), test);
    } catch (const Invalid& error) {
      test.problem.outputs.clear();
      test.broken.emplace(std::string("in `shapes`, ") + error.what(), reply.log);
    }
  }

 private:
  // A case is built twice, and must come out the same, without a second wait for a hang.
  const OpsFile::Reply& shapes(const OpQuestion& question, double seconds) {
    const std::scoped_lock lock(mutex_);
    const auto key = std::pair(serialize(question), seconds);
    if (!known_.contains(key)) known_[key] = file_->ask(question, seconds);
    return known_.at(key);
  }

  std::shared_ptr<OpsFile> file_;
  std::int64_t number_;
  std::optional<double> timeout_;
  std::mutex mutex_;
  std::map<std::pair<std::string, double>, OpsFile::Reply> known_;
};

void load_file(const std::string& path, std::optional<double> timeout) try {
  const auto file = std::make_shared<OpsFile>(path);
  for (std::int64_t number = 0; number < std::ssize(file->ops()); ++number) {
    Op op = parse_schema(file->ops()[number].schema);
    op.upstreams = file->ops()[number].upstreams;
    op.summary = file->ops()[number].summary;
    const auto user_op = std::make_shared<UserOp>(file, number, timeout);
    register_user_op(std::move(op), [user_op](Case& test) { user_op->define(test); });
  }
} catch (const Invalid& error) {
  throw Invalid(fmt::format("--ops {}: {}", path, error.what()));
}

}  // namespace

void load_user_ops(const std::vector<std::string>& paths, std::optional<double> timeout) {
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (seen.insert(std::filesystem::weakly_canonical(path)).second) load_file(path, timeout);
  }
}

}  // namespace opdiff
