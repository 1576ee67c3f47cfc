#include "harness/runner/patience.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "reports/printable.hpp"

namespace opdiff {
namespace {

constexpr double kLongestStart = 600;
constexpr double kSecondsBetweenWords = 30;

// How long a process's first thread has been ready to run, with no core to run on. 0 where the kernel does not say.
double seconds_kept_waiting(pid_t pid) {
  double running = 0;
  double waiting = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/schedstat") >> running >> waiting;
  return waiting / 1e9;
}

struct Activity {
  long ticks = 0;     ///< Of processor time.
  bool busy = false;  ///< A process is ready to run, or waits for a disk.
};

Activity activity_of_group(pid_t group) {
  Activity activity;
  std::error_code no_proc;
  for (const auto& process : std::filesystem::directory_iterator("/proc", no_proc)) {
    std::string line;
    std::getline(std::ifstream(process.path() / "stat"), line);
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    std::array<long, 12> numbers{};  // From the parent and the group, to the user's and the system's time.
    fields >> state;
    for (long& number : numbers) fields >> number;
    if (!fields || numbers[1] != group) continue;
    activity.ticks += numbers[10] + numbers[11];
    activity.busy = activity.busy || state == 'R' || state == 'D';
  }
  return activity;
}

}  // namespace

bool Patience::has_run_out() {
  constexpr double kPrompt = 0.02;
  if (waited_.seconds() < std::min(kPrompt, seconds_)) return false;
  if (!kept_before_) kept_before_ = seconds_kept_waiting(worker_);
  return waited_.seconds() > seconds_ && waited_.seconds() - (seconds_kept_waiting(worker_) - *kept_before_) > seconds_;
}

StartPatience::StartPatience(pid_t worker, std::string name, std::optional<double> timeout)
    : worker_(worker), name_(std::move(name)), whole_(worker, std::max(kLongestStart, timeout.value_or(0))) {
  if (timeout) idle_limit_ = std::max(*timeout, kLeastPatience);
}

bool StartPatience::has_run_out() {
  const double now = waited_.seconds();
  if (now >= next_word_) {
    std::cerr << fmt::format("opdiff: still waiting for {} to start, after {:.0f} s\n", printable(name_), now);
    next_word_ = now + kSecondsBetweenWords;
  }
  if (idle_limit_ && now >= next_look_) {
    next_look_ = now + 1;
    const Activity activity = activity_of_group(worker_);
    if (std::exchange(ticks_, activity.ticks) != activity.ticks || activity.busy) last_busy_ = now;
    stalled_ = now - last_busy_ >= *idle_limit_;
  }
  return stalled_ || whole_.has_run_out();
}

}  // namespace opdiff
