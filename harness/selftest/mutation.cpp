#include "harness/selftest/mutation.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "harness/cases/features.hpp"

namespace opdiff {
namespace {

// half_arithmetic and half_accumulate are left out: they are diagnoses, under which a long sum may be anything.
constexpr std::array<Allowances, 6> kUsualAllowances{0,          kTf32,    kHalfOperands, kHalfIntermediates,
                                                     kTransform, kFastMath};

class HeldOutputs : public OutputReader {
 public:
  HeldOutputs(Case& test, Backend& right) {
    const Result result = check(test, right, {.explain = false, .confirm = false}).at(0).result;
    const bool ran = result.verdict == Verdict::pass || std::ranges::any_of(result.outputs, [](const auto& output) {
                       return output.checked + output.undecidable > 0;
                     });
    require(ran && !is_finding(result.verdict), "{} does not pass {}: {}", right.spec().name, test.name,
            result.message);
    for (const Output& output : test.problem.outputs) {
      std::vector<std::int64_t> positions(element_count(output.shape));
      std::iota(positions.begin(), positions.end(), 0);
      values[output.name] = right.read(output, positions);
    }
  }

  std::vector<double> read(const Output& output, std::span<const std::int64_t> positions) override {
    const std::vector<double>& all = values.at(output.name);
    std::vector<double> wanted;
    for (const std::int64_t position : positions) wanted.push_back(all[position]);
    return wanted;
  }

  std::map<std::string, std::vector<double>> values;
};

bool is_open(const Target& target, Spoil spoil, const Output& output) {
  if (spoil == Spoil::scaled) return is_float(output.dtype) && target.margin < kAmpleMargin;
  return target.fates[static_cast<std::size_t>(spoil)] != Target::Fate::caught;
}

// One case, which runs only once a mutant needs it.
class Trial {
 public:
  Trial(const SuiteEntry& entry, Backend& right, Screening screening)
      : entry_(entry), test_(entry.build()), right_(right), screening_(screening) {}

  const Case& test() const { return *test_; }

  void try_mutant(const Output& output, Spoil spoil, Target& target) {
    if (!held_) run();
    // TF32 has the precision of f16.
    const bool coarse = is_half(test_->problem.dtype) || is_half(output.dtype) || target.allowance == kTf32;
    std::vector<double>& values = held_->values.at(output.name);
    std::vector<double> other = spoiled(values, output, spoil, {coarse ? 1.05 : 1.001, stale_->values.at(output.name)});
    if (std::ranges::equal(values, other,
                           [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); })) {
      return;
    }
    values.swap(other);
    const Judgement judgement = judged(output, target.allowance);
    values.swap(other);

    Target::Fate& fate = target.fates[static_cast<std::size_t>(spoil)];
    fate = std::max(fate, judgement.verdict == Verdict::drift ? Target::Fate::caught : Target::Fate::survived);
    const double used = std::ranges::find(judgement.outputs, output.name, &OutputResult::name)->bound_used;
    if (spoil != Spoil::scaled || used < target.margin) return;
    target.margin = used;
    target.tightest_case = test_->name;
  }

 private:
  void run() {
    require(test_->bytes() <= 64 << 20, "case {} is too large to spoil: the limit is 64 MiB", test_->name);
    held_ = std::make_unique<HeldOutputs>(*test_, right_);
    stale_ = std::make_unique<HeldOutputs>(*build_case(entry_.json(), entry_.file(), test_->seed + 1), right_);
  }

  Judgement judged(const Output& output, Allowances allowance) {
    const JudgeOptions options{.allowed = (test_->allowed | allowance) & test_->problem.allowances(),
                               .worst_case = test_->worst_case,
                               .seed = test_->seed,
                               .explain = false,
                               .screening = screening_};
    return judge(test_->problem, {{output.name, contiguous_strides(output.shape)}}, *held_, options);
  }

  const SuiteEntry& entry_;
  std::unique_ptr<Case> test_;
  Backend& right_;
  Screening screening_;
  std::unique_ptr<HeldOutputs> held_;
  std::unique_ptr<HeldOutputs> stale_;
};

// Most backends skip a case that has a feature, so it must not stand in for the plain ones.
std::string dtype_label(const Case& test, const Output& output) {
  std::string label(name_of(test.problem.dtype));
  if (is_any_float(output.dtype) && output.dtype != test.problem.dtype)
    label += fmt::format(" to {}", name_of(output.dtype));
  for (const std::string& feature : features_of(test)) label += ", " + feature;
  return label;
}

}  // namespace

std::vector<Target> mutate_outputs(Suite suite, Backend& right, Screening screening) {
  std::ranges::stable_sort(suite, {}, &SuiteEntry::work);
  std::map<std::tuple<std::string, std::string, std::string, Allowances>, Target> targets;
  for (const SuiteEntry& entry : suite) {
    Trial trial(entry, right, screening);
    const Case& test = trial.test();
    for (const Output& output : test.problem.outputs) {
      for (const Allowances allowance : kUsualAllowances) {
        if ((allowance & ~test.problem.allowances()) != 0) continue;
        const Target fresh{test.op->name, output.name, dtype_label(test, output), allowance};
        Target& target = targets.try_emplace({fresh.op, fresh.output, fresh.dtype, allowance}, fresh).first->second;
        for (const Spoil spoil : kSpoils) {
          if (is_open(target, spoil, output)) trial.try_mutant(output, spoil, target);
        }
      }
    }
  }
  std::vector<Target> all;
  all.reserve(targets.size());
  for (auto& [key, target] : targets) all.push_back(std::move(target));
  return all;
}

}  // namespace opdiff
