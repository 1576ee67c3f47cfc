// cuDNN's handle on the worker's GPU.
#pragma once

#include "ops/common/backend.hpp"
#include "ops/cudnn/descriptor.hpp"

namespace opdiff::cudnn {

using common::Operand;
using common::Plan;
using common::Sizes;

class Library {
 public:
  /// Tells a descriptor which GPU it is for, if it is of a type that asks.
  using Target = std::function<void(Descriptor&)>;
  /// Copies bytes from the GPU to the host, after the work that is on the stream.
  using Reader = void (*)(void* stream, void* host, const void* device, std::size_t bytes);

  /// What it opts in to. Only the layer and RMS norms mix dtypes, and the other ops decline that.
  static constexpr const char* kFeatures = "mixed_dtypes window_left window_right bottom_right return_lse";

  /// Throws unless there is a GPU, and cuDNN works on it.
  explicit Library(opdiff_session& session);
  /// Plans for a GPU that need not be here, and runs nothing.
  Library(Target target, Reader reader, bool every_engine)
      : target_(std::move(target)), reader_(reader), every_engine_(every_engine) {}

  void enter(const common::Call& call) const;

  cudnnHandle_t handle() const { return handle_.get(); }
  /// The option `all`.
  bool every_engine() const { return every_engine_; }
  /// A new descriptor, aimed at the GPU.
  Descriptor descriptor(cudnnBackendDescriptorType_t type) const;
  void read(const common::Call& call, void* host, const void* device, std::size_t bytes) const {
    reader_(call.stream(), host, device, bytes);
  }

 private:
  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle_{nullptr, cudnnDestroy};
  Target target_;
  Reader reader_;
  bool every_engine_;
};

using Offer = common::Offer<Library>;

}  // namespace opdiff::cudnn
