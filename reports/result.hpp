// What a run produces: one Result for each (case, backend, variant), and the environment that they came from.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opdiff {

enum class Verdict { pass, shape, drift, memory, crash, timeout, error, accepted, flaky, skip };

inline constexpr std::array<std::string_view, 10> kVerdictNames{"pass",    "shape", "drift",    "memory", "crash",
                                                                "timeout", "error", "accepted", "flaky",  "skip"};

constexpr std::string_view name_of(Verdict verdict) { return kVerdictNames[static_cast<std::size_t>(verdict)]; }
constexpr bool is_finding(Verdict verdict) { return verdict != Verdict::pass && verdict != Verdict::skip; }

/// The cause of a skip for want of memory.
inline constexpr std::string_view kTooLittleMemory = "too little memory";
/// The cause of a skip whose bounds could not tell the answer from zeros.
inline constexpr std::string_view kBoundTooWide = "bound too wide";
inline constexpr std::string_view kOpNotOffered = "the backend does not offer the op";
/// The cause of a crash that came back in another form, as one from a damaged heap does.
inline constexpr std::string_view kVaryingCrash = "a crash that varies";
/// In place of a case's name, for a finding in a worker's last moments.
inline constexpr std::string_view kClosing = "(closing the backend)";

/// How `bound_used` writes infinity, which JSON lacks.
inline constexpr double kInfiniteShare = 1e30;

struct WrongElement {
  std::vector<std::int64_t> index;
  double expected = 0;  ///< This and `actual` may be NaN or infinite.
  double actual = 0;
  double bound = 0;
  double limit = 0;  ///< The bound and the output's own rounding. It is 0 where only one answer is right.
};

/// Where the errors lie. Columns divide the last axis evenly, and rows all the other axes, flattened.
struct HeatMap {
  int rows = 0;
  int columns = 0;
  std::vector<std::int64_t> checked;  ///< rows x columns, row by row
  std::vector<std::int64_t> wrong;
};

/// The upper edges of the histogram of error over bound. One more bin holds everything past the last.
inline constexpr std::array<double, 9> kHistogramEdges{0, 0.01, 0.1, 0.5, 1, 2, 10, 100, 1e4};

/// How wrong an output is, by each measure that a baseline holds it to.
struct Severity {
  double bound_used = 0;
  double largest_error = 0;
  std::int64_t wrong = 0;
  std::int64_t not_finite = 0;

  bool operator==(const Severity&) const = default;
};

struct OutputResult {
  std::string name;
  std::int64_t elements = 0;
  std::int64_t checked = 0;
  std::int64_t undecidable = 0;  ///< Evaluated but not checked, because right kernels differ there.
  std::int64_t wrong = 0;
  double bound_used = 0;
  bool weak = false;  ///< The bounds are so wide that a pass proves little.

  // Only where `wrong` is not 0.
  std::vector<std::int64_t> first_wrong;
  std::vector<WrongElement> worst;
  std::vector<std::int64_t> histogram;
  HeatMap heat_map;

  // Only for a `shape` verdict, as in "f32 [2, 3]" or "absent".
  std::string expected_shape;
  std::string actual_shape;

  std::int64_t screened = 0;  ///< Of those checked, the elements that the screen passed alone.

  double largest_error = 0;      ///< Of the wrong elements whose difference from the reference is finite.
  std::int64_t not_finite = 0;   ///< The other wrong elements.
  std::vector<Severity> reruns;  ///< What other runs of the same failure gave, where that differed.

  Severity severity() const { return {bound_used, largest_error, wrong, not_finite}; }
};

/// One pass of a case, as `opdiff bench` timed it. Times are in seconds.
struct Timing {
  std::string pass;  ///< "forward" or "backward".
  std::int64_t runs = 0;
  double median = 0;
  double low = 0;   ///< The 10th percentile.
  double high = 0;  ///< The 90th.
  double bytes = 0;
  double operations = 0;
  std::string limit;     ///< "copy" or "gemm", whichever would take longer; empty if the peaks could not be measured.
  double peak = 0;       ///< That limit, in bytes or operations a second.
  double share = 0;      ///< Of the peak.
  std::string no_limit;  ///< If `limit` is empty, why.
};

struct InputLayout {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  ///< Empty if it is contiguous.
  std::int64_t offset = 0;
};

