#include "harness/cases/user_op.hpp"

#include <set>

#include "harness/definition/replace_op.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

std::map<std::string, DefineCase>& definitions() {
  static std::map<std::string, DefineCase> all;
  return all;
}

std::set<std::string>& hidden_ops() {
  static std::set<std::string> all;
  return all;
}

}  // namespace

void register_user_op(Op op, DefineCase define) {
  const std::string name = op.name;
  require(definitions().emplace(name, std::move(define)).second, "the op {} is defined twice", in_quotes(name));
  if (replace_op(std::move(op))) hidden_ops().insert(name);
}

bool hides_built_in(const std::string& op) { return hidden_ops().contains(op); }

const DefineCase* user_definition(const Op& op) {
  const auto found = definitions().find(op.name);
  return found == definitions().end() ? nullptr : &found->second;
}

}  // namespace opdiff
