#include "tests/emulated_gpu/machine.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

namespace emulated {
namespace {

// As with the driver, the list ends at the first entry that names no GPU.
std::vector<long> visible() {
  const long count = setting("EMULATED_GPUS", 1);
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<long> gpus(chosen == nullptr ? count : 0);
  std::iota(gpus.begin(), gpus.end(), 0);
  std::istringstream list(chosen == nullptr ? "" : chosen);
  for (long gpu = 0; list >> gpu && gpu >= 0 && gpu < count; list.ignore()) gpus.push_back(gpu);
  return gpus;
}

// Until the process ends.
bool lock(const std::string& path) {
  const int file = open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return true;
  close(file);
  return false;
}

}  // namespace

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stol(text);
}

void record(const char* event) {
  if (const char* log = std::getenv("EMULATED_LOG")) std::ofstream(log, std::ios::app) << std::string(event) + '\n';
}

int visible_gpus() { return static_cast<int>(visible().size()); }

cudaError_t make_context() {
  static bool made = false;
  if (made) return cudaSuccess;
  if (visible_gpus() == 0) return cudaErrorNoDevice;
  const std::string gpu = std::to_string(visible().front());
  const char* locks = std::getenv("EMULATED_EXCLUSIVE");
  if (locks != nullptr && !lock(std::string(locks) + "/gpu-" + gpu)) return cudaErrorDevicesUnavailable;
  record(("context on " + gpu).c_str());
  made = true;
  return cudaSuccess;
}

}  // namespace emulated
