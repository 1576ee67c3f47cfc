#include "harness/worker/stragglers.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "harness/system/stopwatch.hpp"

namespace opdiff {
namespace {

bool any_straggler() {
  std::error_code no_proc;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", no_proc)) {
    if (thread.path().filename() == std::to_string(gettid())) continue;
    std::string call;  // A number, or "running".
    std::ifstream(thread.path() / "syscall") >> call;
    if (call == "running" || call == std::to_string(SYS_clock_nanosleep) || call == std::to_string(SYS_nanosleep)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void await_stragglers() {
  for (const Stopwatch waited; waited.seconds() < 1 && any_straggler();) usleep(1000);
}

}  // namespace opdiff
