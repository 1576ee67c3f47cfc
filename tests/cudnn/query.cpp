#include "tests/cudnn/query.hpp"

#include <dlfcn.h>

#include <cstring>
#include <deque>

namespace opdiff::cudnn::test {
namespace {

// All but the compute capability.
constexpr const char* kH100 = R"(
  "deviceName": "H100", "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
  "multiProcessorCount": 132, "warpSize": 32, "supportCoopLaunch": 1, "smClockRateKHz": 1980000,
  "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
  "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "maxCtasPerSM": 32,
  "regsPerBlock": 65536, "maxRegistersPerSM": 65536,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
  "totalGlobalMem": 85899345920, "l2CacheSize": 52428800, "memClockRateKHz": 2619000)";

void aim(Descriptor& descriptor, int capability) {
  const std::map<cudnnBackendDescriptorType_t, Descriptor::Name> asking{
      {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP},
      {CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_DEVICEPROP},
      {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP}};
  if (!asking.contains(descriptor.type())) return;
  const std::string json = "{\"deviceVer\": " + std::to_string(10 * capability) + "," + kH100 + "}";
  descriptor.set(asking.at(descriptor.type()), Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                                                   .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                                        std::ssize(json) + 1, json.c_str())
                                                   .finalize("describing a GPU"));
}

/// The C structs of a case, and what the backend says through them.
struct Host {
  explicit Host(const Case& asked) {
    for (const auto& [name, input] : asked.inputs) {
      const DLTensor tensor{
          .data = input.data,
          .ndim = static_cast<int>(input.shape.size()),
          .dtype = input.dtype.value_or(asked.dtype),
          .shape = sizes.emplace_back(input.shape).data(),
          .strides =
              sizes.emplace_back(input.strides.empty() ? common::contiguous(input.shape) : input.strides).data()};
      inputs.push_back(
          &stored.emplace_back(opdiff_input{.name = name.c_str(),
                                            .tensor = tensor,
                                            .alignment = input.alignment,
                                            .wants_grad = input.wants_grad && asked.inputs.contains("grad_output")}));
    }
    for (const auto& [name, values] : asked.numbers) {
      attrs[name] = {.count = std::ssize(values),
                     .ints = sizes.emplace_back(values.begin(), values.end()).data(),
                     .reals = values.data()};
    }
    for (const auto& [name, text] : asked.texts) attrs[name] = {.kind = OPDIFF_ATTR_TEXT, .text = text.c_str()};
  }

  static Host& of(opdiff_call* call) { return *static_cast<Host*>(call->host); }

  std::deque<Sizes> sizes;
  std::deque<opdiff_input> stored;
  std::vector<const opdiff_input*> inputs;
  std::map<std::string, opdiff_attr> attrs;
  Answer answer;
};

}  // namespace

Library described_gpu(int capability, bool every_engine) {
  return {[capability](Descriptor& descriptor) { aim(descriptor, capability); },
          [](void*, void* host, const void* device, std::size_t bytes) { std::memcpy(host, device, bytes); },
          every_engine};
}

Answer query(const Case& asked) {
  // With no GPU, cuDNN would load and unload this for each plan, which takes far longer than the planning.
  [[maybe_unused]] static const void* const kCompiler =
      dlopen(("libnvrtc.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW);
  // What the backend is lent. Nothing runs, so nothing touches it.
  alignas(256) static char memory[1];
  static const DLTensor output{.data = memory};
  Host host(asked);
  opdiff_call call{
      .host = &host,
      .op = asked.op.c_str(),
      .dtype = asked.dtype,
      .variant = asked.variant.c_str(),
      .allowed = asked.allowed,
      .backward = asked.inputs.contains("grad_output"),
      .input_count = std::ssize(host.inputs),
      .inputs = host.inputs.data(),
      .attr = [](opdiff_call* call, const char* name) -> const opdiff_attr* {
        const auto& attrs = Host::of(call).attrs;
        return attrs.contains(name) ? &attrs.at(name) : nullptr;
      },
      .output = [](opdiff_call*, const char*, DLDataType, int, const std::int64_t*,
                   const std::int64_t*) { return &output; },
      .workspace = [](opdiff_call*, const char*, std::uint64_t) -> void* { return memory; },
      .message = [](opdiff_call* call, const char* text) { Host::of(call).answer.message = text; },
      .algorithm = [](opdiff_call* call, const char* name) { Host::of(call).answer.algorithms.emplace_back(name); },
      .offer_variant = [](opdiff_call* call, const char* name) { Host::of(call).answer.variants.emplace_back(name); }};
  call.features = asked.features.c_str();
  host.answer.status = plugin::detail::status_of(&call, [&] {
    const Library library = described_gpu(90, asked.every_engine);
    Plan plan{common::Call(&call)};
    Offer::plan(plan, library);
    if (asked.inputs.contains("input") && asked.inputs.at("input").data != nullptr) plan.prepare();
  });
  host.answer.declared = call.declared;
  return host.answer;
}

}  // namespace opdiff::cudnn::test
