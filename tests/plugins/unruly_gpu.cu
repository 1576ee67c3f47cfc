// A relu for contiguous f32 that, by its option, writes into a guard band or faults the device.
#include <cuda_runtime.h>

#include <opdiff/plugin.hpp>

namespace {

namespace plugin = opdiff::plugin;

__global__ void relu(const float* x, float* y, std::int64_t count, std::int64_t stray) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = x[i] < 0 ? 0 : x[i];
  if (i == 0 && stray != 0) y[stray] = 1;
}

struct Unruly {
  explicit Unruly(opdiff_session& session) : option(session.option) {}

  void run(const plugin::Call& call) {
    const DLTensor& input = call.input("input");
    const DLTensor& output = call.output("output", plugin::shape_of(input));
    const std::int64_t count = plugin::element_count(plugin::shape_of(input));
    // Only a case of over 100 elements faults, so that a test can see the next one pass.
    const std::int64_t stray = option == "overrun" ? count : option == "fault" && count > 100 ? count + 1000 : 0;
    relu<<<(count + 255) / 256, 256, 0, static_cast<cudaStream_t>(call.stream())>>>(
        static_cast<const float*>(input.data), static_cast<float*>(output.data), count, stray);
  }

  std::string option;
};

}  // namespace

const opdiff_backend* opdiff_entry() { return plugin::table_for<Unruly>(kDLCUDA); }
