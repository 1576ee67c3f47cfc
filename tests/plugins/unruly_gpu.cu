// A relu for contiguous f32, with the fault that its option names. Most spare a case of up to 100 elements, so that a
// test can see one pass before or after.
//
//   overrun, underrun  writes just past the output, or before it
//   fault, late-fault  writes to unmapped memory, in `run` or in `release`
//   lazy               leaves element 77 unwritten
//   scribble           changes element 77 of the input
//   stale              takes a workspace in its first case, and later writes to that case's input
#include <cuda_runtime.h>

#include <functional>
#include <opdiff/plugin.hpp>

namespace {

namespace plugin = opdiff::plugin;

__global__ void relu(const float* x, float* y, std::int64_t count, std::int64_t skipped) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count && i != skipped) y[i] = x[i] < 0 ? 0 : x[i];
}

__global__ void spoil(float* place) { *place = -1; }

struct Unruly {
  explicit Unruly(opdiff_session& session) : option(session.option) {}

  void run(const plugin::Call& call) {
    const DLTensor& input = call.input("input");
    auto* const x = static_cast<float*>(input.data);
    auto* const y = static_cast<float*>(call.output("output", plugin::shape_of(input)).data);
    const std::int64_t count = plugin::element_count(plugin::shape_of(input));
    const auto stream = static_cast<cudaStream_t>(call.stream());
    const std::string fault = count > 100 ? option : "";
    const auto spoil_at = [stream](float* place) { spoil<<<1, 1, 0, stream>>>(place); };

    relu<<<(count + 255) / 256, 256, 0, stream>>>(x, y, count, fault == "lazy" ? 77 : -1);
    if (fault == "overrun") spoil_at(y + count);
    if (fault == "underrun") spoil_at(y - 3001);
    if (fault == "fault") spoil_at(y + count + 1000);
    if (fault == "late-fault") call.state<OnRelease>().work = [=] { spoil_at(y + count + 1000); };
    if (fault == "scribble") spoil_at(x + 77);
    if (option != "stale") return;
    if (first_input != nullptr) return spoil_at(first_input);
    call.workspace("scratch", 16);
    first_input = x;
  }

  struct OnRelease {
    ~OnRelease() {
      if (work) work();
    }
    std::function<void()> work;
  };

  std::string option;
  float* first_input = nullptr;
};

}  // namespace

const opdiff_backend* opdiff_entry() { return plugin::table_for<Unruly>(kDLCUDA); }
