#include <filesystem>
#include <mutex>
#include <numeric>

#include "harness/cli/shared_flags.hpp"
#include "harness/compare/evaluate.hpp"
#include "harness/inputs/values.hpp"
#include "harness/runner/attempt.hpp"
#include "harness/runner/run.hpp"
#include "harness/system/text.hpp"
#include "harness/user_ops/load.hpp"
#include "reports/printable.hpp"

namespace opdiff {
namespace {

namespace fs = std::filesystem;

// A case's name as one folder's: what a path cannot hold becomes %XX, and a long name ends in its hash.
std::string folder_name(const std::string& name) {
  constexpr std::size_t kLongest = 230;
  std::string folder;
  for (const unsigned char letter : name) {
    const bool unsafe = letter == '/' || letter == '%' || letter < ' ' || (letter == '.' && folder.empty());
    folder += unsafe ? fmt::format("%{:02X}", letter) : std::string(1, static_cast<char>(letter));
  }
  if (folder.size() <= kLongest) return folder;
  return fmt::format("{}~{:016x}", folder.substr(0, kLongest), stream_key(0, name));
}

void dump_input(const Operand& operand, const fs::path& folder) {
  NpyWriter file(folder / (operand.name + ".npy"), operand.dtype, operand.shape);
  std::int64_t position = 0;
  for (const Dims& index : Indices(operand.shape)) {
    file.write(position++, operand.value_at(dot(index, operand.value_strides)));
  }
  file.finish();
}

void dump_output(const Problem& problem, const Output& output, const fs::path& folder) {
  const Sample all = choose_sample(problem, output, contiguous_strides(output.shape), 0, true);
  require(all.count > 0 || element_count(output.shape) == 0, "a slice of {} is too large for the reference",
          in_quotes(output.name));
  const bool in_place = output.kind == Output::Kind::updated_input;
  NpyWriter file(folder / ((in_place ? "updated_" : "") + output.name + ".npy"), DType::f64, output.shape);
  std::mutex mutex;
  evaluate({problem, output, all, problem.arithmetic(output)}, [&](std::span<const Element> elements) {
    const std::scoped_lock lock(mutex);
    for (const Element& element : elements) {
      file.write(element.position, element.is_checked() ? element.expected.value : std::nan(""));
    }
    return true;
  });
  file.finish();
}

void dump_case(Case& test, const fs::path& folder) {
  if (test.broken) throw BrokenReference(*test.broken);
  fs::create_directories(folder);
  double bytes = 0;
  for (const Operand& operand : test.problem.operands) {
    bytes += static_cast<double>(element_count(operand.shape)) * std::max(byte_width(operand.dtype), 4);
  }
  for (const Output& output : test.problem.outputs) bytes += 8 * static_cast<double>(element_count(output.shape));
  const auto free = static_cast<double>(fs::space(folder).available);
  require(bytes <= free, "case {} takes {}, and the disk has {}", in_quotes(test.name), bytes_text(bytes),
          bytes_text(free));
  tabulate_inputs(test.problem);
  for (const Operand& operand : test.problem.operands) dump_input(operand, folder);
  for (const Output& output : test.problem.outputs) dump_output(test.problem, output, folder);
}

// Right or wrong, as long as the backend gave them all.
void record_case(Case& test, Backend& backend, const fs::path& folder) {
  constexpr double kMostBytes = 64 << 20;
  require(test.bytes() <= kMostBytes, "case {} is too large to record: the limit is {}", in_quotes(test.name),
          bytes_text(kMostBytes));
  const Result result = attempt(test, backend, "", {.explain = false}).result;
  if (result.forward_only ||
      (result.verdict != Verdict::pass && result.verdict != Verdict::drift && result.cause != kBoundTooWide)) {
    return fmt::print("{}\n", printable(fmt::format("{} is not recorded: {}", test.name, result.message)));
  }
  for (const Output& output : test.problem.outputs) {
    std::vector<std::int64_t> positions(element_count(output.shape));
    std::iota(positions.begin(), positions.end(), 0);
    const std::vector<double> values = backend.read(output, positions);
    NpyWriter file(folder / ("recorded_" + output.name + ".npy"), output.dtype, output.shape);
    for (const std::int64_t position : positions) file.write(position, values[position]);
    file.finish();
  }
}

int dump_suite(const Suite& suite, const std::string& out, const std::string& backend_name) {
  std::optional<Backend> backend;
  if (!backend_name.empty() && !backend.emplace(resolve_backend(backend_name)).open().unavailable.empty()) {
    fmt::print("{}\n", printable(backend_name + " cannot run here: " + backend->open().unavailable));
    return kNotRun;
  }
  std::int64_t written = 0;
  for (const SuiteEntry& entry : suite) {
    try {
      const fs::path folder = fs::path(out) / folder_name(entry.name);
      dump_case(*entry.build(), folder);
      if (backend) record_case(*entry.build(), *backend, folder);
      ++written;
    } catch (const BrokenReference& broken) {
      fmt::print(stderr, "{}\n", printable(fmt::format("{}: the reference failed: {}", entry.name, broken.what())));
    }
  }
  fmt::print("Wrote {} to {}\n", counted(written, "case"), out);
  if (written < std::ssize(suite)) return kFindings;
  return suite.empty() ? kNotRun : kSuccess;
}

struct DumpArguments {
  Selection selection;
  std::string out;
  std::string backend;
};

Action declare_dump(Flags& flags) {
  const auto arguments = std::make_shared<DumpArguments>();
  add_selection_flags(flags, arguments->selection);
  flags.add(kOpsFlag, arguments->selection.op_files);
  flags.add({"--out", "DIR", "Gets a folder of .npy files for each case.", true}, arguments->out);
  flags.add({"--backend", "NAME", "Also saves what this backend computes."}, arguments->backend);
  return [arguments](const std::vector<std::string>&) {
    load_user_ops(arguments->selection.op_files);
    return dump_suite(load_and_tell(arguments->selection), arguments->out, arguments->backend);
  };
}

const Command dump_command("dump", "Saves each case's inputs, and its reference outputs as float64, in .npy files.",
                           declare_dump);

}  // namespace
}  // namespace opdiff
