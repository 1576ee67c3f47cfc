// The definition of an op, and the registry that definitions enter themselves in. A reference includes this alone.
#pragma once

#include "harness/definition/draw.hpp"
#include "harness/definition/problem.hpp"

namespace opdiff {

/// Written as `input::real("bias").optional()`.
struct InputSpec {
  enum class Role {
    real,   ///< Has the case's dtype.
    index,  ///< i64, or i32 if the case says so.
    mask,   ///< bool.
    any,    ///< The case's dtype, unless the case gives it another. The op checks that itself.
    listed  ///< The first of `dtypes`, unless the case gives it another of them.
  };

  std::string name;
  Role role = Role::real;
  bool required = true;
  bool numbered = false;   ///< Stands for name_0, name_1 and so on.
  bool any_float = false;  ///< A case may give it another float dtype than its own. The op checks which.
  bool updated = false;    ///< A user's op updates it in place.
  bool is_feature = false;
  std::vector<DType> dtypes;  ///< Those that it may have besides its role's.

  InputSpec optional() const { return with(&InputSpec::required, false); }
  InputSpec several() const { return with(&InputSpec::numbered, true); }
  InputSpec of_any_float() const { return with(&InputSpec::any_float, true); }
  InputSpec or_one_of(std::vector<DType> others) const {
    InputSpec spec = *this;
    spec.dtypes = std::move(others);
    return spec;
  }
  /// As AttrSpec::as_feature.
  InputSpec as_feature() const { return optional().with(&InputSpec::is_feature, true); }

  InputSpec with(bool InputSpec::*flag, bool value) const {
    InputSpec spec = *this;
    spec.*flag = value;
    return spec;
  }
};

namespace input {

inline InputSpec real(std::string name) { return {std::move(name), InputSpec::Role::real}; }
inline InputSpec index(std::string name) { return {std::move(name), InputSpec::Role::index}; }
inline InputSpec mask(std::string name) { return {std::move(name), InputSpec::Role::mask}; }
inline InputSpec any(std::string name) { return {std::move(name), InputSpec::Role::any}; }
inline InputSpec one_of(std::string name, std::vector<DType> dtypes) {
  return InputSpec{std::move(name), InputSpec::Role::listed}.or_one_of(std::move(dtypes));
}

}  // namespace input

struct Op {
  std::string name;
  std::string summary;  ///< One sentence, for `opdiff list ops`.
  std::vector<InputSpec> inputs;
  std::vector<AttrSpec> attrs;
  /// Checks validity, throwing Invalid, and states every output and gradient. It reads no element and makes no Num:
  /// only the formulas do, later, under each set of allowances. It takes no longer for a large case than a small one.
  std::function<void(Problem&)> define;
  std::function<void(Draw&)> draw;
  bool takes_integers = false;         ///< The case's dtype need not be a float.
  std::vector<std::string> upstreams;  ///< The outputs besides the first that have an upstream gradient.

  /// Of one of a case's inputs, which is no upstream gradient.
  const InputSpec& spec_of(const std::string& input) const;
};

/// Throws Invalid if the name is taken.
void register_op(Op op);
/// Throws Invalid, with the nearest name, if there is no such op.
const Op& op_named(std::string_view name);
/// Sorted by name.
std::vector<const Op*> all_ops();

/// `const Registered conv({.name = "conv", ...});` at namespace scope adds an op to the program.
struct Registered {
  explicit Registered(Op op) { register_op(std::move(op)); }
};

}  // namespace opdiff
