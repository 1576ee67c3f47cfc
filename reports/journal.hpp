// Results on the disk as they come, so that a killed run can go on where it stopped.
#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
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
  /// Makes the folder, and takes it for this process alone. From here on, a report in it counts as an older run's.
  explicit Journal(const std::string& folder);
  /// Unless a run has started or resumed, it leaves the folder's report as good as it was.
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// What an unfinished run has left.
  struct Progress {
    std::vector<std::vector<Result>> pairs;  ///< The results of each finished (case, backend) pair.
    LoadedFiles loaded;
  };

  /// Starts empty. Gives the name under which it kept an unfinished run's journal, or "" if there was none.
  /// `identity` is one line that stands for all that decides the run's results, apart from the files that it loads.
  std::string start(std::string_view identity);
  /// Refuses the journal of another identity, or one in which `changed_file` names a file.
  Progress resume(std::string_view identity, const std::function<std::string(const LoadedFiles&)>& changed_file);

  /// All the results of one pair, with the files that have been loaded since the last call. They count only together,
  /// since a pair is what can be run again. They replace any that the pair had.
  void append(const std::vector<Result>& results, const std::function<LoadedFiles()>& newly_loaded);
  void remove();

 private:
  using Clock = std::chrono::steady_clock;

  void cut_to(std::int64_t size, std::string_view identity);
  void write(std::string_view text);

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;  // Opened only once, since to close a second descriptor would end the lock.
  bool is_placeholder_ = false;             // This process made the file, and has begun no run in it.
  std::mutex mutex_;
  Clock::time_point synced_ = Clock::now();
};

}  // namespace opdiff
