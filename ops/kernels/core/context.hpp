// What an op's driver gets: the call, with its memory as Tensors.
#pragma once

#include <map>

#include "ops/kernels/core/mixing.hpp"
#include "ops/kernels/core/tensor.hpp"

namespace opdiff::kernels {

class Backend;

/// `query` rehearses the drivers with a context that is `planning()`: they validate and ask for memory as usual, but
/// addresses are made up and launches do nothing. That yields the verdict on the arguments and the workspace estimate.
///
/// Drivers work in one dtype. Where an op mixes several, its tensors of the others are converted copies.
class Context : public plugin::Call {
 public:
  Context(const plugin::Call& call, const Backend& backend, bool planning, Mixing mixing = Mixing::kNone)
      : Call(call), backend_(backend), planning_(planning), types_(types_of(call, mixing)) {}

  bool planning() const { return planning_; }
  const Backend& backend() const { return backend_; }
  /// The one that the driver works in, which need not be the case's.
  DLDataType dtype() const { return types_.working; }

  /// An input in that dtype.
  Tensor input(const std::string& name) const;
  /// An input with a dtype of its own, such as indices or a mask.
  Tensor any_input(const std::string& name) const;
  /// The upstream gradient, which must have this shape.
  Tensor grad_output(const Sizes& shape) const { return grad_output(dtype(), shape); }
  Tensor grad_output(DLDataType type, const Sizes& shape) const;

  /// A contiguous output. Asking again gives the same one, with what was stored in it.
  Tensor output(const std::string& name, DLDataType type, const Sizes& shape) const;
  Tensor output(const std::string& name, const Sizes& shape) const { return result(name, types_.result, shape); }
  /// The output "grad_<name>", with that input's shape.
  Tensor gradient(const std::string& name) const;

  /// Scratch memory, full of NaNs at first. A name keeps its contents, until backward too, unless it has to grow.
  void* scratch(const std::string& name, Index bytes) const;
  Tensor scratch(const std::string& name, DLDataType type, const Sizes& shape) const;

  /// After the driver: rounds each converted copy that it wrote into the real tensor.
  void finish() const;

 private:
  struct Converted {
    Tensor real, copy;
    bool written;
  };

  Tensor result(const std::string& name, DLDataType type, const Sizes& shape) const;
  Tensor converted(const std::string& name, const Tensor& real, bool read, bool written) const;

  const Backend& backend_;
  bool planning_;
  CallTypes types_;
  mutable std::map<std::string, Converted> converted_;
};

using Driver = void (*)(const Context&);

struct Op {
  std::string name;
  Driver forward;
  Driver backward;  ///< Null if the op has no gradient.
  Mixing mixing = Mixing::kNone;
};

/// Every op that is linked in.
std::vector<Op>& registered_ops();

/// Define one of these at namespace scope to offer an op.
struct Registration {
  Registration(const char* name, Driver forward, Driver backward, Mixing mixing = Mixing::kNone);
};

}  // namespace opdiff::kernels
