#include "harness/user_ops/reference.hpp"

#include "harness/system/text.hpp"

namespace opdiff {

Array read_operand(const Operand& operand) {
  Array array{operand.name, operand.dtype, operand.shape};
  const std::int64_t count = element_count(operand.shape);
  if (operand.value_strides == contiguous_strides(operand.shape)) {
    array.values.resize(count);
    operand.values_at(0, 1, count, array.values.data());
    return array;
  }
  array.values.reserve(count);
  for (const Dims& index : Indices(operand.shape)) {
    array.values.push_back(operand.value_at(dot(index, operand.value_strides)));
  }
  return array;
}

std::vector<double> UserReference::Part::chosen() const {
  std::vector<double> values;
  if (count == 0) return values;
  for (Dims index = unravel(first, output.shape); std::ssize(values) < count; advance(index, output.shape)) {
    const std::optional<double> value = slice.chosen(output.name, index);
    if (!value) break;
    values.push_back(*value);
  }
  return values;
}

Array UserReference::take_output(const Output& output, OpsFile::Reply& reply) {
  const auto given = std::ranges::find(reply.answer.arrays, output.name, &Array::name);
  if (given == reply.answer.arrays.end()) throw BrokenReference("it gave no " + in_quotes(output.name), reply.log);
  if (given->shape != output.shape || std::ssize(given->values) != element_count(output.shape)) {
    throw BrokenReference(fmt::format("its {} has the shape {}, but should have {}", in_quotes(output.name),
                                      to_string(given->shape), to_string(output.shape)),
                          reply.log);
  }
  return {output.name, output.dtype, output.shape, std::move(given->values), std::move(given->bounds)};
}

std::vector<Num> UserReference::numbers(const std::string& output, const Dims& start, std::int64_t count,
                                        const Slice& slice) {
  const Output& named = *std::ranges::find(test_.problem.outputs, output, &Output::name);
  return numbers_of({named, ravel(start, named.shape), count, slice});
}

}  // namespace opdiff
