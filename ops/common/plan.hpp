// A case as a list of library calls. It is built during `query`, from shapes alone, so a library's own refusal becomes
// a decline before anything is allocated.
#pragma once

#include <functional>
#include <opdiff/plugin.hpp>

#include "ops/common/strides.hpp"

namespace opdiff::common {

using plugin::Call;

/// A view of memory that the host will lend. Changing `shape` and `strides` changes only the view.
struct Operand {
  std::string name;
  Sizes shape;
  Sizes strides;
  DLDataType dtype{};
  int alignment = 256;
  /// The first element. Not for `query`.
  std::function<void*()> address;

  bool empty() const { return plugin::element_count(shape) == 0; }
  bool has_layout(Sizes (*layout)(const Sizes&)) const { return same_layout(shape, strides, layout(shape)); }
  /// The same elements, with an axis of size 1 before `axis`.
  Operand unsqueezed(std::size_t axis) const;
  /// The same elements, with axes of size 1 in front until there are at least `rank`.
  Operand with_rank(std::size_t rank) const;
  /// The same elements in the same order. The view must be contiguous.
  Operand reshaped(const Sizes& other) const;
};

class Plan {
 public:
  /// One call of the library, with everything in place.
  using Step = std::function<void()>;
  /// Makes a step during `prepare`, when the operands have addresses.
  using Binder = std::function<Step()>;

  explicit Plan(const Call& call) : call_(call) {}

  const Call& call() const { return call_; }

  /// An input of the case's dtype.
  Operand input(const std::string& name) const;
  Operand input_of_any_dtype(const std::string& name) const;
  Operand output(const std::string& name, const Sizes& shape, const Sizes& strides, DLDataType dtype) const;
  Operand output(const std::string& name, const Sizes& shape, const Sizes& strides) const {
    return output(name, shape, strides, call_.dtype());
  }
  Operand output(const std::string& name, const Sizes& shape) const { return output(name, shape, contiguous(shape)); }
  /// Exactly `bytes` of guarded memory that nothing else uses, so that the least overrun shows. Null if 0.
  Operand workspace(const std::string& purpose, std::uint64_t bytes);
  /// A contiguous tensor in workspace.
  Operand temporary(const std::string& purpose, const Sizes& shape, DLDataType dtype);
  Operand temporary(const std::string& purpose, const Sizes& shape) { return temporary(purpose, shape, call_.dtype()); }
  /// An input's gradient, for a call that always writes it: a contiguous output if it is wanted, else a temporary.
  Operand gradient(const std::string& name);

  void add(Binder binder) { binders_[pass_].push_back(std::move(binder)); }
  /// Steps added from now on belong to the backward pass. False if the case has none.
  bool begin_backward();

  void prepare();
  void run_forward() const { run(kForward); }
  void run_backward() const { run(kBackward); }

 private:
  enum Pass : std::uint8_t { kForward, kBackward };

  void run(Pass pass) const;

  Call call_;
  Pass pass_ = kForward;
  std::vector<Binder> binders_[2];
  std::vector<Step> steps_[2];
  std::vector<std::string> workspaces_;
};

}  // namespace opdiff::common
