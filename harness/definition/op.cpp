#include "harness/definition/op.hpp"

#include "harness/definition/replace_op.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

std::map<std::string, Op, std::less<>>& registry() {
  static std::map<std::string, Op, std::less<>> ops;
  return ops;
}

}  // namespace

const InputSpec& Op::spec_of(const std::string& input) const {
  return *std::ranges::find_if(inputs, [&](const InputSpec& spec) {
    if (spec.name.empty()) return true;
    return spec.numbered ? input.starts_with(spec.name + "_") : input == spec.name;
  });
}

void register_op(Op op) {
  const std::string name = op.name;
  require(registry().emplace(name, std::move(op)).second, "the op {} is defined twice", in_quotes(name));
}

bool replace_op(Op op) {
  const std::string name = op.name;
  return !registry().insert_or_assign(name, std::move(op)).second;
}

const Op& op_named(std::string_view name) {
  for (const std::string& spelling : {std::string(name), lower_case(name)}) {
    if (const auto found = registry().find(spelling); found != registry().end()) return found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, op] : registry()) names.push_back(known);
  throw Invalid(unknown_name("op", name, names));
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const auto& [name, op] : registry()) ops.push_back(&op);
  return ops;
}

}  // namespace opdiff
