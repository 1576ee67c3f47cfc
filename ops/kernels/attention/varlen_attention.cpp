// varlen_attention.
#include "ops/kernels/attention/sequences.hpp"

namespace opdiff::kernels::varlen {
namespace {

struct Batch {
  explicit Batch(const Context& context)
      : query(context.input("query")), key(context.input("key")), value(context.input("value")) {
    require(query.rank() == 3 && key.rank() == 3 && value.rank() == 3,
            "query, key and value must be [tokens, heads, features]");
    require(key.size(1) > 0 && key.size(0) == value.size(0), "key and value need heads, and the same tokens");
    of(context, {});  // It checks the rest, even where there is no sequence.
    output_shape = {query.size(0), query.size(1), value.size(2)};
    const Sizes query_starts = read_starts(context, context.any_input("cu_seqlens_q"), query.size(0));
    sequences =
        sequences_of(context, query_starts, read_starts(context, context.any_input("cu_seqlens_k"), key.size(0)));
  }

  Attention of(const Context& context, const Sequence& sequence) const {
    return {context, sequence.queries_of(query), sequence.keys_of(key), sequence.keys_of(value)};
  }

  Tensor query, key, value;
  Sizes output_shape;
  std::vector<Sequence> sequences;
};

void forward(const Context& context) {
  const Batch batch(context);
  const AttentionOutputs outputs(context, batch.output_shape);
  for (const Sequence& sequence : batch.sequences) batch.of(context, sequence).attend(sequence.outputs_of(outputs));
}

void backward(const Context& context) {
  const Batch batch(context);
  const Tensor upstream = context.grad_output(batch.output_shape);
  for (const char* name : {"query", "key", "value"}) {
    if (context.wants_grad(name)) context.gradient(name);  // There may be no sequence to ask for it.
  }
  for (const Sequence& sequence : batch.sequences) {
    batch.of(context, sequence).differentiate(sequence.queries_of(upstream), [&](const std::string& name) {
      return name == "query" ? sequence.queries_of(context.gradient(name)) : sequence.keys_of(context.gradient(name));
    });
  }
}

const Registration kVarlenAttention("varlen_attention", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::varlen
