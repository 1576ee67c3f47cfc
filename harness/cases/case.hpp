// One case, after sweeps: validated against its op, with the shapes of its outputs known.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "harness/definition/op.hpp"

namespace opdiff {

using Json = nlohmann::json;

/// The fault of a reference from a user's file, which costs its case and no other.
struct BrokenReference : std::runtime_error {
  BrokenReference(const std::string& what, std::string printed) : runtime_error(what), log(std::move(printed)) {}
  std::string log;
};

struct Case {
  std::string name;
  std::string file;  ///< As the command line gave it.
  const Op* op = nullptr;
  /// Has only the gradients that the case asks for. A case that must be rejected has no outputs.
  Problem problem;
  bool backward = false;
  std::string rejection;  ///< For `"expect": "reject"`, why the arguments are invalid; otherwise empty.
  /// A feature under which those arguments are valid after all, so that a backend which has it need not reject them.
  std::string valid_with;
  std::optional<BrokenReference> broken;  ///< Its op could not tell its outputs, so it has none.
  std::string bound_note;                 ///< For the result, once a bound has been measured rather than derived.

  Allowances allowed = 0;
  bool worst_case = false;
  std::map<std::string, std::string> recorded;  ///< Output name to path.
  Allowances recorded_with = 0;                 ///< The shortcuts that the program which made them takes.
  std::uint64_t seed = 0;
  std::optional<double> timeout;
  std::vector<std::string> tags;
  std::string source;
  std::string layer;  ///< This and `step` are as in Result.
  std::int64_t step = -1;

  bool must_be_rejected() const { return !rejection.empty(); }
  /// Of its inputs and outputs, without gaps.
  double bytes() const;
  /// Its elements and the terms of all its outputs: a measure of the time that it takes.
  double work() const;
  /// Covers all that decides the outcome, and is the same however that was spelled.
  std::string hash() const;
};

/// Builds a case from its JSON, which has no sweep. Paths in it are relative to `file`, and `seed` replaces its own.
/// Throws Invalid.
std::unique_ptr<Case> build_case(const Json& json, const std::string& file, std::optional<std::uint64_t> seed = {});

}  // namespace opdiff
