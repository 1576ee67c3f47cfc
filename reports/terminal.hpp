// A run as it looks on standard output.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "reports/result.hpp"

namespace opdiff {

/// A terminal gets one live line of progress below the findings; a pipe gets plain lines. Any thread may call it.
class Terminal {
 public:
  /// With `verbose`, passes and skips are printed too, and no list is cut short.
  Terminal(std::int64_t planned_pairs, bool verbose);
  ~Terminal();

  void note(std::string_view line);
  /// Text of several lines, such as a traceback. All but the first are indented.
  void block(std::string_view heading, std::string_view lines);
  void result(const Result& result);
  /// One more (case, backend) pair has all its results.
  void pair_done();
  void summary(const Report& report);
  /// Says what changed in the baseline file `path`, which now holds the report's verdicts.
  void accepted(const Report& report, const std::string& path);

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t list_limit() const;
  std::string result_lines(const Result& result, bool in_full) const;
  std::string model_lines(const Report& report) const;
  void print(std::string_view lines);
  std::string progress() const;
  std::string styled(std::string_view text, std::string_view style) const;

  std::mutex mutex_;
  const std::int64_t planned_;
  const bool verbose_;
  const bool live_;
  const bool coloured_;
  std::int64_t done_ = 0;
  std::int64_t findings_ = 0;
  bool finished_ = false;
  const Clock::time_point started_ = Clock::now();
  Clock::time_point progress_shown_ = started_;
};

}  // namespace opdiff
