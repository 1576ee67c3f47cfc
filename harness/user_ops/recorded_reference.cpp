#include "harness/user_ops/recorded_reference.hpp"

#include "harness/compare/element.hpp"
#include "harness/user_ops/ranking.hpp"

namespace opdiff {
namespace {

// A bound is 7 to 10 times the spread of some runs. With 16 of them, chance alone would fail a right kernel in some
// cases of a hundred, so more are drawn before a drift is called. No such chance makes a bound 4 times too small.
constexpr std::int64_t kFirstRuns = 16;
constexpr std::int64_t kMoreRuns = 48;
constexpr double kPastChance = 4;

// `chosen` is empty where there is no backend.
std::vector<Num> numbers_in(const Array& array, const Array* keys, const UserReference::Part& part,
                            const std::vector<double>& chosen) {
  std::vector<Num> numbers;
  numbers.reserve(part.count);
  if (keys != nullptr && !chosen.empty()) {
    for (const double index : settled_indices(*keys, array.values, part.first, chosen))
      numbers.push_back(Num::exact(index));
    return numbers;
  }
  for (std::int64_t i = 0; i < part.count; ++i) {
    const double value = array.values[part.first + i];
    const double bound = array.bounds.at(part.first + i);
    if (std::isinf(bound)) {
      numbers.push_back(Num::undecidable());
    } else if (is_float(array.dtype)) {
      numbers.push_back(Num::within(value, bound));
    } else {
      numbers.push_back(Num::exact(!chosen.empty() && std::abs(chosen[i] - value) <= bound ? chosen[i] : value));
    }
  }
  return numbers;
}

double used_of(const Num& number, double actual, DType dtype) {
  return number.is_undecidable() ? 0 : bound_used(number, actual, dtype);
}

}  // namespace

RecordedReference::Estimate RecordedReference::ask(Allowances allowed, std::int64_t runs) {
  OpQuestion question = question_;
  question.step = "bounds";
  question.allowed = allowed;
  question.worst_case = test_.worst_case;
  question.runs = runs;
  for (const Operand& operand : test_.problem.operands) {
    question.arrays.push_back(read_operand(operand));
    if (operand.wants_grad) question.gradients.push_back(operand.name);
  }
  OpsFile::Reply reply = file_.ask(question, seconds_ * static_cast<double>(runs));
  if (!reply.answer.failure.empty()) throw BrokenReference(reply.answer.failure, reply.log);
  if (estimates_.empty()) bearing_ = reply.answer.bearing | allowed;  // So that this estimate is found again.
  if (test_.bound_note.empty()) test_.bound_note = reply.answer.note;

  Estimate estimate{.has_open_choices = reply.answer.has_open_choices};
  for (const Output& output : test_.problem.outputs) {
    estimate.outputs[output.name] = take_output(output, reply);
    for (const auto& [prefix, arrays] : {std::pair("keys of ", &estimate.keys), std::pair("eager ", &estimate.eager)}) {
      const auto found = std::ranges::find(reply.answer.arrays, prefix + output.name, &Array::name);
      if (found != reply.answer.arrays.end()) (*arrays)[output.name] = std::move(*found);
    }
  }
  // The search for `needs` tries one allowance after another, and each estimate is as large as the outputs.
  const auto is_spent = [&](const auto& entry) {
    return entry.first.first != allowed && entry.first.first != estimates_.begin()->first.first;
  };
  std::erase_if(estimates_, is_spent);
  return estimate;
}

std::shared_ptr<const RecordedReference::Estimate> RecordedReference::estimate(std::int64_t runs) {
  const Allowances allowed = current_arithmetic.allowed & bearing_;
  return kept(estimates_, Key(allowed, runs), [&] { return ask(allowed, runs); });
}

std::vector<Num> RecordedReference::numbers_of(const Part& part) {
  const std::vector<double> chosen = part.chosen();
  const auto numbers_by = [&](const Estimate& found) {
    const auto keys = found.keys.find(part.output.name);
    return numbers_in(found.outputs.at(part.output.name), keys == found.keys.end() ? nullptr : &keys->second, part,
                      chosen);
  };
  const auto first = estimate(kFirstRuns);
  std::vector<Num> numbers = numbers_by(*first);
  const auto used = [&](std::size_t i) { return used_of(numbers[i], chosen[i], part.output.dtype); };
  double worst = 0;
  std::int64_t wrong = 0;
  const auto eager = first->eager.find(part.output.name);
  const bool follows_eager = eager != first->eager.end() && !first->keys.contains(part.output.name);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    double share = used(i);
    if (share > 1 && follows_eager) {
      const Num own = Num::within(eager->second.values.at(part.first + i), numbers[i].bound);
      if (used_of(own, chosen[i], part.output.dtype) <= 1) numbers[i] = own;
      share = used(i);
    }
    worst = std::max(worst, share);
    wrong += share > 1 ? 1 : 0;
  }
  if (wrong == 0) return numbers;
  // After a drift, each allowance is tried in turn. Chance fails few elements, so one that leaves many is no cure.
  Allowances earlier = kNone;
  const bool is_retry = !wrong_under_.compare_exchange_strong(earlier, current_arithmetic.allowed) &&
                        earlier != current_arithmetic.allowed;
  if (is_retry && wrong > std::max<std::int64_t>(part.count / 256, 2)) return numbers;
  if (worst > kPastChance && !first->has_open_choices) return numbers;

  std::vector<Num> surer = numbers_by(*estimate(kMoreRuns));
  if (first->keys.contains(part.output.name)) return surer;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (used(i) > 1) numbers[i] = surer[i];
  }
  return numbers;
}

}  // namespace opdiff
