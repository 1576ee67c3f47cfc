// A header-only C++ layer over opdiff.h: typed access to a call, and exceptions in place of statuses.
#pragma once

#include <opdiff/opdiff.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace opdiff::plugin {

/// Thrown for arguments that break the op's contract.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Thrown to decline a case, or from a backend's constructor when it cannot run here.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Invalid(otherwise);
}

inline void supported_if(bool holds, const char* otherwise) {
  if (!holds) throw Unsupported(otherwise);
}

using Sizes = std::vector<std::int64_t>;

inline constexpr DLDataType kF64{kDLFloat, 64, 1};
inline constexpr DLDataType kF32{kDLFloat, 32, 1};
inline constexpr DLDataType kF16{kDLFloat, 16, 1};
inline constexpr DLDataType kBF16{kDLBfloat, 16, 1};
inline constexpr DLDataType kI64{kDLInt, 64, 1};
inline constexpr DLDataType kI32{kDLInt, 32, 1};
inline constexpr DLDataType kBool{OPDIFF_DL_BOOL, 8, 1};
inline constexpr DLDataType kE4M3{OPDIFF_DL_E4M3, 8, 1};
inline constexpr DLDataType kE5M2{OPDIFF_DL_E5M2, 8, 1};
inline constexpr DLDataType kE4M3Fnuz{OPDIFF_DL_E4M3FNUZ, 8, 1};
inline constexpr DLDataType kE5M2Fnuz{OPDIFF_DL_E5M2FNUZ, 8, 1};
inline constexpr DLDataType kE8M0{OPDIFF_DL_E8M0, 8, 1};
inline constexpr DLDataType kE2M1{OPDIFF_DL_E2M1, 4, 1};
inline constexpr DLDataType kI8{kDLInt, 8, 1};
inline constexpr DLDataType kU8{kDLUInt, 8, 1};
inline constexpr DLDataType kI4{kDLInt, 4, 1};
inline constexpr DLDataType kU4{kDLUInt, 4, 1};

constexpr bool same(DLDataType a, DLDataType b) { return a.code == b.code && a.bits == b.bits; }

inline Sizes shape_of(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }
inline Sizes strides_of(const DLTensor& tensor) { return {tensor.strides, tensor.strides + tensor.ndim}; }