struct Result {
  std::string case_name;
  std::string op;
  std::string dtype;
  std::string case_hash;  ///< Of all that decides the outcome, so not of the name, tags or note.
  std::string backend;
  std::string variant;
  std::string algorithm;
  Verdict verdict = Verdict::skip;
  std::string message;  ///< One sentence: the diagnosis of a finding, or the reason for a skip.
  std::string cause;    ///< The kind of a finding, free of sizes and indices. Findings are grouped by it.
  std::vector<std::string> allowed;
  std::vector<std::string> needs;
  std::string reproduce;
  std::string source;
  double seconds = 0;
  std::vector<OutputResult> outputs;
  std::vector<Timing> timings;

  std::string signal;     ///< What ended the worker, as in "SIGSEGV".
  std::string log;        ///< The end of what the backend printed. Any bytes.
  std::string backtrace;  ///< A frame a line.

  std::int64_t spilled_at = -1;  ///< See spill.hpp.

  std::vector<InputLayout> inputs;
  std::vector<std::pair<std::string, std::string>> attrs;  ///< Each value as text, such as "[1, 1]".
  bool forward_only = false;      ///< The case has a backward pass, which the backend lacks. No gradient was checked.
  std::vector<Verdict> verdicts;  ///< For `flaky`, those that its runs gave.
  /// For `memory`, the elements that were written outside a buffer or changed in an input, where they could be counted.
  std::int64_t damaged = 0;

  std::string layer;       ///< For a case from a model, the module or node that made the call.
  std::int64_t step = -1;  ///< The call's place in that model's order; -1 for other cases.
};

/// A file that a run's verdicts depend on: a program, a library, a Python module, or data that was read.
struct LoadedFile {
  std::string name;         ///< What it is known by on any machine, such as "libm.so.6". Empty if only by its path.
  std::string fingerprint;  ///< Of its contents when it was loaded.
};
/// By path.
using LoadedFiles = std::map<std::string, LoadedFile>;

struct BackendInfo {
  std::string device;
  std::map<std::string, std::string> libraries;
  std::string unavailable;  ///< Why it cannot run here; empty if it can.
  bool named = false;       ///< On the command line, rather than taken by default.
};

struct Environment {
  std::string opdiff;
  std::string cpu;
  std::map<std::string, std::string> variables;  ///< Those set that change results, such as OMP_NUM_THREADS.
  std::map<std::string, BackendInfo> backends;
};

/// How a result differs from the baseline's, the gravest first.
enum class ChangeKind { newly_failing, lost_coverage, still_failing, fixed, bound_grew, note };

inline constexpr std::array<std::string_view, 6> kChangeNames{"newly_failing", "lost_coverage", "still_failing",
                                                              "fixed",         "bound_grew",    "note"};

constexpr std::string_view name_of(ChangeKind kind) { return kChangeNames[static_cast<std::size_t>(kind)]; }
constexpr bool is_regression(ChangeKind kind) {
  return kind == ChangeKind::newly_failing || kind == ChangeKind::lost_coverage;
}

struct Change {
  ChangeKind kind = ChangeKind::note;
  std::string case_name;
  std::string backend;
  std::string variant;
  std::string message;       ///< As in "was pass, now drift".
  std::int64_t result = -1;  ///< Its place in Report::results; -1 if it vanished.
};

struct EnvironmentChange {
  std::string name;  ///< As in "onednn: library onednn".
  std::string was;
  std::string now;
};

struct Comparison {
  std::string baseline;         ///< Its path.
  std::vector<Change> changes;  ///< Sorted by kind. A result has at most one.
  std::vector<EnvironmentChange> environment;
  std::int64_t left_out = 0;  ///< The baseline's results that a filter or the shard kept out of this run.
};

struct Shard {
  int index = 1;  ///< From 1.
  int count = 1;
};

struct Report {
  Environment environment;
  std::string command;
  std::string started;  ///< UTC, in ISO 8601.
  double seconds = 0;
  /// The (case, backend) pairs that were planned and have no result, as after Ctrl-C.
  std::int64_t not_run = 0;
  std::vector<Result> results;

  std::string selection;  ///< The filters and tags that chose the cases; empty if all were taken.
  std::string suite;      ///< A hash of all the work that was planned, before it was split into shards.
  Shard shard;
  std::optional<Comparison> comparison;

  int revision = 1;  ///< 0 for a file from the first release, whose judge let some bounds be too wide.
  std::vector<std::string> unmatched;  ///< The filters and tags that no case has, each as on the command line.
  LoadedFiles loaded;                  ///< Empty in a baseline, and in a report of revision 0.
};

}  // namespace opdiff
