#include "harness/bench/bench.hpp"

#include "harness/bench/peaks.hpp"
#include "harness/bench/workload.hpp"

namespace opdiff {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  return std::lerp(sorted[std::floor(place)], sorted[std::ceil(place)], place - std::floor(place));
}

Timing timing_of(std::string pass, std::vector<double> seconds, const Workload& workload) {
  std::ranges::sort(seconds);
  return {std::move(pass),        std::ssize(seconds), quantile(seconds, 0.5), quantile(seconds, 0.1),
          quantile(seconds, 0.9), workload.bytes,      workload.operations};
}

void leave_untimed(Result& result, const std::string& reason) {
  result.verdict = Verdict::skip;
  result.message = result.cause = "there is nothing to time: " + reason;
}

class Bench {
 public:
  Bench(CheckOptions options, double seconds) : options_(std::move(options)) { options_.timed_for = seconds; }

  void time(Case& test, Backend& backend, Result& result) {
    if (result.verdict != Verdict::pass) return;
    if (test.must_be_rejected()) return leave_untimed(result, "the case must be rejected");
    if (backend.spec().is_recorded()) return leave_untimed(result, "the outputs were recorded");
    // The outputs of the last repeat are judged too, so a time is always that of right work.
    Outcome timed = attempt(test, backend, result.variant, options_);
    if (timed.result.verdict != Verdict::pass) return take_failure(std::move(timed.result), result);
    result.timings.push_back(timing_of("forward", timed.forward_seconds, workload_of(test, false)));
    if (test.backward && !timed.result.forward_only)
      result.timings.push_back(timing_of("backward", timed.backward_seconds, workload_of(test, true)));
    Allowances allowed = 0;
    for (const std::string& name : result.allowed) allowed |= allowance_named(name);
    for (Timing& timing : result.timings) set_limit(timing, backend, test.problem.dtype, allowed);
  }

 private:
  static void take_failure(Result failed, Result& result) {
    failed.case_hash = result.case_hash;
    result = std::move(failed);
    if (!is_finding(result.verdict)) return;
    result.message = fmt::format("it passed once, but gave {} when its passes were repeated for timing: {}",
                                 name_of(result.verdict), result.message);
    result.cause = "when repeated, " + result.cause;
    result.verdict = Verdict::flaky;
  }

  // Whichever of the two would take longer.
  void set_limit(Timing& timing, Backend& backend, DType dtype, Allowances allowed) {
    const bool on_gpu = backend.hello().on_gpu;
    const Rate copy = peaks_.copy_rate(backend);
    const Rate gemm = timing.operations > 0 ? peaks_.gemm_rate(on_gpu, dtype, allowed) : Rate{HUGE_VAL};
    const char* device = on_gpu ? "GPU" : "CPU";
    if (!copy.failure.empty()) {
      timing.no_limit = fmt::format("the {}'s copy rate could not be measured: {}", device, copy.failure);
    } else if (!gemm.failure.empty()) {
      timing.no_limit =
          fmt::format("the {}'s GEMM peak in {} could not be measured: {}", device, name_of(dtype), gemm.failure);
    } else if (timing.median == 0) {
      timing.no_limit = "a pass was too short for the clock";
    }
    if (!timing.no_limit.empty()) return;
    const bool by_gemm = timing.operations / gemm.per_second > timing.bytes / copy.per_second;
    timing.limit = by_gemm ? "gemm" : "copy";
    timing.peak = (by_gemm ? gemm : copy).per_second;
    timing.share = (by_gemm ? timing.operations : timing.bytes) / timing.median / timing.peak;
  }

  CheckOptions options_;
  Peaks peaks_;
};

}  // namespace

int bench_suite(RunOptions options, double seconds) {
  Bench bench(options.check, seconds);
  options.verb = "bench";
  options.then = [&](Case& test, Backend& backend, Result& result) { bench.time(test, backend, result); };
  return run_suite(options);
}

}  // namespace opdiff
