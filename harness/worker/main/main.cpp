// opdiff-worker RUNNER_PID LIBRARY OPTION strict|default|ops
// opdiff-worker keeper
// opdiff-worker capture WORD...
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "harness/system/system.hpp"
#include "harness/worker/keeper.hpp"
#include "harness/worker/python.hpp"
#include "harness/worker/recorded.hpp"
#include "harness/worker/serve.hpp"
#include "harness/worker/serve_ops.hpp"
#include "harness/worker/stand_in.hpp"

#ifndef OPDIFF_BUILD_PYTHON
#define OPDIFF_BUILD_PYTHON ""
#endif

namespace {

void* exported(const std::string& library, const std::string& name, const std::string& header) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  void* entry = dlsym(handle, name.c_str());
  if (entry == nullptr) {
    throw std::runtime_error(library + " does not export " + name + "; define it after including " + header);
  }
  return entry;
}

const opdiff_backend* load(const std::string& library) {
  if (library == "recorded") return opdiff::recorded_backend();
  return reinterpret_cast<decltype(&opdiff_entry)>(exported(library, "opdiff_entry", "<opdiff/opdiff.h>"))();
}

auto load_ops(const std::string& library) {
  return reinterpret_cast<decltype(&opdiff_ops)>(exported(library, "opdiff_ops", "<opdiff/ops.h>"));
}

decltype(&opdiff_planted_bugs) planted_bugs_of(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<decltype(&opdiff_planted_bugs)>(handle ? dlsym(handle, "opdiff_planted_bugs") : nullptr);
}

// The Python that the package was built with may be gone, if opdiff was built on another machine.
std::string interpreter() {
  if (const char* chosen = std::getenv("OPDIFF_PYTHON"); chosen != nullptr && *chosen != '\0') return chosen;
  if (const char* active = std::getenv("VIRTUAL_ENV")) return std::string(active) + "/bin/python";
  return access(OPDIFF_BUILD_PYTHON, X_OK) == 0 ? OPDIFF_BUILD_PYTHON : "python3";
}

// Calls `main` of a module of the package. Returns only if it fails, with the reason.
std::string become_python(const std::string& module, const std::vector<std::string>& arguments) {
  if (*OPDIFF_BUILD_PYTHON == '\0') return "this opdiff was built without its Python package";
  // The package beside this program takes the place of the current folder, where a file could hide a module.
  const std::string start =
      "import sys; sys.path[0] = sys.argv[1] + '/python'; import opdiff." + module + " as w; w.main()";
  std::vector<std::string> words{interpreter(), "-u", "-c", start};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  return "cannot start " + words[0] + ": " + std::strerror(errno) + "; set OPDIFF_PYTHON to the Python to use";
}

std::string serve_in_python(const std::string& library, const opdiff::ServeOptions& options, bool for_ops) {
  const std::string module = for_ops ? "ops_worker" : "worker";
  const std::vector<std::string> arguments{options.library_folder, library, options.option,
                                           options.strict ? "strict" : "default"};
  opdiff::stand_in_for(module, arguments);
  return become_python(module, arguments);
}

// These last through exec.
void prepare_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_files{0, 0};  // One of a large case would fill the disk.
  setrlimit(RLIMIT_CORE, &no_core_files);
  std::ofstream("/proc/self/oom_score_adj") << 1000;  // If memory runs out after all, one case is lost, not the run.
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments[0] == opdiff::kKeeperArgument) {
    opdiff::keep_groups();
    return 0;
  }
  const std::string folder = opdiff::installation_prefix() + "/opdiff";
  if (!arguments.empty() && arguments[0] == "capture") {
    std::vector<std::string> words = arguments;
    words[0] = folder;
    std::fprintf(stderr, "opdiff: %s\n", become_python("capturing.command", words).c_str());
    return 2;
  }
  prepare_process();
  // The runner may have died before the death signal was set.
  if (arguments.size() != 4 || arguments[0] != std::to_string(getppid())) {
    std::fputs("opdiff-worker is started by opdiff, and has no use alone\n", stderr);
    return 2;
  }
  const std::string& library = arguments[1];
  const opdiff::ServeOptions options{arguments[2], arguments[3] == "strict", folder,
                                     library == folder + "/cuda.so" || library == folder + "/cudnn.so",
                                     [&] { return planted_bugs_of(library); }};
  const bool for_ops = arguments[3] == "ops";
  const std::string failure = opdiff::needs_python(library) ? serve_in_python(library, options, for_ops) : "";
  if (for_ops) {
    opdiff::serve_ops([&] { return failure.empty() ? load_ops(library) : throw std::runtime_error(failure); });
    return 0;
  }
  opdiff::serve([&] { return failure.empty() ? load(library) : throw std::runtime_error(failure); }, options);
}
