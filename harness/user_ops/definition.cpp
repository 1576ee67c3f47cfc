#include "harness/user_ops/definition.hpp"

#include <charconv>

#include "harness/cases/read_input.hpp"
#include "harness/user_ops/measured_reference.hpp"
#include "harness/user_ops/named_sizes.hpp"
#include "harness/user_ops/outputs.hpp"
#include "harness/user_ops/recorded_reference.hpp"

namespace opdiff {
namespace {

constexpr double kDefaultSeconds = 60;
constexpr std::int64_t kMostTried = 1 << 22;  // Elements of an input.

// A refusal in Python is an exception, which has only its text.
std::vector<std::int64_t> integers_among(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const char* at = text.data(); at < text.data() + text.size(); ++at) {
    std::uint32_t number = 0;
    at = std::from_chars(at, text.data() + text.size(), number).ptr;
    if (number > 0) numbers.push_back(number);
  }
  return numbers;
}

// A recorded reference has no `shapes` of its own, so it is run, and needs values before the case has settled them.
void give_default_fills(Problem& problem) {
  for (const Operand& operand : problem.operands) {
    if (operand.fill || operand.table || operand.read_file) continue;
    const std::optional<Fill> fill = usual_fill(operand.dtype);
    require(fill.has_value(), "the Index \"{}\" needs a fill or values in the case, or a limit in the schema",
            operand.name);
    problem.default_fill(Tensor(&operand), fill.value_or(Fill()));
  }
}

// Floats near 1 are in the domain of most functions.
Array trial_array(const std::string& name, DType dtype, const Dims& shape, const std::optional<Fill>& fill) {
  Array array{name, is_float(dtype) ? DType::f32 : dtype, shape};
  const double largest_index = fill && fill->kind == Fill::Kind::integers ? fill->second : 0;
  for (std::int64_t i = 0; i < element_count(shape); ++i) {
    array.values.push_back(is_any_float(dtype) ? 0.5 + unit_interval(random_bits(0, i)) : largest_index);
  }
  return array;
}

// Left to the harness, they could get NaNs and extremes.
void draw_upstreams(const OpAnswer& shapes, Draw& draw) {
  for (const Array& output : shapes.arrays) {
    if (std::ranges::count(shapes.upstreams, output.name) == 0) continue;
    const bool is_first = &output == shapes.arrays.data();
    draw.input(is_first ? std::string(kUpstreamName) : upstream_name(output.name), output.shape, Fill());
  }
}

}  // namespace

UserOp::UserOp(std::shared_ptr<OpsFile> file, std::int64_t number, std::optional<double> timeout, Cases cases)
    : file_(std::move(file)),
      number_(number),
      timeout_(timeout),
      cases_(cases),
      schema_(parse_schema(definition().schema)) {
  schema_.op.upstreams = definition().upstreams;
  schema_.op.summary = definition().summary;
}

// A case is built twice, and must come out the same, without a second wait for a hang.
const OpsFile::Reply& UserOp::shapes(Case& test, OpQuestion question, double seconds) {
  const bool needs_values = definition().is_recorded;
  question.is_guess = cases_ == Cases::drawn;
  for (const Operand& operand : test.problem.operands) {
    question.arrays.push_back({operand.name, operand.dtype, operand.shape});
  }
  const auto key = std::pair(serialize(question) + (needs_values ? test.hash() : ""), seconds);
  const std::scoped_lock lock(mutex_);
  if (known_.contains(key)) return known_.at(key);
  if (needs_values) std::ranges::transform(test.problem.operands, question.arrays.begin(), read_operand);
  OpsFile::Reply reply = file_->ask(question, seconds);
  const auto is_small = [](const Array& array) { return element_count(array.shape) <= kMostTried; };
  if (cases_ != Cases::written && !needs_values && std::ranges::all_of(question.arrays, is_small)) {
    std::ranges::transform(test.problem.operands, question.arrays.begin(), [](const Operand& operand) {
      return trial_array(operand.name, operand.dtype, operand.shape, operand.fill);
    });
    try_reference(std::move(question), seconds, reply);
  }
  return known_[key] = std::move(reply);
}

