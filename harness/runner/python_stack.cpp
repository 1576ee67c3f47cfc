#include "harness/runner/python_stack.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

namespace opdiff {
namespace {

bool mentions(const std::string& frame, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return frame.find(part) != std::string::npos; });
}

bool is_harness_frame(const std::string& frame) {
  return mentions(frame, {"/python/opdiff/", "-packages/opdiff/", "\"<string>\"", "\"<frozen "});
}

bool is_library_frame(const std::string& frame) { return mentions(frame, {"-packages/", "/lib/python3"}); }

}  // namespace

std::string with_short_python_stack(std::string log) {
  const std::size_t heading = log.find("(most recent call first):\n");
  if (heading == std::string::npos) return log;
  const std::size_t start = std::min(log.rfind("Fatal Python error", heading), log.rfind('\n', heading) + 1);
  std::vector<std::string> frames;
  std::istringstream dump(log.substr(heading));
  for (std::string line; std::getline(dump, line);) {
    if (line.starts_with("  File ") && !is_harness_frame(line)) frames.insert(frames.begin(), line);
  }
  if (!std::ranges::all_of(frames, is_library_frame)) std::erase_if(frames, is_library_frame);
  log.erase(start);
  if (!frames.empty()) log += "Python's stack (most recent call last):\n";
  for (const std::string& frame : frames) log += frame + '\n';
  return log;
}

}  // namespace opdiff