inline std::int64_t element_count(const Sizes& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

/// One run of one case. opdiff.h has the contract of each member.
class Call {
 public:
  explicit Call(opdiff_call* call) : call_(call) {}

  opdiff_call& raw() const { return *call_; }
  std::string_view op() const { return call_->op; }
  std::string_view variant() const { return call_->variant; }
  DLDataType dtype() const { return call_->dtype; }
  bool backward() const { return call_->backward != 0; }
  void* stream() const { return call_->stream; }

  bool has_input(const std::string& name) const { return find(name) != nullptr; }
  const DLTensor& input(const std::string& name) const { return needed(name).tensor; }
  int alignment(const std::string& name) const { return needed(name).alignment; }
  bool wants_grad(const std::string& name) const { return has_input(name) && needed(name).wants_grad != 0; }

  /// The output that the case puts in this input's memory, or "".
  std::string_view aliased_by(const std::string& name) const {
    return has_input(name) && needed(name).aliased_by != nullptr ? needed(name).aliased_by : "";
  }
  void overwrites(const std::string& name) const { call_->overwrites(call_, name.c_str()); }
  /// Whether the case uses a feature. A backend lists those that it handles in its session's `features`.
  bool uses(const std::string& feature) const {
    return (" " + std::string(call_->features) + " ").find(" " + feature + " ") != std::string::npos;
  }

  bool has_attr(const char* name) const { return call_->attr(call_, name) != nullptr; }
  std::int64_t integer(const char* name) const { return attr(name).ints[0]; }
  double real(const char* name) const { return attr(name).reals[0]; }
  bool flag(const char* name) const { return integer(name) != 0; }
  std::string_view text(const char* name) const { return attr(name).text; }
  Sizes integers(const char* name) const { return {attr(name).ints, attr(name).ints + attr(name).count}; }
  std::vector<double> reals(const char* name) const { return {attr(name).reals, attr(name).reals + attr(name).count}; }

  /// An argument with a value for each of `axes` axes, where a single value stands for all of them.
  Sizes per_axis(const char* name, std::size_t axes) const {
    Sizes values = integers(name);
    if (values.size() == 1) values.resize(axes, integer(name));
    if (values.size() != axes) throw Invalid(std::string(name) + " needs one value, or one for each spatial axis");
    return values;
  }

  const DLTensor& output(const std::string& name, DLDataType dtype, const Sizes& shape,
                         const Sizes& strides = {}) const {
    return *lent(call_->output(call_, name.c_str(), dtype, static_cast<std::int32_t>(shape.size()), shape.data(),
                               strides.empty() ? nullptr : strides.data()));
  }
  const DLTensor& output(const std::string& name, const Sizes& shape) const { return output(name, dtype(), shape); }

  void* workspace(const std::string& name, std::uint64_t bytes) const {
    return lent(call_->workspace(call_, name.c_str(), bytes));
  }
  void estimate_workspace(std::uint64_t bytes) const { call_->workspace_estimate += bytes; }

  bool allows(opdiff_allowance allowance) const { return (call_->allowed & allowance) != 0; }
  void declare(std::uint32_t allowances) const { call_->declared |= allowances; }
  void algorithm(const std::string& name) const { call_->algorithm(call_, name.c_str()); }
  void offer_variant(const std::string& name) const { call_->offer_variant(call_, name.c_str()); }

  /// An object that lives until the call is released. A call has one, so always ask for the same type.
  template <class State>
  State& state() const {
    if (call_->state == nullptr) call_->state = new std::shared_ptr<void>(std::make_shared<State>());
    return *static_cast<State*>(static_cast<std::shared_ptr<void>*>(call_->state)->get());
  }

 private:
  const opdiff_input* find(const std::string& name) const {
    const auto* end = call_->inputs + call_->input_count;
    const auto* found =
        std::find_if(call_->inputs, end, [&](const opdiff_input* input) { return name == input->name; });
    return found == end ? nullptr : *found;
  }

  const opdiff_input& needed(const std::string& name) const {
    const opdiff_input* input = find(name);
    if (input == nullptr) throw Invalid("the input " + name + " is missing");
    return *input;
  }

  const opdiff_attr& attr(const char* name) const {
    const opdiff_attr* found = call_->attr(call_, name);
    if (found == nullptr) throw Invalid(std::string("the argument ") + name + " is missing");
    return *found;
  }

  template <class T>
  static T* lent(T* memory) {
    if (memory == nullptr) throw std::runtime_error("the host refused a request for memory");
    return memory;
  }

  opdiff_call* call_;
};

namespace detail {

template <class Context, class Step>
opdiff_status status_of(Context* context, Step step) noexcept {
  const auto report = [&](const std::exception& error, opdiff_status status) {
    context->message(context, error.what());
    return status;
  };
  try {
    step();
    return OPDIFF_OK;
  } catch (const Invalid& error) {
    return report(error, OPDIFF_INVALID);
  } catch (const Unsupported& error) {
    return report(error, OPDIFF_UNSUPPORTED);
  } catch (const std::exception& error) {
    return report(error, OPDIFF_FAILED);
  }
}

template <class Backend, auto Method>
opdiff_status invoke(opdiff_call* raw) {
  return status_of(raw, [&] { (static_cast<Backend*>(raw->session->state)->*Method)(Call(raw)); });
}

}  // namespace detail

/// What opdiff_entry returns for a class with a constructor from `opdiff_session&`, and the methods `run` and, where
/// it has them, `query`, `prepare` and `backward`, each taking a `const Call&`.
template <class Backend>
const opdiff_backend* table_for(DLDeviceType device_type) {
  static opdiff_backend table{};
  table.struct_size = sizeof table;
  table.abi_major = OPDIFF_ABI_MAJOR;
  table.abi_minor = OPDIFF_ABI_MINOR;
  table.device_type = device_type;
  table.open = [](opdiff_session* session) {
    return detail::status_of(session, [&] { session->state = new Backend(*session); });
  };
  table.close = [](opdiff_session* session) { delete static_cast<Backend*>(session->state); };
  table.release = [](opdiff_call* call) { delete static_cast<std::shared_ptr<void>*>(call->state); };
  table.run = detail::invoke<Backend, &Backend::run>;
  if constexpr (requires { &Backend::query; }) table.query = detail::invoke<Backend, &Backend::query>;
  if constexpr (requires { &Backend::prepare; }) table.prepare = detail::invoke<Backend, &Backend::prepare>;
  if constexpr (requires { &Backend::backward; }) table.backward = detail::invoke<Backend, &Backend::backward>;
  return &table;
}

}  // namespace opdiff::plugin
