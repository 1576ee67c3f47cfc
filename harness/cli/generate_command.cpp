#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/cases/sweep.hpp"
#include "harness/cases/user_op.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/fuzz/random_case.hpp"
#include "harness/fuzz/write_case.hpp"
#include "harness/runner/run.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/graph.hpp"
#include "harness/user_ops/load.hpp"

namespace opdiff {
namespace {

struct GenerateArguments {
  std::int64_t count = 100;
  std::optional<std::uint64_t> seed;
  std::vector<std::string> ops;
  std::vector<std::string> op_files;
  std::vector<std::string> dtypes;
  bool finite = false;
  std::string out;
};

int generate_cases(const GenerateArguments& arguments) {
  require(arguments.count <= kMostCases, "--cases is past the limit of 1,000,000");
  load_user_ops(arguments.op_files, {}, Cases::drawn);
  RandomCaseOptions options{.seed = arguments.seed.value_or(0), .finite = arguments.finite};
  if (!arguments.dtypes.empty()) options.dtypes.clear();
  for (const std::string& name : arguments.dtypes) {
    const auto dtype = dtype_named(name);
    if (!dtype || !is_float(*dtype)) throw Invalid(unknown_name("dtype", name, dtype_names(true)));
    options.dtypes.push_back(*dtype);
  }
  std::vector<const Op*> ops = arguments.ops.empty() ? single_ops() : std::vector<const Op*>();
  if (!arguments.op_files.empty()) std::erase_if(ops, [](const Op* op) { return user_definition(*op) == nullptr; });
  for (const std::string& name : arguments.ops) {
    if (std::ranges::count(ops, &op_named(name)) == 0) ops.push_back(&op_named(name));
  }
  write_case_file(arguments.out, arguments.count, [&](std::int64_t number) {
    return random_case(*ops[number % ops.size()], number / std::ssize(ops), options);
  });
  // The cases themselves may have gone to the standard output.
  fmt::print(std::filesystem::is_regular_file(arguments.out) ? stdout : stderr, "Wrote {} to {}\n",
             counted(arguments.count, "case"), arguments.out);
  return kSuccess;
}

Action declare_generate(Flags& flags) {
  const auto arguments = std::make_shared<GenerateArguments>();
  flags.add({"--cases", "N", "How many, shared evenly among the ops. The default is 100."}, arguments->count);
  flags.add({"--seed", "N", "The same seed gives the same cases."}, arguments->seed);
  flags.add({"--op", "OP", "Only this op. May be repeated."}, arguments->ops);
  flags.add(kOpsFlag, arguments->op_files);
  flags.add({"--dtype", "DTYPE", "Only this dtype. May be repeated."}, arguments->dtypes);
  flags.add_switch("--finite", "Leaves out NaNs, infinities and extremes.", arguments->finite);
  flags.add({"--out", "FILE", "The case file to write.", true}, arguments->out);
  return [arguments](const std::vector<std::string>&) { return generate_cases(*arguments); };
}

const Command generate_command("generate", "Writes random valid cases, over every dtype, layout and fill.",
                               declare_generate);

}  // namespace
}  // namespace opdiff
