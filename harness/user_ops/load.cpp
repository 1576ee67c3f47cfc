#include "harness/user_ops/load.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/cases/user_op.hpp"
#include "harness/inputs/file_kind.hpp"
#include "harness/user_ops/definition.hpp"
#include "harness/user_ops/graph.hpp"

namespace opdiff {
namespace {

Json default_of(const AttrSpec& spec) {
  if (!spec.fallback) return nullptr;
  const Attr& attr = *spec.fallback;
  if (attr.kind == Attr::Kind::text) return attr.text;
  const Json list = attr.kind == Attr::Kind::real ? Json(attr.reals) : Json(attr.integers);
  return attr.is_list ? list : list.at(0);
}

// As python/opdiff/program.py reads it.
Json signature_of(const UserOp& user_op) {
  Json json{{"inputs", Json::array()}, {"defaults", Json::object()}, {"numbered", user_op.definition().is_recorded}};
  for (const InputSpec& input : user_op.op().inputs) json["inputs"].push_back(input.name);
  for (const AttrSpec& attr : user_op.op().attrs) json["defaults"][attr.name] = default_of(attr);
  return json;
}

void load_file(const std::string& path, std::optional<double> timeout, Cases cases, Json& signatures) try {
  if (!path.ends_with(".py")) refuse_known_kind(path);
  const auto file = std::make_shared<OpsFile>(path, timeout);
  for (std::int64_t number = 0; number < std::ssize(file->ops()); ++number) {
    const auto user_op = std::make_shared<UserOp>(file, number, timeout, cases);
    Op op = user_op->op();
    signatures[op.name] = signature_of(*user_op);
    signatures[op.name]["file"] = path;
    op.draw = [user_op](Draw& draw) { user_op->draw(draw); };
    register_user_op(std::move(op), [user_op](Case& test) { user_op->define(test); });
  }
} catch (const Invalid& error) {
  throw Invalid(fmt::format("--ops {}: {}", path, error.what()));
}

}  // namespace

void load_user_ops(const std::vector<std::string>& paths, std::optional<double> timeout, Cases cases) {
  std::set<std::filesystem::path> seen;
  Json signatures = Json::object();
  for (const std::string& path : paths) {
    if (seen.insert(std::filesystem::weakly_canonical(path)).second) load_file(path, timeout, cases, signatures);
  }
  if (!signatures.contains(kGraphOp)) register_graph_op(timeout, cases);
  // A case shows a worker only the arguments that it has. A Python kernel is matched to all of its op's.
  setenv("OPDIFF_USER_OPS", signatures.dump(-1, ' ', true, Json::error_handler_t::replace).c_str(), 1);
}

}  // namespace opdiff