// `shapes` often checks nothing, and a search must not blame a kernel for a case that the reference cannot take.
void UserOp::try_reference(OpQuestion question, double seconds, OpsFile::Reply& shapes) {
  if (!shapes.answer.failure.empty()) return;
  question.step = "reference";
  question.dtype = DType::f32;
  const OpsFile::Reply tried = file_->ask(question, seconds);
  shapes.lost = tried.lost;
  shapes.answer.failure = tried.answer.failure;
  for (const Array& output : tried.answer.arrays) {
    const auto named = std::ranges::find(shapes.answer.arrays, output.name, &Array::name);
    if (named != shapes.answer.arrays.end() && named->shape != output.shape)
      shapes.answer.failure = "it disagrees with the reference";
  }
}

void UserOp::state(const OpAnswer& answer, const OpQuestion& question, double seconds, Case& test) {
  require(answer.failure.empty(), "{}", answer.failure);
  std::optional<std::vector<std::string>> upstreams;
  if (definition().is_recorded) {
    if (!answer.upstreams.empty()) upstreams = answer.upstreams;
    state_outputs(answer.arrays, upstreams, std::make_shared<RecordedReference>(*file_, question, seconds, test), test);
    for (const std::string& input : answer.constants) {
      std::erase_if(test.problem.outputs, [&](const Output& output) { return output.name == "grad_" + input; });
    }
    return;
  }
  apply_forms(schema_, test.problem);
  const auto output_named = [&](const std::string& name) {
    const auto found = std::ranges::find(answer.arrays, name, &Array::name);
    require(found != answer.arrays.end(), "it gave no \"{}\", which the schema names", name);
    return *found;
  };
  for (const auto& [name, into] : schema_.indices) ranked_shape(test.problem, into, output_named(name));
  for (const std::string& name : schema_.exact) {
    if (!test.problem.input(name)) output_named(name);
  }
  if (definition().has_backward) upstreams = definition().upstreams;
  state_outputs(answer.arrays, upstreams, std::make_shared<MeasuredReference>(schema_, *file_, question, seconds, test),
                test);
}

void UserOp::define(Case& test) {
  Problem& problem = test.problem;
  const double seconds = timeout_.value_or(test.timeout.value_or(kDefaultSeconds));
  const OpQuestion question{"shapes", number_, problem.dtype, {}, problem.attrs, parameter_names(op())};
  const bool is_recorded = definition().is_recorded;
  require_updatable(test);
  if (is_recorded) {
    try {
      apply_forms(schema_, problem);
      give_default_fills(problem);
      require(fits_in_memory(problem, {}), "the case needs more memory than this machine has left");
    } catch (const Invalid& error) {
      test.broken.emplace(error.what(), "");  // It is no contract, so a kernel need not reject it.
      return;
    }
  }
  const OpsFile::Reply& reply = shapes(test, question, seconds);
  if (reply.answer.invalid) throw Invalid(reply.answer.failure, integers_among(reply.answer.failure));
  try {
    state(reply.answer, question, seconds, test);
  } catch (const Invalid& error) {
    problem.outputs.clear();
    test.broken.emplace(std::string(is_recorded ? "" : "in `shapes`, ") + error.what(), reply.log);
  }
}

void UserOp::draw(Draw& draw) {
  draw_arguments(schema_, draw);
  OpQuestion question{"shapes", number_, DType::f32, {}, draw.attrs, parameter_names(op()), true};
  for (const AttrSpec& spec : op().attrs) {
    if (spec.fallback) question.attrs.try_emplace(spec.name, *spec.fallback);
  }
  for (const Draw::Input& input : draw.inputs) {
    using Role = InputSpec::Role;
    const Role role = op().spec_of(input.name).role;
    const DType dtype = role == Role::real ? DType::f32 : role == Role::mask ? DType::boolean : DType::i64;
    require(element_count(input.shape) <= kMostTried, "\"{}\" is too large for a random case", input.name);
    question.arrays.push_back(trial_array(input.name, input.dtype.value_or(dtype), input.shape, input.fill));
  }
  const double seconds = timeout_.value_or(kDefaultSeconds);
  OpsFile::Reply reply = file_->ask(question, seconds);
  if (!definition().is_recorded) try_reference(question, seconds, reply);
  // Another draw would most likely crash or hang too.
  if (reply.lost)
    throw std::runtime_error(fmt::format("the reference of {} failed: {}", op().name, reply.answer.failure));
  require(reply.answer.failure.empty(), "{}", reply.answer.failure);
  if (definition().has_backward) {
    reply.answer.upstreams = definition().upstreams;
    if (!reply.answer.arrays.empty()) reply.answer.upstreams.push_back(reply.answer.arrays[0].name);
  }
  draw_upstreams(reply.answer, draw);
}

}  // namespace opdiff
