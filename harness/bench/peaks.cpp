#include "harness/bench/peaks.hpp"

#include "harness/bench/workload.hpp"
#include "harness/cases/suite.hpp"
#include "harness/runner/attempt.hpp"

namespace opdiff {
namespace {

double measure_gemm_rate(bool on_gpu, DType dtype, Allowances allowed) {
  constexpr double kSeconds = 0.3;
  const std::string own = on_gpu ? "cuda" : "cpu";
  Backend backend(resolve_backend(own));
  for (const SuiteEntry& entry : load_suite({.paths = {shipped_suite("peaks")}, .tags = {own}})) {
    const auto test = entry.build();
    if (test->problem.dtype != dtype) continue;
    const Outcome outcome = attempt(*test, backend, "", {.allowed = allowed, .explain = false, .timed_for = kSeconds});
    if (outcome.result.verdict != Verdict::pass) break;
    return workload_of(*test, false).operations / std::ranges::min(outcome.forward_seconds);
  }
  return 0;
}

}  // namespace

double Peaks::copy_rate(Backend& backend) {
  const Hello& hello = backend.open();
  if (!hello.unavailable.empty()) return 0;
  const auto [rate, is_new] = copy_rates_.try_emplace(hello.on_gpu, 0);
  try {
    if (is_new) rate->second = backend.copy_rate();
  } catch (const WorkerLost&) {
    backend.discard_worker();
  }
  return rate->second;
}

double Peaks::gemm_rate(bool on_gpu, DType dtype, Allowances allowed) {
  allowed &= on_gpu ? kTf32 : 0;  // The one shortcut that changes what a GEMM can reach.
  const auto [rate, is_new] = gemm_rates_.try_emplace({on_gpu, dtype, allowed}, 0);
  if (is_new) rate->second = measure_gemm_rate(on_gpu, dtype, allowed);
  return rate->second;
}

}  // namespace opdiff
