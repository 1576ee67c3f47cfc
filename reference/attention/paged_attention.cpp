// paged_attention: as varlen_attention, with key j of sequence i at key_cache[page_table[i, j / page], j % page], times
// key_scale. The same goes for the values.
#include "reference/attention/attention.hpp"

namespace opdiff {
namespace {

// What an unused entry of a page table holds. A kernel that follows it lands in the guard before the cache.
constexpr std::int64_t kNoPage = -1;

std::int64_t pages_for(std::int64_t keys, std::int64_t page) { return keys / page + (keys % page == 0 ? 0 : 1); }

// The first few are those at which kernels go wrong, and then all are shuffled.
Counts default_cache_lengths(std::uint64_t key, const Counts& query_starts, std::int64_t page, std::int64_t most) {
  Draw draw(key, DType::i64);
  const Counts edges{most - draw.between(page > 1 ? 1 : 0, page - 1), page + 1, 0, page - 1, most, page, 1};
  Counts lengths(query_starts.size() - 1);
  for (std::int64_t i = 0; i < std::ssize(lengths); ++i) {
    const std::int64_t sequence = permuted(key, std::ssize(lengths), i);
    std::int64_t length = i < std::ssize(edges) ? edges[i] : draw.between(0, most);
    // A sequence's queries are in its cache too. Whole pages keep the last one as full as it was.
    const std::int64_t lacking = query_starts[sequence + 1] - query_starts[sequence] - length;
    if (length > 0 && lacking > 0) length += pages_for(lacking, page) * page;
    lengths[sequence] = std::clamp<std::int64_t>(length, 0, most);
  }
  return lengths;
}

// No page comes twice until all have come.
Counts default_page_table(const Operand& table, const Counts& used, std::int64_t pages) {
  Counts entries(element_count(table.shape), kNoPage);
  std::int64_t taken = 0;
  for (const Dims& at : Indices(table.shape)) {
    if (at[1] < used[at[0]] && pages > 0) entries[dot(at, table.value_strides)] = permuted(table.key, pages, taken++);
  }
  return entries;
}

// Given values stay as they are. So do those that a stride of 0 shares between places.
void poison_unread(Problem& problem, const Tensor& input, const Counts& lengths, double poison) {
  Operand& operand = *problem.find_operand(input.name());
  if (operand.table || operand.read_file || operand.value_strides[0] == 0 || operand.value_strides[1] == 0) return;
  operand.unread = std::make_shared<Unread>(Unread{lengths, poison});
}

Counts read_query_starts(Problem& problem, std::int64_t tokens, std::int64_t sequences) {
  const Tensor offsets = problem.input("cu_seqlens_q");
  if (!offsets) {
    require(tokens == sequences, "without \"cu_seqlens_q\" each sequence has one query, but there are {} for {}",
            tokens, sequences);
    return starts_of(Counts(sequences, 1));
  }
  require(offsets.shape() == Dims{sequences + 1}, "\"cu_seqlens_q\" has the shape {}, but {} sequences need [{}]",
          offsets.shape(), sequences, sequences + 1);
  return read_starts(problem, offsets, tokens);
}

Sequences read_cache_lengths(Problem& problem, const Attention& attention, const Tensor& table) {
  const Tensor seqlens = problem.input("seqlens_k");
  require_table(seqlens, 1, "sequences");
  require(seqlens.size(0) == table.size(0), R"("seqlens_k" has {} sequences, but "page_table" has {})", seqlens.size(0),
          table.size(0));
  const Counts queries = read_query_starts(problem, attention.query.size(0), table.size(0));
  const std::int64_t page = attention.key.size(1);
  const std::int64_t most = checked_product(table.size(1), page);
  if (is_left_to_the_op(seqlens)) {
    set_indices(problem, seqlens, default_cache_lengths(seqlens.operand().key, queries, page, most));
  }
  const Counts lengths = indices_in(seqlens);
  for (const std::int64_t length : lengths) {
    require(0 <= length && length <= most, "\"seqlens_k\" holds {}, but {} pages of {} hold from 0 to {} keys", length,
            table.size(1), page, most);
  }
  return {queries, starts_of(lengths)};
}

void read_pages(Problem& problem, const Attention& attention, const Tensor& table, Sequences& sequences) {
  const std::int64_t pages = attention.key.size(0);
  const std::int64_t page = attention.key.size(1);
  Counts used;
  for (std::int64_t i = 0; i < sequences.count(); ++i) used.push_back(pages_for(sequences.keys(i), page));
  if (is_left_to_the_op(table)) set_indices(problem, table, default_page_table(table.operand(), used, pages));
  poison_unread(problem, table, used, kNoPage);

  const Counts entries = indices_in(table);
  Counts keys_in_page(pages);
  for (std::int64_t i = 0; i < sequences.count(); ++i) {
    const auto first = entries.begin() + i * table.size(1);
    std::int64_t left = sequences.keys(i);
    for (const std::int64_t entry : sequences.pages.emplace_back(first, first + used[i])) {
      require(0 <= entry && entry < pages, "\"page_table\" names the page {}, but the cache has {}", entry, pages);
      keys_in_page[entry] = std::max(keys_in_page[entry], std::min(left, page));
      left -= page;
    }
  }
  for (const Tensor& cache : {attention.key, attention.value}) poison_unread(problem, cache, keys_in_page, NAN);
}

void check_caches(const Attention& attention) {
  for (const Tensor& cache : {attention.key, attention.value}) {
    require_axes(cache, 4, "pages, page size, heads, features");
  }
  require_matching_heads(attention.query, attention.key, attention.value);
  require(attention.key.size(0) <= kMostTableEntries, "the cache is past the limit of 2^22 pages");
  require(attention.key.size(1) > 0, "a page must have room for a key");
  require(attention.key.dtype() == attention.value.dtype(), "the two caches must have one dtype");
}

void check_cache_scale(Problem& problem, const Tensor& scale, std::int64_t heads) {
  if (!scale) return;
  require(scale.rank() == 0 || scale.shape() == Dims{1} || scale.shape() == Dims{heads},
          "\"{}\" has the shape {}, but needs one value, or one for each of {} heads", scale.name(), scale.shape(),
          heads);
  problem.default_fill(scale, Fill::uniform(0.25, 0.75));  // Far enough from 1 to show if it is left out.
}

void define_paged_attention(Problem& problem) {
  Attention attention{.query = problem.input("query"),
                      .key = problem.input("key_cache"),
                      .value = problem.input("value_cache"),
                      .key_scale = problem.input("key_scale"),
                      .value_scale = problem.input("value_scale"),
                      .bottom_right = true};
  attention.read_attrs(problem);
  require_axes(attention.query, 3, "tokens, heads, features");
  check_caches(attention);
  for (const Tensor& scale : {attention.key_scale, attention.value_scale}) {
    check_cache_scale(problem, scale, attention.key.size(2));
  }
  const Tensor table = problem.input("page_table");
  require_table(table, 2, "sequences, most pages");
  Sequences sequences = read_cache_lengths(problem, attention, table);
  read_pages(problem, attention, table, sequences);
  attention.sequences = std::make_shared<Sequences>(std::move(sequences));
  attention.rows = attention.query.shape().part(0, 2);
  define_attention_outputs(problem, attention);
}

void draw_caches(Draw& draw, const Dims& shape) {
  const bool is_fp8 = draw.chance(0.3);
  const DType dtype =
      is_fp8 ? draw.pick({DType::e4m3, DType::e4m3, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz}) : draw.dtype();
  draw.input("key_cache", shape, {}, dtype);
  draw.input("value_cache", draw.chance(0.7) ? shape : shape.with(-1, draw.size(17)), {}, dtype);
  for (const char* name : {"key_scale", "value_scale"}) {
    if (!draw.chance(is_fp8 ? 0.8 : 0.1)) continue;
    const Dims scales = draw.chance(0.5) ? Dims() : Dims{shape[2]};
    draw.input(name, scales, draw.pick({Fill::uniform(0.25, 2), Fill::uniform(0.001, 0.05)}));
  }
}

void draw_paged_attention(Draw& draw) {
  const std::int64_t sequences = draw.size_or_zero(8);
  const std::int64_t page = draw.pick({1, 2, 3, 4, 8, 16, 16});
  const std::int64_t most_pages = draw.size(5);
  const std::int64_t pages = draw.chance(0.8) ? sequences * most_pages + draw.size(4) : draw.size(6);
  const std::int64_t heads = draw.size(2);
  const std::int64_t depth = draw.size(17);
  const DType indices = draw.pick({DType::i32, DType::i64});
  const bool decodes = draw.chance(0.5);
  const std::int64_t tokens = decodes ? sequences : draw.size(17);
  draw.input("query", {tokens, heads * draw.size(3), depth});
  draw_caches(draw, {pages, page, heads, depth});
  const auto now_and_then = [&](const Fill& fill) { return draw.chance(0.2) ? std::optional(fill) : std::nullopt; };
  draw.input("page_table", {sequences, most_pages}, now_and_then(Fill::integers(0, pages - 1)), indices);
  draw.input("seqlens_k", {sequences}, now_and_then(Fill::integers(0, most_pages * page)), indices);
  if (!decodes) draw.input("cu_seqlens_q", {sequences + 1}, {}, indices);
  if (draw.chance(0.3)) draw.attr("scale", draw.pick({0.01, 0.3, 1.0}));
  if (draw.chance(0.5)) draw.attr("is_causal", true);
  draw_attention_attrs(draw, most_pages * page);
}

InputSpec cache_input(const char* name) {
  return input::real(name).or_one_of({DType::e4m3, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz});
}

const Registered paged_attention(
    {.name = "paged_attention",
     .summary = "Attention to keys and values that lie in the pages of a cache, for decoding or a prefill.",
     .inputs = {input::real("query"), cache_input("key_cache"), cache_input("value_cache"), input::index("page_table"),
                input::index("seqlens_k"), input::index("cu_seqlens_q").optional(),
                input::one_of("key_scale", {DType::f32}).optional(),
                input::one_of("value_scale", {DType::f32}).optional()},
     .attrs = attention_attrs(),
     .define = define_paged_attention,
     .draw = draw_paged_attention});

}  // namespace
}  // namespace opdiff
