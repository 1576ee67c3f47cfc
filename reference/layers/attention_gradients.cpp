// With p the probabilities, ds the scores' gradients and g the upstream gradient, each summed over the rows that read
// it:
//   grad_query[i] = scale * sum over j of ds[i, j] * key[j]      grad_value[j] = sum over i of p[i, j] * g[i]
//   grad_key[j] = scale * sum over i of ds[i, j] * query[i]      grad_attn_mask = ds
#include "reference/common/groups.hpp"
#include "reference/layers/attention_row.hpp"

namespace opdiff {
namespace {

using Weights = AttentionRow::Weights;

// An element of a gradient, as its rows are added.
struct Entry {
  WeightedSum sum;
  ErrorSize shared;  // What the errors that a row's weights share do to its terms.
};

struct Gradient {
  Tensor operand;
  bool by_query = false;     // The operand's second last axis runs over the queries, and not the keys.
  bool needs_scores = true;  // The weights are the scores' gradients, and not the probabilities.
  bool scaled = false;
  double products = 0;
  std::function<void(const AttentionRow&, const Weights&, const Dims& at, Entry&)> add_row;
};

template <class Factors>
void add_all_keys(const AttentionRow& row, const Weights& weights, Entry& entry, const Factors& factors) {
  double total = 0;
  double mean_factor = 0;
  for (std::int64_t j = 0; j < std::ssize(weights.each); ++j) {
    const Num factor = factors(j);
    row.add_term(entry.sum, j, weights.each[j], factor);
    total += weights.each[j].value.value * factor.value;
    mean_factor += row.probability(j) * factor.value;
  }
  const ErrorSize shared = weights.relative * total + weights.per_probability * mean_factor;
  // Rows that share a query are few, and may be alike.
  entry.shared = {entry.shared.typical + shared.typical, entry.shared.worst + shared.worst};
}

void state(Problem& problem, const Attention& attention, const Gradient& gradient) {
  const Tensor grad = problem.upstream();
  const int rank = gradient.operand.rank();
  const Dims readers = attention.readers_of(gradient.operand, gradient.by_query);
  SliceBox box(gradient.operand.shape(), kMostSums);
  box.cover_from(gradient.by_query ? rank - 1 : rank - 2);

  const auto compute = [=](const Dims& start, Slice& slice) {
    const Dims first = attention.first_reader(gradient.operand, gradient.by_query, start);
    std::vector<Entry> sums(box.size());
    for_each_in_box(first, readers, [&](const Dims& index) {
      const AttentionRow row(attention, index);
      const Weights weights = gradient.needs_scores ? row.score_gradients(grad) : row.probabilities();
      auto sum = sums.begin();
      for_each_in_box(start, box.extent(), [&](const Dims& at) { gradient.add_row(row, weights, at, *sum++); });
    });
    auto sum = sums.begin();
    for_each_in_box(start, box.extent(), [&](const Dims& at) {
      const Num total = sum->sum.total(sum->shared);
      ++sum;
      slice.put(at, gradient.scaled ? staged(total) * attention.scale() : total);
    });
  };
  problem.gradient(gradient.operand,
                   by_slice(box.axes(), 2 * attention.row_cost() * element_count(readers) + box.size(), compute)
                       .with_products(gradient.products));
}

}  // namespace

void define_attention_gradients(Problem& problem, const Attention& attention) {
  const Tensor grad = problem.upstream();
  const auto query_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    add_all_keys(row, weights, entry, [&](std::int64_t j) { return row.key(j, at[-1]); });
  };
  const auto key_terms = [](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    row.add_term(entry.sum, at[-2], weights.alone[at[-2]], row.query(at[-1]));
  };
  const auto value_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    row.add_term(entry.sum, at[-2], weights.alone[at[-2]], grad(row.index(), at[-1]));
  };
  state(problem, attention,
        {.operand = attention.query,
         .by_query = true,
         .scaled = true,
         .products = attention.products(attention.depth() + attention.width()),
         .add_row = query_terms});
  state(problem, attention,
        {.operand = attention.key,
         .scaled = true,
         .products = attention.products(attention.depth()),
         .add_row = key_terms});
  state(problem, attention,
        {.operand = attention.value,
         .needs_scores = false,
         .products = attention.products(attention.width()),
         .add_row = value_terms});
  if (!attention.mask || attention.mask.dtype() == DType::boolean) return;

  const bool one_for_all = attention.mask.size(-1) == 1;
  const auto mask_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    if (one_for_all) return add_all_keys(row, weights, entry, [](std::int64_t) { return Num::exact(1); });
    row.add_term(entry.sum, at[-1], weights.alone[at[-1]], Num::exact(1));
  };
  state(problem, attention, {.operand = attention.mask, .by_query = true, .add_row = mask_terms});
}

}  // namespace opdiff
