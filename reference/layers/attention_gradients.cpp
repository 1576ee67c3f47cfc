// With p the probabilities, ds the scores' gradients and g the upstream gradient, each summed over the rows that read
// it:
//   grad_query[i] = scale * sum over j of ds[i, j] * key[j]      grad_value[j] = sum over i of p[i, j] * g[i]
//   grad_key[j] = scale * sum over i of ds[i, j] * query[i]      grad_attn_mask = ds
#include "reference/common/groups.hpp"
#include "reference/layers/attention_row.hpp"

namespace opdiff {
namespace {

using ScoreGradients = AttentionRow::ScoreGradients;

Num score_gradient(const AttentionRow& row, const ScoreGradients& scores, std::int64_t j) {
  return scores.about_shared[j].widened(scores.shared_bound * static_cast<double>(row.probability(j).upper()));
}

struct Gradient {
  Tensor operand;
  bool by_query = false;     // The operand's second last axis runs over the queries, and not the keys.
  bool needs_scores = true;  // The terms use the scores' gradients.
  bool scaled = false;
  double products = 0;
  std::function<void(const AttentionRow&, const ScoreGradients&, const Dims& at, Sum&)> add_row;
};

// The rows that read one entry of an operand, on each axis of `attention.rows`.
Dims readers_of(const Attention& attention, const Gradient& gradient) {
  Dims readers = attention.rows;
  for (int axis = gradient.by_query ? -2 : -3; axis >= -gradient.operand.rank(); --axis) {
    readers[axis + 1] /= std::max<std::int64_t>(gradient.operand.size(axis), 1);
  }
  return readers;
}

void state(Problem& problem, const Attention& attention, const Gradient& gradient) {
  const Tensor grad = problem.upstream();
  const int rank = gradient.operand.rank();
  const Dims readers = readers_of(attention, gradient);
  SliceBox box(gradient.operand.shape(), kMostSums);
  box.cover_from(gradient.by_query ? rank - 1 : rank - 2);

  const auto compute = [=](const Dims& start, Slice& slice) {
    Dims first = Dims::filled(readers.rank(), 0);
    for (int axis = gradient.by_query ? -2 : -3; axis >= -rank; --axis)
      first[axis + 1] = start[axis] * readers[axis + 1];
    std::vector<Sum> sums(box.size());
    for_each_in_box(first, readers, [&](const Dims& index) {
      const AttentionRow row(attention, index);
      const ScoreGradients scores = gradient.needs_scores ? row.score_gradients(grad) : ScoreGradients();
      auto sum = sums.begin();
      for_each_in_box(start, box.extent(), [&](const Dims& at) { gradient.add_row(row, scores, at, *sum++); });
    });
    auto sum = sums.begin();
    for_each_in_box(start, box.extent(), [&](const Dims& at) {
      const Num total = (sum++)->total();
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
  const std::int64_t keys = attention.keys();
  const auto query_terms = [=](const AttentionRow& row, const ScoreGradients& scores, const Dims& at, Sum& sum) {
    // The shared product has one error for all keys, so it acts on their weighted mean.
    double mean_key = 0;
    double mean_key_bound = 0;
    for (std::int64_t j = 0; j < keys; ++j) {
      const Num key = row.key(j, at[-1]);
      row.add_term(sum, j, scores.about_shared[j], key);
      mean_key += row.probability(j).value * key.value;
      mean_key_bound += row.probability(j).bound * std::abs(key.value);
    }
    sum.add(Num().widened(scores.shared_bound * (std::abs(mean_key) + mean_key_bound)));
  };
  const auto key_terms = [](const AttentionRow& row, const ScoreGradients& scores, const Dims& at, Sum& sum) {
    row.add_term(sum, at[-2], score_gradient(row, scores, at[-2]), row.query(at[-1]));
  };
  const auto value_terms = [=](const AttentionRow& row, const ScoreGradients&, const Dims& at, Sum& sum) {
    row.add_term(sum, at[-2], row.probability(at[-2]), grad(row.index(), at[-1]));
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

  const std::int64_t keys_each = attention.mask.size(-1) == 1 ? keys : 1;
  const auto mask_terms = [=](const AttentionRow& row, const ScoreGradients& scores, const Dims& at, Sum& sum) {
    for (std::int64_t j = at[-1]; j < at[-1] + keys_each; ++j) row.add_term(sum, j, score_gradient(row, scores, j), 1);
  };
  state(problem, attention, {.operand = attention.mask, .by_query = true, .add_row = mask_terms});
}

}  // namespace opdiff
