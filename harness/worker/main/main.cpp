// opdiff-worker RUNNER_PID LIBRARY OPTION strict|default
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "harness/core/system.hpp"
#include "harness/worker/recorded.hpp"
#include "harness/worker/serve.hpp"

namespace {

const opdiff_backend* load(const std::string& library) {
  if (library == "recorded") return opdiff::recorded_backend();
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw std::runtime_error(dlerror());
  void* entry = dlsym(handle, "opdiff_entry");
  if (entry == nullptr) {
    throw std::runtime_error(library + " does not export opdiff_entry; define it after including <opdiff/opdiff.h>");
  }
  return reinterpret_cast<decltype(&opdiff_entry)>(entry)();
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
  prepare_process();
  // The runner may have died before the death signal was set.
  if (arguments.size() != 4 || arguments[0] != std::to_string(getppid())) {
    std::fputs("opdiff-worker is started by opdiff, and has no use alone\n", stderr);
    return 2;
  }
  opdiff::serve([&] { return load(arguments[1]); },
                {arguments[2], arguments[3] == "strict", opdiff::installation_prefix() + "/opdiff"});
}
