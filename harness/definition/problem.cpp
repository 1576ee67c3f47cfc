#include "harness/definition/problem.hpp"

namespace opdiff {

Tensor Problem::input(std::string_view name) const {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  return found == operands.end() ? Tensor() : Tensor(&*found);
}

Operand* Problem::find_operand(std::string_view name) {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  return found == operands.end() ? nullptr : &*found;
}

double Problem::most_repeats() const {
  double most = 1;
  for (const Operand& operand : operands) {
    double repeats = 1;
    for (int axis = 0; axis < operand.shape.rank(); ++axis)
      repeats *= operand.strides[axis] == 0 ? operand.shape[axis] : 1;
    most = std::max(most, repeats);
  }
  return most;
}

Arithmetic Problem::arithmetic(const Output& output, Allowances granted, bool worst_case) const {
  Arithmetic arithmetic = Arithmetic::of(output.computed_in, granted, worst_case);
  if (output.saved_in && !arithmetic.allows(kHalfIntermediates)) arithmetic.saved = *output.saved_in;
  arithmetic.allowed |= granted & own_allowances_;
  arithmetic.repeats = most_repeats();
  return arithmetic;
}

Allowances Problem::allowances() const {
  Allowances allowances = outputs.empty() ? allowances_for(dtype) : 0;
  for (const Output& output : outputs) allowances |= allowances_for(output.computed_in);
  return allowances | own_allowances_;
}

Tensor Problem::upstream(const std::string& output) {
  const auto found = std::ranges::find(outputs, output, &Output::name);
  require(found != outputs.end(), "\"{}\" should have an upstream gradient, but is no output", output);
  const std::string name = found == outputs.begin() ? std::string(kUpstreamName) : upstream_name(output);
  if (!input(name)) {
    Operand& operand = operands.emplace_back();
    operand.name = name;
    operand.dtype = found->dtype;
    operand.gradient_of = output;
    operand.set_layout(found->shape, contiguous_strides(found->shape));
  }
  return input(name);
}

const Attr& Problem::attr(std::string_view name) const {
  const auto found = attrs.find(name);
  require(found != attrs.end(), "the attr \"{}\" is missing", name);
  return found->second;
}

Dims Problem::per_axis(std::string_view name, int axes, std::int64_t least) const {
  const std::vector<std::int64_t>& values = integers(name);
  require(values.size() == 1 || std::ssize(values) == axes, "\"{}\" has {} values, but needs 1 or {}", name,
          values.size(), axes);
  for (const std::int64_t value : values) {
    require(value >= least, "\"{}\" is {}, but must be at least {}", name, value, least);
  }
  return values.size() == 1 ? Dims::filled(axes, values[0]) : Dims(values);
}

int Problem::axis(std::string_view name, int rank) const {
  const std::int64_t value = integer(name);
  const int axes = std::max(rank, 1);
  require(-axes <= value && value < axes, "\"{}\" is {}, but must be from {} to {}", name, value, -axes, axes - 1);
  return static_cast<int>(value < 0 ? value + axes : value);
}

void Problem::default_fill(const Tensor& input, const Fill& fill) {
  if (!input) return;
  Operand& operand = *find_operand(input.name());
  if (!operand.fill) operand.fill = fill;
}

void Problem::require_indices(const Tensor& input, std::int64_t low, std::int64_t high,
                              std::optional<std::int64_t> also) {
  if (element_count(input.shape()) == 0) return default_fill(input, Fill::constant(0));
  require(low <= high || also, "\"{}\" holds indices, but there is nothing to index", input.name());
  default_fill(input, low <= high ? Fill::integers(low, high) : Fill::integers(*also, *also));
  const auto check = [&](double value) {
    const auto index = static_cast<std::int64_t>(value);
    require((low <= index && index <= high) || index == also, "\"{}\" can hold {}, outside the range from {} to {}",
            input.name(), index, low, high);
  };
  const Operand& operand = *find_operand(input.name());
  // A few draws from too wide a range may all be valid, and a backend can reject only what it gets.
  constexpr std::int64_t kFewDraws = 1 << 12;
  if (operand.table || operand.read_file || element_count(operand.shape) <= kFewDraws) {
    for (const Dims& index : Indices(operand.shape)) check(operand.value_at(dot(index, operand.value_strides)));
    return;
  }
  for (const Region& region : operand.regions) check(region.value.value_or(low));
  const Fill fill = *operand.fill;
  check(fill.first);
  if (fill.is_range_of_integers() && fill.first < fill.second) {
    for (const double value : {fill.first + 1, fill.second - 1, fill.second}) check(value);
  }
}

void Problem::add_output(std::string name, Output::Kind kind, DType type, const Dims& shape, Slicing slicing) {
  outputs.push_back({std::move(name), kind, type, shape, std::move(slicing), computed_in(), saved_in_});
}

void Problem::output(std::string name, DType type, const Dims& shape, Slicing slicing) {
  require(std::ranges::none_of(shape, [](std::int64_t size) { return size < 0; }), "\"{}\" would have the shape {}",
          name, shape);
  checked_product(span_of(shape, contiguous_strides(shape)), byte_width(type));
  add_output(std::move(name), Output::Kind::forward, type, shape, std::move(slicing));
}

void Problem::update(const Tensor& input, Slicing slicing) {
  if (!input) return;
  Operand& operand = *find_operand(input.name());
  require(!operand.is_broadcast(), "\"{}\" is updated in place, so it cannot be broadcast", input.name());
  operand.updated = true;
  add_output(input.name(), Output::Kind::updated_input, input.dtype(), input.shape(), std::move(slicing));
}

void Problem::gradient(const Tensor& input, Slicing slicing) {
  if (!input) return;
  add_output("grad_" + input.name(), Output::Kind::gradient, input.dtype(), input.shape(), std::move(slicing));
}

}  // namespace opdiff
