#include "reference/attention/sequences.hpp"

namespace opdiff {

Sequences::Sequences(Counts first_queries, Counts first_keys)
    : query_starts(std::move(first_queries)), key_starts(std::move(first_keys)) {
  for (std::int64_t sequence = 0; sequence < count(); ++sequence) {
    most_queries = std::max(most_queries, queries(sequence));
    most_keys = std::max(most_keys, keys(sequence));
  }
}

void require_axes(const Tensor& input, int rank, const char* axes) {
  require(input.rank() == rank, "\"{}\" has the shape {}, but must be [{}]", input.name(), input.shape(), axes);
}

void require_table(const Tensor& input, int rank, const char* axes) {
  require_axes(input, rank, axes);
  require(std::max(element_count(input.shape()), input.size(0)) <= kMostTableEntries,
          "\"{}\" is past the limit of 2^22 entries", input.name());
}

void require_matching_heads(const Tensor& query, const Tensor& key, const Tensor& value) {
  require(key.shape().with(-1, 0) == value.shape().with(-1, 0),
          "\"{}\" has the shape {} and \"{}\" has {}, but only their features may differ", key.name(), key.shape(),
          value.name(), value.shape());
  require(key.size(-1) == query.size(-1), "queries have {} features, but keys have {}", query.size(-1), key.size(-1));
  require(key.size(-2) > 0 && query.size(1) % key.size(-2) == 0, "the {} heads of \"{}\" do not divide the query's {}",
          key.size(-2), key.name(), query.size(1));
}

bool is_left_to_the_op(const Tensor& indices) {
  const Operand& operand = indices.operand();
  if (operand.fill || operand.table || operand.read_file) return false;
  require(operand.regions.empty(), "\"{}\" has \"regions\", and so needs a \"fill\"", indices.name());
  return true;
}

void set_indices(Problem& problem, const Tensor& indices, const Counts& values) {
  const auto fits = [&](std::int64_t value) { return static_cast<double>(value) < integer_limit(indices.dtype()); };
  require(std::ranges::all_of(values, fits), "\"{}\" needs a wider dtype than {}", indices.name(),
          name_of(indices.dtype()));
  problem.find_operand(indices.name())->table = std::make_shared<std::vector<double>>(values.begin(), values.end());
}

Counts indices_in(const Tensor& indices) {
  const Operand& operand = indices.operand();
  Counts values;
  for (const Dims& index : Indices(operand.shape)) {
    values.push_back(static_cast<std::int64_t>(operand.value_at(dot(index, operand.value_strides))));
  }
  return values;
}

Counts starts_of(const Counts& lengths) {
  Counts starts{0};
  for (const std::int64_t length : lengths) starts.push_back(checked_sum(starts.back(), length));
  return starts;
}

Counts random_lengths(std::uint64_t key, std::int64_t count, std::int64_t total) {
  Counts cuts{0};
  if (count >= 3) cuts.push_back(0);
  if (count >= 4) cuts.push_back(std::min<std::int64_t>(total, 1));
  Draw draw(key, DType::i64);
  const std::int64_t taken = cuts.back();
  while (std::ssize(cuts) < count) cuts.push_back(draw.between(std::min(taken + 1, total), total - 1));
  std::ranges::sort(cuts);
  cuts.push_back(total);
  Counts lengths(count);
  for (std::int64_t i = 0; i < count; ++i) lengths[permuted(key, count, i)] = cuts[i + 1] - cuts[i];
  return lengths;
}

Counts read_starts(Problem& problem, const Tensor& offsets, std::int64_t total, const Counts& least_starts) {
  require_table(offsets, 1, "sequences + 1");
  require(offsets.size(0) > 0, "\"{}\" is empty, but needs an entry more than there are sequences", offsets.name());
  if (is_left_to_the_op(offsets)) {
    const bool has_room = std::ssize(least_starts) == offsets.size(0) && least_starts.back() <= total;
    const std::int64_t spare = total - (has_room ? least_starts.back() : 0);
    Counts starts = starts_of(random_lengths(offsets.operand().key, offsets.size(0) - 1, spare));
    for (std::size_t i = 0; has_room && i < starts.size(); ++i) starts[i] += least_starts[i];
    set_indices(problem, offsets, starts);
  }
  Counts starts = indices_in(offsets);
  require(std::ranges::is_sorted(starts), "\"{}\" falls somewhere, but must hold running sums of lengths",
          offsets.name());
  require(starts.front() == 0 && starts.back() == total, "\"{}\" runs from {} to {}, but must from 0 to {}",
          offsets.name(), starts.front(), starts.back(), total);
  return starts;
}

}  // namespace opdiff
