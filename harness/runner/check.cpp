#include "harness/runner/check.hpp"

#include <fmt/core.h>

namespace opdiff {
namespace {

// `finding` keeps its details, since they are what there is to look into.
Outcome as_flaky(Outcome finding, const std::string& history) {
  Result& result = finding.result;
  result.message = fmt::format("{}; when it was {}, {}", history, name_of(result.verdict), result.message);
  result.cause = "sometimes " + result.cause;
  result.verdict = Verdict::flaky;
  return finding;
}

Outcome settle(Outcome first, Case& test, Backend& backend, const CheckOptions& options) {
  const std::string variant = first.result.variant;
  const Verdict verdict = first.result.verdict;
  CheckOptions again = options;
  again.explain = options.explain && !is_finding(verdict);
  const std::int64_t runs = verdict == Verdict::pass ? options.repeat : 1;
  for (std::int64_t run = 2; run <= runs; ++run) {
    Outcome next = attempt(test, backend, variant, again);
    if (is_finding(next.result.verdict)) {
      return as_flaky(std::move(next), fmt::format("it passed until run {} of {}", run, runs));
    }
  }
  if (!is_finding(verdict) || !options.confirm) return first;

  for (std::int64_t run = 0; run < std::max<std::int64_t>(options.repeat - 1, 1); ++run) {
    if (run == 0) backend.discard_worker();
    const Verdict next = attempt(test, backend, variant, again).result.verdict;
    if (next != verdict) {
      return as_flaky(std::move(first),
                      fmt::format("it gave {}, then {} in a fresh worker", name_of(verdict), name_of(next)));
    }
  }
  return first;
}

}  // namespace

std::vector<Outcome> check(Case& test, Backend& backend, const CheckOptions& options) {
  std::vector<Outcome> outcomes;
  Outcome plain = attempt(test, backend, "", options);
  std::vector<std::string> variants = plain.variants;
  if (!options.variant.empty() && !is_finding(plain.result.verdict)) {
    std::erase_if(variants, [&](const std::string& variant) { return variant != options.variant; });
    plain.result.verdict = Verdict::skip;
    plain.result.message = "the backend does not offer the variant " + options.variant + " for this case";
  }
  if (variants.empty()) outcomes.push_back(settle(std::move(plain), test, backend, options));
  for (const std::string& variant : variants) {
    outcomes.push_back(settle(attempt(test, backend, variant, options), test, backend, options));
  }
  const std::string hash = test.hash();
  for (Outcome& outcome : outcomes) outcome.result.case_hash = hash;
  return outcomes;
}

}  // namespace opdiff
