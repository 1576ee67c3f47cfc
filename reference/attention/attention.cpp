#include "reference/attention/attention.hpp"

#include "reference/attention/attention_row.hpp"
#include "reference/attention/attention_screen.hpp"
#include "reference/common/groups.hpp"

namespace opdiff {
namespace {

std::int64_t window_side(const Problem& problem, const char* name) {
  if (!problem.has(name)) return Attention::kNoLimit;
  require(problem.integer(name) >= 0, "\"{}\" is {}, but must not be negative; leave it out for no limit", name,
          problem.integer(name));
  return std::min(problem.integer(name), Attention::kNoLimit);
}

// The pairs of one head that are in sight: a band along the diagonal, less the corners that lie outside.
double pairs_in_sight(const Attention& attention, double queries, double keys) {
  const double shift = attention.bottom_right ? keys - queries : 0;
  const auto triangle = [](double side) { return side > 0 ? side * (side + 1) / 2 : 0; };
  const auto up_to = [&](double offset) {  // Those with key - query <= offset.
    const double side = std::clamp(offset + queries, 0.0, queries + keys);
    return triangle(side) - triangle(side - queries) - triangle(side - keys) + triangle(side - queries - keys);
  };
  return up_to(shift + static_cast<double>(attention.right)) - up_to(shift - static_cast<double>(attention.left) - 1);
}

}  // namespace

void Attention::read_attrs(const Problem& problem) {
  left = window_side(problem, "window_left");
  right = window_side(problem, "window_right");
  if (problem.flag("is_causal")) right = 0;
  if (problem.has("scale")) given_scale = problem.real("scale");
  if (!problem.has("softcap")) return;
  softcap = problem.real("softcap");
  require(*softcap > 0 && std::isfinite(*softcap),
          "\"softcap\" is {}, but must be finite and above 0; leave it out for no cap", *softcap);
}

double Attention::products(std::int64_t features) const {
  if (element_count(rows) == 0) return 0;
  const std::int64_t heads = sequences ? rows[1] : element_count(rows) / rows[-1];
  double pairs = sequences ? 0 : pairs_in_sight(*this, rows[-1], most_keys());
  for (std::int64_t i = 0; sequences && i < sequences->count(); ++i) {
    pairs += pairs_in_sight(*this, sequences->queries(i), sequences->keys(i));
  }
  return pairs * heads * features;
}

Num Attention::scale() const {
  if (given_scale) return *given_scale;
  return depth() == 0 ? Num(1) : rsqrt(depth());  // Without features every product is 0, whatever its scale.
}

Num Attention::cache_scale(const Tensor& scales, const Dims& row) const {
  return scales ? scales.broadcast({row[1] / group()}) : Num::exact(1);
}

Sight Attention::sight_of(const Dims& row) const {
  std::int64_t keys = most_keys();
  std::int64_t position = row[-1] + (bottom_right ? keys - rows[-1] : 0);
  if (sequences) {
    const std::int64_t sequence = sequences->of_query(row[0]);
    keys = sequences->keys(sequence);
    position = row[0] + keys - sequences->query_starts[sequence + 1];
  }
  const std::int64_t first = std::clamp<std::int64_t>(position - left, 0, keys);
  return {keys, first, std::clamp(position + right + 1, first, keys)};
}

// A shorter axis, broadcast or of grouped heads, repeats each entry.
Dims Attention::batch_of(const Tensor& operand, const Dims& row) const {
  Dims batch = operand.shape().part(0, operand.rank() - 2);
  for (int axis = -batch.rank(); axis < 0; ++axis) batch[axis] = row[axis - 1] / (rows[axis - 1] / batch[axis]);
  return batch;
}

Dims Attention::query_of(const Dims& row) const {
  return sequences ? concat(row, 0) : concat(batch_of(query, row), row[-1], 0);
}

KeyRows Attention::keys_of(const Tensor& operand, const Dims& row) const {
  if (!sequences) return {concat(batch_of(operand, row), 0, 0), -2};
  const std::int64_t sequence = sequences->of_query(row[0]);
  const std::int64_t head = row[1] / group();
  if (sequences->pages.empty()) return {{sequences->key_starts[sequence], head, 0}, 0};
  return {{0, 0, head, 0}, 1, sequences->pages[sequence].data(), operand.size(1)};
}

IndexBox Attention::readers_of(const Tensor& operand, bool by_query, const Dims& at) const {
  if (sequences && by_query) return {at.part(0, 2), {1, 1}};
  if (sequences) {
    const std::int64_t sequence = sequences->of_key(at[0]);
    return {{sequences->query_starts[sequence], at[1] * group()}, {sequences->queries(sequence), group()}};
  }
  IndexBox readers{Dims::filled(rows.rank(), 0), rows};
  for (int axis = by_query ? -2 : -3; axis >= -operand.rank(); --axis) {
    readers.extent[axis + 1] /= std::max<std::int64_t>(operand.size(axis), 1);
    readers.first[axis + 1] = at[axis] * readers.extent[axis + 1];
  }
  return readers;
}

std::vector<AttrSpec> attention_attrs() {
  return {attr::flag("is_causal").or_else(false),  attr::real("scale").optional(),
          attr::integer("window_left").optional(), attr::integer("window_right").optional(),
          attr::real("softcap").optional(),        attr::flag("return_lse").or_else(false)};
}

void draw_attention_attrs(Draw& draw, std::int64_t keys) {
  if (draw.chance(0.4)) draw.attr("window_left", draw.size(keys + 1) - 1);
  if (draw.chance(0.2)) draw.attr("window_right", draw.size(keys + 1) - 1);
  if (draw.chance(0.3)) draw.attr("softcap", draw.pick({0.5, 2.0, 50.0}));
  if (draw.chance(0.4)) draw.attr("return_lse", true);
}

void define_attention_outputs(Problem& problem, const Attention& attention) {
  const Dims shape = concat(attention.rows, attention.width());
  SliceBox box(shape);
  box.cover({shape.rank() - 1});
  const auto compute = [=](const Dims& start, Slice& slice) {
    const AttentionRow row(attention, start.part(0, attention.rows.rank()));
    for_each_in_box(start, box.extent(), [&](const Dims& at) { slice.put(at, row.output(at[-1])); });
  };
  problem.output(shape, by_slice(box.axes(), attention.row_cost() + box.size(), compute)
                            .screened_by([=] { return screen_of_attention(attention); })
                            .with_products(attention.products(attention.depth() + attention.width())));
  if (!problem.has("return_lse") || !problem.flag("return_lse")) return;
  problem.output("lse", problem.dtype == DType::f64 ? DType::f64 : DType::f32, attention.rows,
                 by_element(1 + attention.most_keys() * (64.0 + attention.depth()),
                            [=](const Dims& row) { return AttentionRow(attention, row).log_sum_exp(); }));
}

}  // namespace opdiff
