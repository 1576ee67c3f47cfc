#include "harness/runner/postmortem.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstring>

#include "harness/runner/shell.hpp"
#include "harness/worker/memory_checks.hpp"

namespace opdiff {
namespace {

template <std::size_t Size>
std::string text_in(const char (&bytes)[Size]) {
  return {bytes, strnlen(bytes, Size)};
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return name ? name.get() : symbol;
}

// The dynamic linker knows only exported names. binutils, where it is installed, knows the others, and source lines.
std::string name_by_addr2line(const std::string& module, std::uint64_t offset) {
  const std::string command = shell_command({"addr2line", "-Cfps", "-e", module, fmt::format("{:#x}", offset)});
  const auto close = [](FILE* file) { pclose(file); };
  const std::unique_ptr<FILE, decltype(close)> output(popen((command + " 2>/dev/null").c_str(), "re"), close);
  char line[1024] = "";
  if (!output || std::fgets(line, sizeof line, output.get()) == nullptr || line[0] == '?') return "";
  std::string name(line, std::strcspn(line, "\n"));
  return name.ends_with('?') || name.ends_with("??:0") ? name.substr(0, name.rfind(" at ")) : name;
}

std::string backtrace_text(const CrashNote& note) {
  constexpr std::size_t kLongestName = 200;
  std::string text;
  for (int i = 0; i < std::min(note.frame_count, CrashNote::kMostFrames); ++i) {
    const CrashNote::Frame& frame = note.frames[i];
    const std::string module = text_in(frame.module);
    const std::string file = module.substr(module.rfind('/') + 1);
    std::string name = demangled(text_in(frame.symbol));
    if (name.empty() && !module.empty()) name = name_by_addr2line(module, frame.offset);
    // The rest is the worker's own loop, or the interpreter, whose frames are in the log.
    if (name.starts_with("opdiff::Execution::") || name.starts_with("_PyEval_")) break;
    text += fmt::format("{} ({}+{:#x})\n", name.empty() ? "?" : name.substr(0, kLongestName), file, frame.offset);
  }
  return text;
}

std::string signal_name(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

void describe_death(int wait_status, const CrashNote& note, const std::string& during, Result& result) {
  result.verdict = Verdict::crash;
  if (!WIFSIGNALED(wait_status)) {
    result.message = fmt::format("the worker exited with status {}{}", WEXITSTATUS(wait_status), during);
    result.cause = "an exit";
    return;
  }
  result.signal = signal_name(WTERMSIG(wait_status));
  result.message = fmt::format("the worker died of {}{}", result.signal, during);
  result.cause = result.signal;
  const std::string buffer = text_in(note.buffer);
  if (buffer.empty() || note.dtype >= kDTypes.size()) return;
  if (text_in(note.step) == kIdleStep) {
    if (note.wrote != 0) result.verdict = Verdict::memory;
    result.message =
        fmt::format("a thread of the backend {} {}{}", note.wrote != 0 ? "wrote to" : "touched", buffer, during);
    result.cause = "a late access to " + buffer;
    return;
  }
  const std::string place = stray_place(buffer, static_cast<DType>(note.dtype), note.span, note.place);
  if (note.wrote != 0) {
    result.verdict = Verdict::memory;
    result.message = fmt::format("the backend wrote outside a buffer{}, {}", during, place);
    result.cause = "a write outside " + buffer;
  } else {
    result.message += ", touching memory " + place;
    result.cause = "an access outside " + buffer;
  }
}

}  // namespace

void describe_loss(const WorkerLost& loss, WorkerProcess& worker, bool backtrace, Result& result) {
  const CrashNote& note = worker.window().note;
  const std::string step = text_in(note.step);
  const std::string during = step.empty()        ? " outside the backend's calls"
                             : step == kIdleStep ? " after the case had ended"
                                                 : fmt::format(" in `{}`", step);
  if (loss.timed_out) {
    result.verdict = Verdict::timeout;
    result.message = fmt::format("there was no answer in {:g} s; the worker was{}", loss.limit, during);
    result.cause = "no answer";
  } else if (loss.garbled) {
    result.verdict = Verdict::crash;
    result.message = fmt::format("the backend wrote to descriptor {}, which is the worker's socket", kSocketDescriptor);
    result.cause = "a write to the worker's socket";
  } else {
    describe_death(loss.wait_status, note, during, result);
  }
  result.algorithm = text_in(note.algorithm);
  result.log += worker.take_log();
  if (backtrace) result.backtrace = backtrace_text(note);
}

}  // namespace opdiff
