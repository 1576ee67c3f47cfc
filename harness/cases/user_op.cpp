#include "harness/cases/user_op.hpp"

namespace opdiff {
namespace {

std::map<std::string, DefineCase>& definitions() {
  static std::map<std::string, DefineCase> all;
  return all;
}

}  // namespace

void register_user_op(Op op, DefineCase define) {
  const std::string name = op.name;
  register_op(std::move(op));
  definitions()[name] = std::move(define);
}

const DefineCase* user_definition(const Op& op) {
  const auto found = definitions().find(op.name);
  return found == definitions().end() ? nullptr : &found->second;
}

}  // namespace opdiff
