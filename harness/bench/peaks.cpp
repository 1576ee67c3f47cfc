#include "harness/bench/peaks.hpp"

#include "harness/bench/workload.hpp"
#include "harness/cases/suite.hpp"
#include "harness/runner/attempt.hpp"

namespace opdiff {
namespace {

Rate measure_gemm_rate(bool on_gpu, DType dtype, Allowances allowed) {
  constexpr double kSeconds = 0.3;
  const std::string own = on_gpu ? "cuda" : "cpu";
  Backend backend(resolve_backend(own));
  if (const Hello& hello = backend.open(); !hello.unavailable.empty()) {
    return {.failure = own + " cannot run here: " + hello.unavailable};
  }
  for (const SuiteEntry& entry : load_suite({.paths = {shipped_suite("peaks")}, .tags = {own}})) {
    const auto test = entry.build();
    if (test->problem.dtype != dtype) continue;
    const Outcome outcome = attempt(*test, backend, "", {.allowed = allowed, .explain = false, .timed_for = kSeconds});
    const Result& result = outcome.result;
    if (result.verdict != Verdict::pass) {
      return {.failure = fmt::format("its case gave {} on {}: {}", name_of(result.verdict), own, result.message)};
    }
    return {workload_of(*test, false).operations / std::ranges::min(outcome.forward_seconds)};
  }
  return {.failure = "cases/peaks has no case in that dtype"};
}

}  // namespace

const Rate& Peaks::copy_rate(Backend& backend) {
  const auto [rate, is_new] = copy_rates_.try_emplace(backend.hello().on_gpu);
  if (is_new) {
    const std::string unavailable = backend.open().unavailable;
    rate->second = unavailable.empty() ? backend.copy_rate() : Rate{.failure = unavailable};
  }
  return rate->second;
}

const Rate& Peaks::gemm_rate(bool on_gpu, DType dtype, Allowances allowed) {
  allowed &= on_gpu ? kTf32 : 0;  // The one shortcut that changes what a GEMM can reach.
  const auto [rate, is_new] = gemm_rates_.try_emplace({on_gpu, dtype, allowed});
  try {
    if (is_new) rate->second = measure_gemm_rate(on_gpu, dtype, allowed);
  } catch (const Invalid& error) {  // As in an installation without cases/peaks.
    rate->second.failure = error.what();
  }
  return rate->second;
}

}  // namespace opdiff
