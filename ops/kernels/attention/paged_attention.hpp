// paged_attention. Each sequence's keys and values are gathered from their pages, and scaled, into scratch memory.
#pragma once

#include "ops/kernels/attention/sequences.hpp"

namespace opdiff::kernels {

class PagedAttention {
 public:
  explicit PagedAttention(const Context& context);

  /// It is good until the next call.
  Attention of(const Sequence& sequence) const;

  Tensor query, key_cache, value_cache, page_table;
  Sizes output_shape;
  std::vector<Sequence> sequences;

 private:
  Tensor read_scales(const std::string& name) const;
  void read_sequences();
  Tensor gathered(const std::string& name, const Tensor& cache, const Tensor& scales, const Sequence& sequence) const;

  const Context& context_;
  Tensor key_scales_, value_scales_;  ///< One for each head, in the type of the arithmetic.
};

}  // namespace opdiff::kernels
