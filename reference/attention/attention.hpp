// What the three attention ops share: their arguments, where each query finds its keys, and which of them it sees.
#pragma once

#include "reference/attention/sequences.hpp"

namespace opdiff {

/// The indices from `first` up to, but without, `first + extent`.
struct IndexBox {
  Dims first;
  Dims extent;
};

/// Of a query's `keys`, it sees those from `first` up to, but without, `end`, unless a mask hides them.
struct Sight {
  std::int64_t keys;
  std::int64_t first;
  std::int64_t end;
};

/// Where one query's keys, or its values, lie in their tensor.
struct KeyRows {
  Dims first;                           ///< The index of the first key's first feature.
  int axis = 0;                         ///< Along which the others follow.
  const std::int64_t* pages = nullptr;  ///< In a cache, where that axis has only `page_size` of them.
  std::int64_t page_size = 0;

  /// The index of key j's first feature.
  Dims operator()(std::int64_t j) const {
    if (pages == nullptr) return first.with(axis, first[axis] + j);
    return first.with(0, pages[j / page_size]).with(axis, j % page_size);
  }
};

struct Attention {
  static constexpr std::int64_t kNoLimit = std::int64_t{1} << 61;

  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  Tensor key_scale;  ///< These two multiply the elements of a cache.
  Tensor value_scale;
  /// The output's shape without its last axis: the batch axes and the queries, or with `sequences`, tokens and heads.
  Dims rows;
  std::shared_ptr<const Sequences> sequences;
  std::int64_t left = kNoLimit;  ///< How many keys a query sees before its own position, and after it.
  std::int64_t right = kNoLimit;
  bool bottom_right = false;
  std::optional<double> given_scale;
  std::optional<double> softcap;

  /// Reads the attrs that `attention_attrs` declares.
  void read_attrs(const Problem& problem);

  std::int64_t depth() const { return query.size(-1); }
  std::int64_t width() const { return value.size(-1); }
  std::int64_t most_keys() const { return sequences ? sequences->most_keys : key.size(-2); }
  /// With `sequences`, how many of the query's heads read one of the key's.
  std::int64_t group() const { return query.size(1) / key.size(-2); }
  /// The axis of the key and the value that runs over the keys, unless they are in pages.
  int key_axis() const { return sequences ? 0 : -2; }
  /// The constant stands for a key's exponential, and keeps a row too long for memory from being computed.
  double row_cost() const { return most_keys() * (64.0 + depth() + 2.0 * width()); }
  /// Of one GEMM over every pair of a query and a key in its sight, with this many features.
  double products(std::int64_t features) const;

  Num scale() const;
  /// What `key_scale` or `value_scale` has for a row.
  Num cache_scale(const Tensor& scales, const Dims& row) const;
  Sight sight_of(const Dims& row) const;
  /// The index of the first feature of a row's query.
  Dims query_of(const Dims& row) const;
  KeyRows keys_of(const Tensor& operand, const Dims& row) const;
  /// The `rows` that read the element `at` of an operand. `by_query` says that the operand has a row for each query,
  /// and not for each key.
  IndexBox readers_of(const Tensor& operand, bool by_query, const Dims& at) const;

 private:
  Dims batch_of(const Tensor& operand, const Dims& row) const;
};

/// Those that every attention op has.
std::vector<AttrSpec> attention_attrs();
/// Draws some of those that limit or add to plain attention, for about this many keys.
void draw_attention_attrs(Draw& draw, std::int64_t keys);

/// States `output`, and `lse` if the case asks for it.
void define_attention_outputs(Problem& problem, const Attention& attention);
void define_attention_gradients(Problem& problem, const Attention& attention);

}  // namespace opdiff
