#include "ops/kernels/attention/sequences.hpp"

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels {

AttentionOutputs Sequence::outputs_of(AttentionOutputs all) const {
  all.output = queries_of(all.output);
  if (all.lse) all.lse = queries_of(*all.lse);
  return all;
}

Sizes read_indices(const Context& context, const Tensor& indices) {
  require(indices.dtype.code == kDLInt && indices.dtype.bits >= 32, "lengths and pages must be i64 or i32");
  require(indices.count() <= Index{1} << 22, "there are over 2^22 lengths or pages");
  Sizes values(indices.count());
  if (values.empty()) return values;
  const Tensor wide = context.scratch("indices", plugin::kI64, indices.shape);
  convert(context, wide, indices);
  if (!context.planning()) executor::read_back(context, values.data(), wide.address, values.size() * sizeof(Index));
  return values;
}

Sizes read_starts(const Context& context, const Tensor& offsets, Index total) {
  require(offsets.rank() == 1 && offsets.count() > 0, "offsets need an entry more than there are sequences");
  Sizes starts = read_indices(context, offsets);
  for (Index i = 1; context.planning() && i < offsets.count(); ++i) {
    starts[i] = lesser(i * ceil_div(total, offsets.count() - 1), total);
  }
  require(starts.front() == 0 && starts.back() == total && std::ranges::is_sorted(starts),
          "offsets must rise from 0 to the number of tokens");
  return starts;
}

std::vector<Sequence> sequences_of(const Context& context, const Sizes& query_starts, const Sizes& key_starts) {
  require(query_starts.size() == key_starts.size(), "queries and keys differ in their number of sequences");
  std::vector<Sequence> sequences;
  for (Index i = 0; i + 1 < std::ssize(query_starts) && !(context.planning() && i > 0); ++i) {
    sequences.push_back(
        {i, query_starts[i], query_starts[i + 1] - query_starts[i], key_starts[i], key_starts[i + 1] - key_starts[i]});
  }
  std::erase_if(sequences, [](const Sequence& each) { return each.queries + each.keys == 0; });
  std::ranges::sort(sequences, std::greater(), &Sequence::keys);
  return sequences;
}

}  // namespace opdiff::kernels
