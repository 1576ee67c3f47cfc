#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "harness/cases/features.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/fuzz/write_case.hpp"
#include "harness/runner/run.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/graph.hpp"
#include "harness/user_ops/load.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

// An entry of a list, for people and for programs.
struct Row {
  std::string name;
  std::string text;
  Json json;
};

Json describe(const Op& op) {
  Json json{{"summary", op.summary}, {"inputs", Json::array()}, {"attrs", Json::array()}};
  for (const InputSpec& input : op.inputs) {
    std::vector<std::string_view> dtypes(input.dtypes.size());
    std::ranges::transform(input.dtypes, dtypes.begin(), [](DType dtype) { return name_of(dtype); });
    json["inputs"].push_back(
        {{"name", input.name},
         {"role", std::array{"real", "index", "mask", "any", "listed"}[static_cast<int>(input.role)]},
         {"dtypes", dtypes},
         {"required", input.required},
         {"numbered", input.numbered},
         {"any_float", input.any_float},
         {"updated", input.updated},
         {"feature", input.is_feature}});
  }
  for (const AttrSpec& attr : op.attrs) {
    json["attrs"].push_back({{"name", attr.name},
                             {"kind", std::array{"integer", "real", "flag", "text"}[static_cast<int>(attr.kind)]},
                             {"list", attr.takes_list},
                             {"choices", attr.choices},
                             {"required", attr.required},
                             {"feature", attr.is_feature},
                             {"default", attr.fallback ? attr_json(*attr.fallback) : Json()}});
  }
  return json;
}

std::vector<Row> op_rows() {
  std::vector<Row> rows;
  for (const Op* op : single_ops()) rows.push_back({op->name, op->summary, describe(*op)});
  return rows;
}

std::vector<Row> dtype_rows() {
  std::vector<Row> rows;
  rows.reserve(kDTypes.size());
  for (const DTypeInfo& info : kDTypes) {
    rows.push_back({std::string(info.name),
                    std::string(info.long_name),
                    {{"long_name", info.long_name}, {"bits", info.bits}, {"dlpack_code", info.dlpack_code}}});
  }
  return rows;
}

std::vector<Row> allowance_rows() {
  std::vector<Row> rows;
  rows.reserve(kAllowances.size());
  for (const AllowanceInfo& info : kAllowances) {
    rows.push_back({std::string(info.name),
                    std::string(info.meaning),
                    {{"meaning", info.meaning}, {"bit", allowance_bit(info.name)}}});
  }
  return rows;
}

std::vector<Row> backend_rows(std::vector<std::string> names) {
  if (names.empty()) {
    names = builtin_backends();
    std::erase(names, "faulty");
  }
  std::vector<Row> rows;
  for (const std::string& name : names) {
    Backend backend(resolve_backend(name));
    const Hello& hello = backend.open();
    const bool available = hello.unavailable.empty();
    std::vector<std::string> facts{available ? "ready" : "cannot run here: " + hello.unavailable};
    if (!hello.device.empty()) facts.push_back(hello.device);
    for (const auto& [library, version] : hello.libraries) facts.push_back(fmt::format("{} {}", library, version));
    rows.push_back({name,
                    fmt::format("{}", fmt::join(facts, ", ")),
                    {{"available", available},
                     {"reason", hello.unavailable},
                     {"device", hello.device},
                     {"libraries", hello.libraries},
                     {"ops", hello.ops},
                     {"features", hello.features}}});
    for (const PlantedBug& bug : hello.planted_bugs) {
      rows.back().json["planted_bugs"][bug.name] = {{"ops", bug.ops}, {"large", bug.needs_large_tensors}};
    }
  }
  return rows;
}

std::vector<Row> case_rows(const Selection& selection, bool detailed) {
  std::vector<Row> rows;
  for (const SuiteEntry& entry : load_and_tell(selection)) {
    rows.push_back({entry.name});
    if (!detailed) continue;
    const auto test = entry.build();
    rows.back().json = {{"op", test->op->name},
                        {"dtype", name_of(test->problem.dtype)},
                        {"file", test->file},
                        {"tags", test->tags},
                        {"bytes", test->bytes()},
                        {"case_hash", test->hash()},
                        {"features", features_of(*test)}};
  }
  return rows;
}

void print_rows(std::vector<Row> rows, bool as_json) {
  std::size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.name.size());
  const char* separator = "\n";
  if (as_json) fmt::print("[");
  for (Row& row : rows) {
    if (as_json) {
      row.json["name"] = row.name;
      fmt::print("{}{}", std::exchange(separator, ",\n"),
                 row.json.dump(-1, ' ', false, Json::error_handler_t::replace));
    } else {
      fmt::print("{}\n", printable(row.text.empty() ? row.name : fmt::format("{:{}}  {}", row.name, width, row.text)));
    }
  }
  if (as_json) fmt::print("\n]\n");
}

struct ListArguments {
  std::string what;
  Selection selection;
  std::vector<std::string> backends;
  bool json = false;
};

Action declare_list(Flags& flags) {
  const auto arguments = std::make_shared<ListArguments>();
  flags.add({"what", "ops|backends|cases|dtypes|allowances", "What to list.", true}, arguments->what);
  add_selection_flags(flags, arguments->selection);
  flags.add(kOpsFlag, arguments->selection.op_files);
  flags.add({"--backend", "NAME", "For backends: only this one. May be repeated."}, arguments->backends);
  flags.add_switch("--json", "Prints a JSON list, with more detail.", arguments->json);
  return [arguments](const std::vector<std::string>&) {
    const auto& [what, selection, backends, json] = *arguments;
    const std::vector<std::string> lists{"ops", "backends", "cases", "dtypes", "allowances"};
    if (std::ranges::count(lists, what) == 0) throw Invalid(unknown_name("list", what, lists));
    load_user_ops(selection.op_files);
    if (what == "ops") print_rows(op_rows(), json);
    if (what == "backends") print_rows(backend_rows(backends), json);
    if (what == "cases") print_rows(case_rows(selection, json), json);
    if (what == "dtypes") print_rows(dtype_rows(), json);
    if (what == "allowances") print_rows(allowance_rows(), json);
    finish_output();
    return kSuccess;
  };
}

const Command list_command("list", "Lists the ops, backends, dtypes or allowances, or the cases of some files.",
                           declare_list);

}  // namespace
}  // namespace opdiff
