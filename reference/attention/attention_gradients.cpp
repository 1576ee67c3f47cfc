// With p the probabilities, ds the scores' gradients and g the upstream gradient, each summed over the rows that read
// it:
//   grad_query[i] = scale * sum over j of ds[i, j] * key[j]      grad_value[j] = sum over i of p[i, j] * g[i]
//   grad_key[j] = scale * sum over i of ds[i, j] * query[i]      grad_attn_mask = ds
// For the query and the key, ds is also times the slope of a soft cap.
#include "reference/attention/attention_row.hpp"
#include "reference/attention/attention_screen.hpp"
#include "reference/common/groups.hpp"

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
  bool by_query = false;     // The operand has a row for each query, and not for each key.
  bool needs_scores = true;  // The weights are the scores' gradients, and not the probabilities.
  bool scaled = false;       // It lies before the scale and the soft cap.
  double products = 0;
  std::function<void(const AttentionRow&, const Weights&, const Dims& at, Entry&)> add_row;
  Screen (*screen)(const Attention&, const Tensor& grad) = nullptr;
};

template <class Factors>
void add_all_keys(const AttentionRow& row, const Weights& weights, Entry& entry, const Factors& factors) {
  double total = 0;
  double mean_factor = 0;
  for (std::int64_t j = 0; j < std::ssize(weights.each); ++j) {
    const Num factor = factors(j);
    row.add_term(entry.sum, j, weights.each[j], factor);
    total += weights.each[j].value.value * factor.value;
    mean_factor += weights.shares[j] * factor.value;
  }
  const ErrorSize shared = weights.relative * total + weights.per_probability * mean_factor;
  // Rows that share a query are few, and may be alike.
  entry.shared = {entry.shared.typical + shared.typical, entry.shared.worst + shared.worst};
}

// For a box whose elements all have the same readers.
void put_gradient(const Attention& attention, const Gradient& gradient, const Tensor& grad, const IndexBox& box,
                  Slice& slice) {
  const IndexBox readers = attention.readers_of(gradient.operand, gradient.by_query, box.first);
  std::vector<Entry> sums(element_count(box.extent));
  for_each_in_box(readers.first, readers.extent, [&](const Dims& index) {
    const AttentionRow row(attention, index);
    const Weights weights = gradient.needs_scores ? row.score_gradients(grad, gradient.scaled) : row.probabilities();
    auto sum = sums.begin();
    for_each_in_box(box.first, box.extent, [&](const Dims& at) { gradient.add_row(row, weights, at, *sum++); });
  });
  auto sum = sums.begin();
  for_each_in_box(box.first, box.extent, [&](const Dims& at) {
    const Num total = sum->sum.total(sum->shared);
    ++sum;
    slice.put(at, gradient.scaled ? staged(total) * attention.scale() : total);
  });
}

void state(Problem& problem, const Attention& attention, const Gradient& gradient) {
  const Tensor grad = problem.upstream();
  const int rank = gradient.operand.rank();
  SliceBox box(gradient.operand.shape(), kMostSums);
  box.cover(gradient.by_query ? std::vector{rank - 1} : std::vector{(attention.key_axis() + rank) % rank, rank - 1});

  const Sequences* sequences = gradient.by_query ? nullptr : attention.sequences.get();
  const bool spans_sequences = sequences != nullptr && box.extent()[0] > 1;
  const auto compute = [=](const Dims& start, Slice& slice) {
    if (!spans_sequences) return put_gradient(attention, gradient, grad, {start, box.extent()}, slice);
    for (std::int64_t i = 0; i < sequences->count(); ++i) {
      const IndexBox own{start.with(0, sequences->key_starts[i]), box.extent().with(0, sequences->keys(i))};
      if (sequences->keys(i) > 0) put_gradient(attention, gradient, grad, own, slice);
    }
  };
  const std::int64_t readers =
      sequences != nullptr
          ? (spans_sequences ? attention.rows[0] : sequences->most_queries) * attention.group()
          : element_count(attention.readers_of(gradient.operand, gradient.by_query, Dims::filled(rank, 0)).extent);
  Slicing slicing =
      by_slice(box.axes(), 2 * attention.row_cost() * readers + box.size(), compute).with_products(gradient.products);
  if (gradient.screen != nullptr) slicing.screen = [=] { return gradient.screen(attention, grad); };
  problem.gradient(gradient.operand, std::move(slicing));
}

}  // namespace

void define_attention_gradients(Problem& problem, const Attention& attention) {
  const Tensor grad = problem.upstream();
  const auto query_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    add_all_keys(row, weights, entry, [&](std::int64_t j) { return row.key(j, at[-1]); });
  };
  const auto key_terms = [](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    row.add_term(entry.sum, row.key_at(at), weights.alone[row.key_at(at)], row.query(at[-1]));
  };
  const auto value_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    row.add_term(entry.sum, row.key_at(at), weights.alone[row.key_at(at)], grad(row.index(), at[-1]));
  };
  state(problem, attention,
        {.operand = attention.query,
         .by_query = true,
         .scaled = true,
         .products = attention.products(attention.depth() + attention.width()),
         .add_row = query_terms,
         .screen = screen_of_query_gradient});
  state(problem, attention,
        {.operand = attention.key,
         .scaled = true,
         .products = attention.products(attention.depth()),
         .add_row = key_terms,
         .screen = screen_of_key_gradient});
  state(problem, attention,
        {.operand = attention.value,
         .needs_scores = false,
         .products = attention.products(attention.width()),
         .add_row = value_terms,
         .screen = screen_of_value_gradient});
  if (!attention.mask || attention.mask.dtype() == DType::boolean) return;

  const bool one_for_all = attention.mask.size(-1) == 1;
  const auto mask_terms = [=](const AttentionRow& row, const Weights& weights, const Dims& at, Entry& entry) {
    if (one_for_all) return add_all_keys(row, weights, entry, [](std::int64_t) { return Num::exact(1); });
    row.add_term(entry.sum, at[-1], weights.alone[at[-1]], Num::exact(1));
  };
  state(problem, attention, {.operand = attention.mask, .by_query = true, .add_row = mask_terms});
}

}  // namespace opdiff
