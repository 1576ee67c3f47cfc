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
    any     ///< The case's dtype, unless the case gives it another. The op checks that itself.
  };

  std::string name;
  Role role = Role::real;
  bool required = true;
  bool numbered = false;  ///< Stands for name_0, name_1 and so on.

  InputSpec optional() const { return {name, role, false, numbered}; }
  InputSpec several() const { return {name, role, required, true}; }
};

namespace input {

inline InputSpec real(std::string name) { return {std::move(name), InputSpec::Role::real}; }
inline InputSpec index(std::string name) { return {std::move(name), InputSpec::Role::index}; }
inline InputSpec mask(std::string name) { return {std::move(name), InputSpec::Role::mask}; }
inline InputSpec any(std::string name) { return {std::move(name), InputSpec::Role::any}; }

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
  bool takes_integers = false;  ///< The case's dtype need not be a float.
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
