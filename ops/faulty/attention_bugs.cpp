// Defects in attention's masks, its log-sum-exp and its paged cache.
#include <numbers>
#include <utility>

#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"
#include "ops/kernels/attention/paged_attention.hpp"

namespace opdiff::faulty {
namespace {

using kernels::Attention;
using kernels::AttentionOutputs;
using kernels::PagedAttention;
using kernels::Sequence;

constexpr const char* kDenseAttention = "scaled_dot_product_attention";

void causal_off_by_one(const Context& context) {
  Attention op(context);
  if (context.flag("is_causal")) ++op.highest;
  op.attend(AttentionOutputs(context, op.output_shape));
}
const Planted causal_off_by_one_bug({.name = "causal-off-by-one",
                                     .defect = "lets each query of causal attention see the next key too",
                                     .ops = {kDenseAttention},
                                     .forward = causal_off_by_one});

void window_off_by_one(const Context& context) {
  Misread call(context);
  if (context.has_attr("window_left")) {
    call.set_integers("window_left", {std::max<Index>(context.integer("window_left") - 1, 0)});
  }
  call.run(right_forward);
}
const Planted window_off_by_one_bug({.name = "window-off-by-one",
                                     .defect = "counts a query's own position among the keys of its left window",
                                     .ops = {kDenseAttention, "varlen_attention", "paged_attention"},
                                     .forward = window_off_by_one});

void wrong_corner(const Context& context) {
  Misread call(context);
  call.set_integers("bottom_right", {0});
  call.run(right_forward);
}
const Planted wrong_corner_bug({.name = "causal-wrong-corner",
                                .defect = "starts a causal mask or a window at the top left, whatever it is asked",
                                .ops = {kDenseAttention},
                                .forward = wrong_corner});

void lse_in_base_two(const Context& context) {
  right_forward(context);
  const bool is_dense = context.op() == kDenseAttention;
  Sizes shape = is_dense ? Attention(context).output_shape : context.input("query").shape;
  if (!is_dense) shape.back() = context.any_input(context.has_input("value") ? "value" : "value_cache").size(-1);
  if (const auto lse = AttentionOutputs(context, shape).lse) {
    each_index(lse->shape, [&](const Sizes& at) { store(*lse, at, load(*lse, at) * std::numbers::log2e); });
  }
}
const Planted lse_in_base_two_bug({.name = "lse-in-base-2",
                                   .defect = "leaves attention's log-sum-exp in the base 2 that it was computed in",
                                   .ops = {kDenseAttention, "varlen_attention", "paged_attention"},
                                   .forward = lse_in_base_two});

void backward_without_cap(const Context& context) {
  Attention op(context);
  op.softcap = 0;
  op.differentiate(context.grad_output(op.output_shape),
                   [&](const std::string& name) { return context.gradient(name); });
}
const Planted backward_without_cap_bug({.name = "softcap-forward-only",
                                        .defect = "leaves attention's soft cap out of the backward pass",
                                        .ops = {kDenseAttention},
                                        .backward = backward_without_cap});

/// Gives the op a mask. `sees` takes a query and a key.
template <class Sees>
void mask_keys(const Context& context, Attention& op, Sees sees) {
  const Tensor seen = context.scratch("seen", plugin::kBool, {op.query.size(-2), op.key.size(-2)});
  each_index(seen.shape, [&](const Sizes& at) {
    seen.data<std::uint8_t>()[kernels::dot(at, seen.strides)] = sees(at[0], at[1]) ? 1 : 0;
  });
  op.mask = seen.expand(op.scores);
}

// Only the poison shows it, since any finite value would be multiplied by 0.
void whole_last_page(const Context& context) {
  const PagedAttention paged(context);
  const AttentionOutputs outputs(context, paged.output_shape);
  const Index page = paged.key_cache.size(1);
  for (Sequence sequence : paged.sequences) {
    const Index keys = std::exchange(sequence.keys, kernels::ceil_div(sequence.keys, page) * page);
    Attention op = paged.of(sequence);
    op.lowest -= sequence.keys - keys;
    op.highest -= sequence.keys - keys;
    mask_keys(context, op, [&](Index /*query*/, Index key) { return key < keys; });
    op.attend(sequence.outputs_of(outputs));
  }
}
const Planted whole_last_page_bug({.name = "paged-reads-past-length",
                                   .defect = "loads the whole of a last page, and only weighs its tail by 0",
                                   .ops = {"paged_attention"},
                                   .forward = whole_last_page});

void pages_in_order(const Context& context) {
  PagedAttention paged(context);
  const Tensor given = paged.page_table;
  paged.page_table = context.scratch("pages", plugin::kI64, given.shape);
  each_index(given.shape, [&](const Sizes& at) {
    const Index first = given.indices()[at[0] * given.strides[0]];
    paged.page_table.data<Index>()[kernels::dot(at, paged.page_table.strides)] =
        (first + at[1]) % std::max<Index>(paged.key_cache.size(0), 1);
  });
  const AttentionOutputs outputs(context, paged.output_shape);
  for (const Sequence& sequence : paged.sequences) paged.of(sequence).attend(sequence.outputs_of(outputs));
}
const Planted pages_in_order_bug({.name = "pages-in-order",
                                  .defect = "looks up a sequence's first page, and takes those after it in the cache",
                                  .ops = {"paged_attention"},
                                  .forward = pages_in_order});

// As in github.com/flashinfer-ai/flashinfer/issues/4972. That span holds a tile's keys only if the mask is causal.
void split_window(const Context& context) {
  if (!context.has_attr("window_left")) return right_forward(context);
  constexpr Index kTile = 128;
  const PagedAttention paged(context);
  const AttentionOutputs outputs(context, paged.output_shape);
  const Index span = std::min(context.integer("window_left"), Attention::kNoLimit) + kTile;
  for (const Sequence& sequence : paged.sequences) {
    Attention op = paged.of(sequence);
    mask_keys(context, op, [&](Index query, Index key) {
      return key < std::max<Index>(query / kTile * kTile + op.lowest, 0) + span;
    });
    op.attend(sequence.outputs_of(outputs));
  }
}
const Planted split_window_bug({.name = "paged-split-window",
                                .defect = "splits only a window and a tile of keys among blocks, causal or not",
                                .ops = {"paged_attention"},
                                .forward = split_window});

}  // namespace
}  // namespace opdiff::faulty
