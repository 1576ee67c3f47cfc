#include "harness/compare/judge.hpp"

#include <mutex>

#include "harness/compare/boundary_tracer.hpp"
#include "harness/compare/diagnosis.hpp"
#include "harness/compare/screened_check.hpp"
#include "harness/compare/zeros.hpp"
#include "harness/inputs/values.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

// Vector code makes this many elements of a table in the time that the reference takes to make one itself.
constexpr double kTabulatedForOneRead = 4;
// A screen makes its inputs as quickly as it could read a table that has left the caches.
constexpr double kMostTabulatedForScreens = 1 << 22;

// Reads an output as if its last two axes had been written in the other order.
class TransposedReader : public OutputReader {
 public:
  explicit TransposedReader(OutputReader& plain) : plain_(plain) {}

  std::vector<double> read(const Output& output, std::span<const std::int64_t> positions) override {
    if (output.shape.rank() < 2) return plain_.read(output, positions);
    const std::int64_t rows = output.shape[-2];
    const std::int64_t columns = output.shape[-1];
    std::vector<std::int64_t> swapped;
    for (const std::int64_t position : positions) {
      const std::int64_t within = position % (rows * columns);
      swapped.push_back(position - within + within % columns * rows + within / columns);
    }
    return plain_.read(output, swapped);
  }

 private:
  OutputReader& plain_;
};

class Judge {
 public:
  Judge(Problem& problem, OutputReader& reader, const JudgeOptions& options)
      : problem_(problem), reader_(reader), options_(options) {}

  Judgement run(const std::map<std::string, Dims>& strides) {
    for (const Output& output : problem_.outputs) {
      judgement_.outputs.push_back({.name = output.name, .elements = element_count(output.shape)});
      if (const auto found = strides.find(output.name); found != strides.end()) check(output, found->second);
    }
    if (std::ranges::any_of(parts_, &Part::drifts)) {
      judgement_.verdict = Verdict::drift;
      judgement_.message.clear();
      judgement_.cause.clear();
      if (options_.explain) explain();
    }
    return std::move(judgement_);
  }

 private:
  struct Part {
    const Output& output;
    Dims strides;
    Sample sample;
    std::size_t result;
    bool drifts = false;
    bool looks_rounded = false;
  };

  struct Shortcut {
    Allowances allowance;
    double looseness;
    bool weak;
  };

  Evaluation evaluation(const Part& part, Allowances more, OutputReader& reader) const {
    const Arithmetic arithmetic = problem_.arithmetic(part.output, options_.allowed | more, options_.worst_case);
    return {problem_, part.output, part.sample, arithmetic, &reader};
  }

  static Tally tally(const Evaluation& evaluation, bool stop_at_first_wrong) {
    const std::int64_t planned = evaluation.sample.count * evaluation.sample.slice_elements;
    Tally total(evaluation.output.dtype, planned);
    std::mutex mutex;
    evaluate(evaluation, [&](std::span<const Element> elements) {
      Tally batch(evaluation.output.dtype, planned);
      batch.add(elements);
      const std::scoped_lock lock(mutex);
      total.merge(batch);
      return !stop_at_first_wrong || total.wrong == 0;
    });
    return total;
  }

  // Where the screen settles nothing, the sample is still to be checked, with the errors that were found added to it.
  std::optional<Tally> screened(Part& part) {
    if (options_.screening == Screening::never || part.sample.slice_elements == 0) return std::nullopt;
    const Evaluation whole = evaluation(part, 0, reader_);
    const Screen screen = screen_for(part.output, whole.arithmetic);
    const bool is_sampled = part.sample.count < element_count(part.output.grid());
    const bool pays = screen.cost < (is_sampled ? kCheckedWhole : part.sample.cost());
    if (screen.tiles == 0 || !(pays || (options_.screening == Screening::always && !is_sampled))) return std::nullopt;
    tabulate_inputs(problem_, std::min(screen.cost, kMostTabulatedForScreens));
    ScreenedResult result = check_with_screen(whole, screen);
    if (result.tally) judgement_.outputs[part.result].screened = result.screened;
    if (is_sampled && !result.tally) {
      result.suspect_slices.insert(result.suspect_slices.end(), part.sample.chosen.begin(), part.sample.chosen.end());
      part.sample = part.sample.of_only(std::move(result.suspect_slices));
    }
    return std::move(result.tally);
  }

  Tally checked(Part& part) {
    if (auto passed = screened(part)) return *std::move(passed);
    tabulate_inputs(problem_, kTabulatedForOneRead * part.sample.cost());
    return tally(evaluation(part, 0, reader_), false);
  }

  // Whether zeros would pass, though the answer is not zero to within rounding.
  bool is_hidden(const Part& part, const Tally& found) const {
    if (found.tells_from_zeros) return false;
    Evaluation plain = evaluation(part, 0, reader_);
    const bool is_widened = plain.arithmetic.allowed != 0 || plain.arithmetic.worst_case;
    plain.arithmetic = problem_.arithmetic(part.output);
    const Tally usual = is_widened ? tally(plain, false) : found;
    if (usual.largest_hidden == 0 && !usual.tells_from_zeros) return false;
    return usual.tells_from_zeros || usual.largest_hidden > size_of_roundings(problem_, part.output);
  }

