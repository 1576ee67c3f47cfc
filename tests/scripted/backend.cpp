// An f32 `exp` that misbehaves as its environment says, so that one backend can differ between two runs.
//
//   ON_<elements>  for inputs of that many elements: wrong, near, abort, hang, decline, fail, tf32, fast, greedy,
//                  or wait-abort, which waits for a file named go
//   VARIANTS       the variants to offer
//   VERSION, TEXT  its library's version, and what it says when it declines, fails or aborts
//   GPUS           the model of each GPU of a pretend machine
//   AWAIT_GPUS     the GPUs that must each have begun a case before any case ends
#include <opdiff/opdiff.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string setting(const std::string& name, const char* fallback = "") {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? fallback : value;
}

std::vector<std::string> words_of(const char* name) {
  std::istringstream text(setting(name));
  return {std::istream_iterator<std::string>(text), {}};
}

int64_t elements(opdiff_call* call) {
  const DLTensor& input = *call->input(call, "input");
  int64_t count = 1;
  for (int axis = 0; axis < input.ndim; ++axis) count *= input.shape[axis];
  return count;
}

std::string action(opdiff_call* call) { return setting("ON_" + std::to_string(elements(call))); }

opdiff_status say(opdiff_call* call, opdiff_status status) {
  call->message(call, setting("TEXT", "as scripted").c_str());
  return status;
}

opdiff_status open_session(opdiff_session* session) {
  session->describe(session, "libscripted", setting("VERSION", "1.0").c_str());
  const std::vector<std::string> models = words_of("GPUS");
  if (models.empty()) return OPDIFF_OK;
  const std::size_t gpu = std::stoul(setting("CUDA_VISIBLE_DEVICES", "0"));
  if (gpu >= models.size()) return OPDIFF_FAILED;
  session->device_type = kDLCUDA;
  session->describe(session, "device", models[gpu].c_str());
  return OPDIFF_OK;
}

opdiff_status query(opdiff_call* call) {
  if (action(call) == "decline") return say(call, OPDIFF_UNSUPPORTED);
  if (action(call) == "tf32") call->declared = OPDIFF_ALLOW_TF32;
  if (action(call) == "fast") call->declared = OPDIFF_ALLOW_FAST_MATH;
  if (*call->variant != '\0') return OPDIFF_OK;
  for (const std::string& variant : words_of("VARIANTS")) call->offer_variant(call, variant.c_str());
  return OPDIFF_OK;
}

opdiff_status run(opdiff_call* call) {
  const std::string act = action(call);
  if (act == "fail") return say(call, OPDIFF_FAILED);
  if (act == "hang") pause();
  while (act == "wait-abort" && access("go", F_OK) != 0) usleep(1000);
  if (act == "abort" || act == "wait-abort") {
    std::puts(setting("TEXT").c_str());
    std::abort();
  }
  // Only its first try, in any worker, asks for more memory than there is.
  if (act == "greedy" && mkdir("was-greedy", 0700) == 0 && call->workspace(call, "all", 1ULL << 50) == nullptr) {
    return OPDIFF_FAILED;
  }
  if (!setting("GPUS").empty()) {
    call->algorithm(call, setting("CUDA_VISIBLE_DEVICES").c_str());
    mkdir(("gpu-" + setting("CUDA_VISIBLE_DEVICES")).c_str(), 0700);
    for (const std::string& gpu : words_of("AWAIT_GPUS")) {
      while (access(("gpu-" + gpu).c_str(), F_OK) != 0) usleep(1000);
    }
  }

  const DLTensor& input = *call->input(call, "input");
  const DLTensor* output = call->output(call, "output", input.dtype, input.ndim, input.shape, nullptr);
  if (output == nullptr) return OPDIFF_FAILED;
  const int64_t count = elements(call);
  auto* values = static_cast<float*>(output->data);
  for (int64_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(std::exp(double{static_cast<float*>(input.data)[i]}));
  if (act == "wrong") values[count - 1] += 1;
  for (int ulps = 0; act == "near" && ulps < 3; ++ulps) values[0] = std::nextafter(values[0], INFINITY);
  return OPDIFF_OK;
}

}  // namespace

const opdiff_backend* opdiff_entry() {
  static const opdiff_backend backend{OPDIFF_BACKEND_HEAD, kDLCPU, run, "exp", nullptr, query, nullptr, nullptr,
                                      open_session};
  return &backend;
}
