// Batches whose sequences differ in length, and lie end to end or in the pages of a cache.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

using Counts = std::vector<std::int64_t>;

struct Sequences {
  /// Both have one more entry than there are sequences.
  Sequences(Counts first_queries, Counts first_keys);

  std::int64_t count() const { return std::ssize(query_starts) - 1; }
  std::int64_t queries(std::int64_t sequence) const { return query_starts[sequence + 1] - query_starts[sequence]; }
  std::int64_t keys(std::int64_t sequence) const { return key_starts[sequence + 1] - key_starts[sequence]; }
  /// The sequence that a token is in.
  std::int64_t of_query(std::int64_t token) const { return holder_of(token, query_starts); }
  std::int64_t of_key(std::int64_t token) const { return holder_of(token, key_starts); }

  Counts query_starts;
  Counts key_starts;
  std::vector<Counts> pages;  ///< Of each sequence, if the keys are in a cache.
  std::int64_t most_queries = 0;
  std::int64_t most_keys = 0;

 private:
  static std::int64_t holder_of(std::int64_t token, const Counts& starts) {
    return std::ranges::upper_bound(starts, token) - starts.begin() - 1;
  }
};

/// The op reads lengths and page tables whole, and keeps a number for each page.
inline constexpr std::int64_t kMostTableEntries = 1 << 22;

/// Refuses an input of another rank. `axes` names them for the message.
void require_axes(const Tensor& input, int rank, const char* axes);
/// The same for one that the op reads whole, which must not be past the limit.
void require_table(const Tensor& input, int rank, const char* axes);
/// For a query of [tokens, heads, features], and a key and a value that end in heads and features.
void require_matching_heads(const Tensor& query, const Tensor& key, const Tensor& value);

/// Whether the case leaves the values of these indices to the op, which then gives them by `set_indices`.
bool is_left_to_the_op(const Tensor& indices);
void set_indices(Problem& problem, const Tensor& indices, const Counts& values);
/// In row-major order.
Counts indices_in(const Tensor& indices);

/// 0, and then the running sums.
Counts starts_of(const Counts& lengths);
/// `count` random lengths that add up to `total`. Of 3 or more one is 0, and of 4 or more one is 1.
Counts random_lengths(std::uint64_t key, std::int64_t count, std::int64_t total);
/// Reads offsets, which must rise from 0 to `total`. Where the case gives none, the sequences get random lengths, each
/// on top of its own in `least_starts`, if that is given and there is room.
Counts read_starts(Problem& problem, const Tensor& offsets, std::int64_t total, const Counts& least_starts = {});

}  // namespace opdiff