  void check(const Output& output, const Dims& strides) {
    parts_.push_back({output, strides, choose_sample(problem_, output, strides, options_.seed, options_.full),
                      judgement_.outputs.size() - 1});
    const Tally found = checked(parts_.back());
    parts_.back().drifts = found.wrong > 0;
    OutputResult& result = judgement_.outputs.back();
    result.checked = found.checked;
    result.undecidable = found.undecidable;
    result.wrong = found.wrong;
    result.bound_used = std::min(found.most_used, kInfiniteShare);
    result.largest_error = found.largest_error;
    result.not_finite = found.not_finite;
    result.weak = found.is_weak();
    for (std::size_t i = 0; i < kPeerTolerances.size(); ++i) judgement_.allclose_fails[i] |= found.allclose_fails[i];

    if (judgement_.verdict == Verdict::skip) return;
    if (result.elements > 0 && result.checked == 0) {
      judgement_.verdict = Verdict::skip;
      judgement_.message = fmt::format("no value of {} was checked: {}", in_quotes(output.name),
                                       result.undecidable > 0 ? "right kernels differ on all of them"
                                                              : "one slice of it is too large for the reference");
    } else if (found.wrong == 0 && is_hidden(parts_.back(), found)) {
      judgement_.verdict = Verdict::skip;
      judgement_.cause = kBoundTooWide;
      judgement_.message =
          fmt::format("the bound of {} is too wide to tell the right answer from zeros", in_quotes(output.name));
    } else if (result.weak) {
      judgement_.message =
          fmt::format("this case proves little: the median bound of {} is over 10% of its RMS", in_quotes(output.name));
    }
  }

  std::optional<Shortcut> try_allowance(Allowances allowance) const {
    Shortcut shortcut{allowance, 0, false};
    for (const Part& part : parts_) {
      if (!part.drifts) continue;
      const Evaluation widened = evaluation(part, allowance, reader_);
      if (allowance == kTransform && largest_spread(widened) == 0) return std::nullopt;
      const Tally found = tally(widened, true);
      if (found.wrong > 0 || found.checked == 0) return std::nullopt;
      // An overflow that the allowance makes room for leaves elements undecidable, wherever the large values lie.
      const bool makes_room = found.checked < judgement_.outputs[part.result].checked;
      if (!part.looks_rounded && !makes_room) return std::nullopt;
      shortcut.looseness = std::max(shortcut.looseness, found.looseness());
      shortcut.weak = shortcut.weak || found.is_weak();
    }
    return shortcut;
  }

  // The allowances under which all is right, tightest first. One that makes the case weak is kept only if it is alone.
  std::vector<Shortcut> find_shortcuts() const {
    std::vector<Shortcut> shortcuts;
    for (Allowances left = problem_.allowances() & ~options_.allowed; left != 0; left &= left - 1) {
      if (const auto shortcut = try_allowance(left & -left)) shortcuts.push_back(*shortcut);
    }
    // One that another implies is never the looser, though the median may not show it.
    std::ranges::stable_sort(shortcuts, {}, [](const Shortcut& shortcut) {
      return std::pair(shortcut.looseness, shortcut.allowance != kHalfOperands);
    });
    while (shortcuts.size() > 1 && shortcuts.back().weak) shortcuts.pop_back();
    return shortcuts;
  }

  Pattern pattern_of(const Part& part) const {
    Pattern pattern(part.output, part.strides);
    Evaluation traced = evaluation(part, 0, reader_);
    traced.trace = !large_inputs(problem_).empty();
    std::mutex mutex;
    evaluate(traced, [&](std::span<const Element> elements) {
      const std::scoped_lock lock(mutex);
      pattern.add(elements);
      return true;
    });
    return pattern;
  }

  void explain() {
    std::vector<std::pair<const Part*, Pattern>> patterns;
    for (Part& part : parts_) {
      if (!part.drifts) continue;
      Pattern pattern = pattern_of(part);
      if (pattern.wrong == 0) continue;  // Threads that the backend left running have changed it since.
      pattern.describe(judgement_.outputs[part.result]);
      part.looks_rounded = looks_like_rounding(pattern);
      patterns.emplace_back(&part, std::move(pattern));
    }
    if (patterns.empty()) return;

    Explanations explanations;
    for (const Shortcut& shortcut : find_shortcuts()) {
      if (judgement_.needs.empty()) explanations = {false, shortcut.allowance, shortcut.weak};
      judgement_.needs.push_back(allowance_names(shortcut.allowance).at(0));
    }
    // A later output is often wrong because an earlier one is, so it leads only if it is clearly the worse.
    constexpr double kClearlyWorse = 3;
    const auto* lead = &patterns.front();
    for (const auto& other : patterns) {
      if (other.second.relative_error() > kClearlyWorse * lead->second.relative_error()) lead = &other;
    }
    const auto& [part, pattern] = *lead;
    TransposedReader transposed(reader_);
    explanations.transposed = pattern.wrong > 2 && tally(evaluation(*part, 0, transposed), true).wrong == 0;
    const Diagnosis diagnosis = diagnose(problem_, pattern, explanations);
    judgement_.message = diagnosis.sentence;
    judgement_.cause = diagnosis.cause;
    for (const auto& other : patterns) {
      if (&other != lead) judgement_.message += fmt::format("; {} is wrong too", in_quotes(other.first->output.name));
    }
  }

  Problem& problem_;
  OutputReader& reader_;
  const JudgeOptions& options_;
  std::vector<Part> parts_;
  Judgement judgement_;
};

}  // namespace

Judgement judge(Problem& problem, const std::map<std::string, Dims>& strides, OutputReader& reader,
                const JudgeOptions& options) {
  return Judge(problem, reader, options).run(strides);
}

}  // namespace opdiff
