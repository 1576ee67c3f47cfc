// `opdiff capture`, which is python/opdiff/capturing/command.py. The worker knows which Python to start.
#include <unistd.h>

#include "harness/cli/command.hpp"
#include "harness/system/system.hpp"

namespace opdiff {
namespace {

int hand_to_python(std::vector<std::string> words) {
  words[0] = installation_prefix() + "/lib/opdiff/opdiff-worker";
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return static_cast<int>(checked_call(execv(pointers[0], pointers.data()), "cannot start " + words[0]));
}

Action declare_capture(Flags& flags) {
  flags.leave_to_action();
  return hand_to_python;
}

const Command capture_command("capture", "Makes a suite from an ONNX model, a profiler's trace or oneDNN's log.",
                              declare_capture);

}  // namespace
}  // namespace opdiff
