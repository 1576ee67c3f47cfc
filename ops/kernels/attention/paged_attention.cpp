#include "ops/kernels/attention/paged_attention.hpp"

#include "ops/kernels/core/elements.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {
namespace paged {
namespace {

template <class A>
struct GatherPages {
  A* to;
  Indices pages;
  Elements cache;
  Index page_stride;
  const A* scales;

  OPDIFF_HD void operator()(const Offsets<4>& at) const {
    to[at[0]] = cache.load<A>(pages[at[1]] * page_stride + at[2]) * scales[at[3]];
  }
};

/// `to` is [pages, slots, heads, features], and takes the first slots of each of `pages`.
void gather(const Context& context, const Tensor& to, const Tensor& pages, const Tensor& cache, const Tensor& scales) {
  const Sizes strides[] = {to.strides, coordinate(4, 0, pages.strides[0]), join({0}, pick(cache.strides, {1, 2, 3})),
                           coordinate(4, 2)};
  visit_float(to.dtype, [&]<class T>() {
    for_each(context, walk(to.shape, strides),
             GatherPages<Acc<T>>{to.data<Acc<T>>(), pages.indices(), Elements(cache), cache.strides[0],
                                 scales.data<Acc<T>>()});
  });
}

void forward(const Context& context) {
  const PagedAttention op(context);
  const AttentionOutputs outputs(context, op.output_shape);
  for (const Sequence& sequence : op.sequences) {
    if (sequence.queries > 0) op.of(sequence).attend(sequence.outputs_of(outputs));
  }
}

const Registration kPagedAttention("paged_attention", forward, nullptr);

bool is_fp8(DLDataType dtype) {
  return dtype.bits == 8 && is_narrow(dtype) && !is_integer(dtype) && dtype.code != OPDIFF_DL_E8M0;
}

}  // namespace
}  // namespace paged

PagedAttention::PagedAttention(const Context& context)
    : query(context.input("query")),
      key_cache(context.any_input("key_cache")),
      value_cache(context.any_input("value_cache")),
      page_table(context.any_input("page_table")),
      context_(context) {
  require(query.rank() == 3, "query must be [tokens, heads, features]");
  require(key_cache.rank() == 4 && value_cache.rank() == 4, "the caches must be [pages, page size, heads, features]");
  require(pick(key_cache.shape, {0, 1}) == pick(value_cache.shape, {0, 1}), "the caches differ in their pages");
  require(key_cache.size(1) > 0 && key_cache.size(2) > 0, "a page needs room for a key, and a key needs heads");
  require(same(key_cache.dtype, value_cache.dtype) &&
              (same(key_cache.dtype, query.dtype) || paged::is_fp8(key_cache.dtype)),
          "the caches must have one dtype, which is the query's or an FP8 one");
  // It checks the rest, even where there is no sequence.
  const Attention of_a_page(context, Sequence::by_head(query), key_cache.arrange({2, 1, 3}),
                            value_cache.arrange({2, 1, 3}));
  output_shape = {query.size(0), query.size(1), of_a_page.output_shape.back()};
  key_scales_ = read_scales("key_scale");
  value_scales_ = read_scales("value_scale");
  read_sequences();
}

Tensor PagedAttention::read_scales(const std::string& name) const {
  Tensor scales = context_.scratch(name, acc_dtype(query.dtype), {key_cache.size(2)});
  if (!context_.has_input(name)) {
    fill(context_, scales, 1);
    return scales;
  }
  const Tensor given = context_.any_input(name);
  require(same(given.dtype, plugin::kF32), "a scale must be f32");
  convert(context_, scales, given.expand(scales.shape));
  return scales;
}

void PagedAttention::read_sequences() {
  const Tensor seqlens = context_.any_input("seqlens_k");
  require(page_table.rank() == 2 && seqlens.shape == Sizes{page_table.size(0)},
          "page_table needs a row for each entry of seqlens_k");
  const Index page = key_cache.size(1);
  const Index most = page_table.size(1) * page;
  Sizes key_starts{0};
  for (const Index length : read_indices(context_, seqlens)) {
    require(0 <= length && length <= most, "a length is negative, or more than its row of page_table holds");
    key_starts.push_back(key_starts.back() + (context_.planning() ? most : length));
  }
  const bool decodes = !context_.has_input("cu_seqlens_q");
  require(!decodes || query.size(0) == seqlens.size(0), "without cu_seqlens_q, each sequence has one query");
  const Sizes query_starts = decodes ? axis_range(0, query.size(0) + 1)
                                     : read_starts(context_, context_.any_input("cu_seqlens_q"), query.size(0));
  sequences = sequences_of(context_, query_starts, key_starts);

  const Sizes entries = read_indices(context_, page_table);
  for (const Sequence& sequence : sequences) {
    for (Index i = 0; i < ceil_div(sequence.keys, page) && !context_.planning(); ++i) {
      require(within(entries[sequence.number * page_table.size(1) + i], key_cache.size(0)),
              "a page is not in the cache");
    }
  }
}

Tensor PagedAttention::gathered(const std::string& name, const Tensor& cache, const Tensor& scales,
                                const Sequence& sequence) const {
  const Tensor rows = context_.scratch(name, scales.dtype, {sequence.keys, cache.size(2), cache.size(3)});
  const Tensor pages = page_table.narrow(0, sequence.number, 1).arrange({1});
  const Index page = cache.size(1);
  const Index full = sequence.keys / page;
  const Index rest = sequence.keys % page;
  paged::gather(context_, rows.narrow(0, 0, full * page).split(0, {full, page}), pages, cache, scales);
  paged::gather(context_, rows.narrow(0, full * page, rest).unsqueeze(0), pages.narrow(0, full, 1), cache, scales);
  return Sequence::by_head(rows);
}

Attention PagedAttention::of(const Sequence& sequence) const {
  return {context_, sequence.queries_of(query), gathered("keys", key_cache, key_scales_, sequence),
          gathered("values", value_cache, value_scales_, sequence)};
}

}  // namespace opdiff::kernels
