#include "ops/cudnn/installation.hpp"

#include "ops/cudnn/conv_operation.hpp"
#include "ops/cudnn/engines.hpp"
#include "ops/cudnn/graph_builder.hpp"

namespace opdiff::cudnn {
namespace {

std::string capability_text(int capability) {
  return std::to_string(capability / 10) + "." + std::to_string(capability % 10);
}

Operand dense_f32(const Sizes& shape) {
  return {.shape = shape, .strides = common::contiguous(shape), .dtype = plugin::kF32};
}

}  // namespace

void check_sub_libraries() {
  for (const auto& [name, version_check] :
       {std::pair("libcudnn_graph", &cudnnGraphVersionCheck), std::pair("libcudnn_ops", &cudnnOpsVersionCheck),
        std::pair("libcudnn_cnn", &cudnnCnnVersionCheck)}) {
    if (const cudnnStatus_t status = version_check(); status != CUDNN_STATUS_SUCCESS) {
      throw BrokenInstallation(std::string("cuDNN's installation is broken: ") + name +
                               " does not load, or is of another version (status " + std::to_string(status) + ")");
    }
  }
}

void check_card(const std::string& name, int capability, std::size_t version) {
  const int oldest = version >= 91100 ? 75 : 50;  // 9.11 dropped Maxwell, Pascal and Volta.
  if (capability >= oldest) return;
  throw plugin::Unsupported(name + " is too old for cuDNN " + version_text(version) + ": it has compute capability " +
                            capability_text(capability) + ", and needs " + capability_text(oldest));
}

void check_engines(const Library& library) try {
  const Operand image = dense_f32({2, 16, 8, 8});
  const Window window{.stride = {1, 1}, .padding = {1, 1}, .padding_after = {1, 1}, .dilation = {1, 1}};
  const Descriptor operation = conv_operation(Writes::y, window, image, dense_f32({16, 16, 3, 3}), image);
  first_that_plans(library, suggested_engines(library, graph_of(library, {operation})), "none is on offer");
} catch (const std::runtime_error& error) {
  throw BrokenInstallation(
      std::string("cuDNN has no engine for a plain 3x3 convolution, so its libcudnn_heuristic or a libcudnn_engines "
                  "library is missing, or does not suit this GPU or driver: ") +
      error.what());
}

void check_compiler(const Library& library) {
  Operand matrix = dense_f32({1, 64, 64});
  matrix.dtype = plugin::kF16;
  GraphBuilder graph;
  const Value a = graph.read(matrix);
  const Value b = graph.read(matrix);
  graph.product(a, b, graph.write(matrix));
  if (std::ranges::any_of(suggested_engines(library, graph_of(library, graph.operations())), &Engine::is_compiled))
    return;
  throw BrokenInstallation(
      "cuDNN cannot compile a kernel for a plain f16 product, so libnvrtc is missing, or does not suit this GPU or "
      "driver");
}

std::string version_text(std::size_t version) {
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

}  // namespace opdiff::cudnn
