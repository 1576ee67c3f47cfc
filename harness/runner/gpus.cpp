#include "harness/runner/gpus.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

namespace opdiff {
namespace {

// Where nothing limits them, GPUs are numbered from 0, and the first number that does not answer ends the search.
constexpr int kMostGpus = 64;
// From the text of cudaErrorDevicesUnavailable, which libraries pass on.
constexpr std::string_view kTaken = "busy or unavailable";

std::vector<std::string> candidates() {
  std::vector<std::string> ids;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream list(visible);
    for (std::string id; std::getline(list >> std::ws, id, ',');) ids.push_back(id);
  } else {
    for (int number = 0; number < kMostGpus; ++number) ids.push_back(std::to_string(number));
  }
  return ids;
}

}  // namespace

Gpus find_gpus(const BackendSpec& spec, const std::string& model, std::int64_t most) {
  Gpus gpus;
  std::string unused;
  for (const std::string& id : candidates()) {
    if (std::ssize(gpus.ids) == most) break;
    Backend probe(on_gpu(spec, id));
    const Hello& hello = probe.open();
    if (hello.unavailable.find(kTaken) != std::string::npos) {
      unused += fmt::format("; GPU {} is taken by another process", id);
      continue;
    }
    if (!hello.unavailable.empty()) break;
    if (hello.device == model) {
      gpus.ids.push_back(id);
    } else {
      unused += fmt::format("; GPU {} is left idle, as it is another model ({})", id, hello.device);
    }
  }
  if (!gpus.ids.empty()) {
    gpus.note = fmt::format("{} runs on GPU {}{}", spec.name, fmt::join(gpus.ids, ", "), unused);
  }
  return gpus;
}

bool any_is_exclusive(const BackendSpec& spec, const Gpus& gpus) {
  return std::ranges::any_of(gpus.ids, [&](const std::string& id) {
    Backend first(on_gpu(spec, id));
    Backend second(on_gpu(spec, id));
    first.open();
    second.open();
    return second.takes_turns();
  });
}

BackendSpec on_gpu(BackendSpec spec, const std::string& id) {
  spec.gpu = id;
  spec.variables.push_back("CUDA_VISIBLE_DEVICES=" + id);
  return spec;
}

std::mutex& large_case_turn(const BackendSpec& spec) {
  static std::mutex guard;
  static std::map<std::string, std::mutex> turns;
  const std::scoped_lock lock(guard);
  return turns[spec.gpu];
}

}  // namespace opdiff
