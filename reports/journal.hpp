// Results on the disk as they come, so that a killed run can go on where it stopped.
#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "reports/result.hpp"

namespace opdiff {

/// It lies in the report folder from a run's start until that run's whole report is written.
inline constexpr std::string_view kJournalName = "journal.jsonl";

/// Each step throws std::runtime_error, naming the file. Any thread may append.
class Journal {
 public:
  /// Takes the folder for this run alone. `identity` is one line that stands for all that decides the run's results.
  Journal(const std::string& folder, std::string_view identity);

  /// Starts empty. Gives the name under which it kept an unfinished run's journal, or "" if there was none.
  std::string start();
  /// Gives the results so far, a list for each finished (case, backend) pair. Refuses the journal of another identity.
  std::vector<std::vector<Result>> resume();

  /// All the results of one pair. They count only together, since a pair is what can be run again.
  void append(const std::vector<Result>& results);
  void remove();

 private:
  using Clock = std::chrono::steady_clock;

  void cut_to(std::int64_t size);
  void write(std::string_view text);

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::string header_;
  std::unique_ptr<std::FILE, Close> file_;
  std::mutex mutex_;
  Clock::time_point synced_ = Clock::now();
};

}  // namespace opdiff
