// A backend may leave its thread flushing subnormals, rounding another way or trapping. Linking with -ffast-math does.
#pragma once

#include <cfenv>
#include <optional>

namespace opdiff {

/// While it lives, this thread and those that it starts compute as IEEE 754 says. The earlier mode then returns.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&earlier_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&earlier_); }

 private:
  std::fenv_t earlier_{};
};

/// Around a call of a backend. It finds the mode as it last left it, which is part of what is tested. After the call,
/// the mode is the default.
class BackendFloatMode {
 public:
  BackendFloatMode() {
    if (kept_) std::fesetenv(&*kept_);
  }
  BackendFloatMode(const BackendFloatMode&) = delete;
  BackendFloatMode& operator=(const BackendFloatMode&) = delete;
  ~BackendFloatMode() {
    std::fegetenv(&kept_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }

 private:
  static inline std::optional<std::fenv_t> kept_;
};

}  // namespace opdiff
