// topk_routing, with a step for each token. The experts come sorted, the lowest index first among equals, and NaN last.
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels::routing {
namespace {

// kPlaces is a token's offset in `values` and `indices`, and kExperts that in a dense tensor of the input's shape.
enum Operand { kLogits, kPlaces, kExperts, kUpstream, kOperands };
using At = Offsets<kOperands>;

template <class T>
struct Router {
  using A = Acc<T>;
  const T* logits;
  Index experts, stride, k;
  bool by_softmax, renormalizes;

  struct Token {
    const T* logits;
    Index stride;
    bool by_softmax;
    A top, total;

    OPDIFF_HD A logit(Index expert) const { return logits[expert * stride]; }
    OPDIFF_HD A score(Index expert) const {
      const A power = std::exp(by_softmax ? logit(expert) - top : -logit(expert));
      return by_softmax ? power / total : 1 / (1 + power);
    }
  };

  OPDIFF_HD Token token(const At& at) const {
    Token row{logits + at[kLogits], stride, by_softmax, -INFINITY, 0};
    if (!by_softmax) return row;
    for (Index expert = 0; expert < experts; ++expert) row.top = std::fmax(row.top, row.logit(expert));
    for (Index expert = 0; expert < experts; ++expert) row.total += std::exp(row.logit(expert) - row.top);
    return row;
  }
};

template <class T>
struct Choose {
  using A = Acc<T>;
  Router<T> router;
  const T* bias;
  Index bias_stride;
  A* values;
  Index* indices;

  // Each expert is met once, and pushes into the best so far, so none can be taken twice. `values` holds their keys.
  OPDIFF_HD void operator()(const At& at) const {
    const auto token = router.token(at);
    A* const best = values + at[kPlaces];
    Index* const chosen = indices + at[kPlaces];
    for (Index expert = 0; expert < router.experts; ++expert) {
      A key = token.score(expert) + (bias == nullptr ? 0 : static_cast<A>(bias[expert * bias_stride]));
      if (std::isnan(key)) key = -INFINITY;
      if (expert >= router.k && !(best[router.k - 1] < key)) continue;
      Index place = lesser(expert, router.k - 1);
      for (; place > 0 && best[place - 1] < key; --place) {
        best[place] = best[place - 1];
        chosen[place] = chosen[place - 1];
      }
      best[place] = key;
      chosen[place] = expert;
    }
    A total = 0;
    for (Index place = 0; place < router.k; ++place) total += best[place] = token.score(chosen[place]);
    for (Index place = 0; router.renormalizes && place < router.k; ++place) best[place] /= total;
  }
};

template <class T>
struct LogitGradients {
  using A = Acc<T>;
  Router<T> router;
  const A *values, *upstream;
  Index upstream_stride;
  const Index* indices;
  T* gradients;

  // With `pull` a value times its upstream gradient less their mean, a chosen logit gets that, times 1 - score for a
  // sigmoid. The mean counts only if the values were divided by a sum, of the chosen or of all.
  OPDIFF_HD void operator()(const At& at) const {
    const auto token = router.token(at);
    const A* const value = values + at[kPlaces];
    const A* const grad = upstream + at[kUpstream];
    T* const row = gradients + at[kExperts];
    A mean = 0;
    if (router.by_softmax || router.renormalizes) {
      for (Index place = 0; place < router.k; ++place) mean += grad[place * upstream_stride] * value[place];
    }
    const bool reaches_all = router.by_softmax && !router.renormalizes;
    for (Index expert = 0; expert < router.experts; ++expert) {
      row[expert] = T(reaches_all ? -mean * token.score(expert) : A{0});
    }
    for (Index place = 0; place < router.k; ++place) {
      const Index expert = indices[at[kPlaces] + place];
      const A pull = value[place] * (grad[place * upstream_stride] - mean);
      row[expert] = T(router.by_softmax ? pull : pull * (1 - token.score(expert)));
    }
  }
};

struct Routing {
  explicit Routing(const Context& context) : input(context.input("input")), score(context.text("score")) {
    require(input.rank() > 0, "input needs an axis of experts");
    const Index k = context.integer("k");
    require(1 <= k && k <= input.size(-1), "k must be from 1 to the number of experts");
    require(score == "softmax" || score == "sigmoid", "score must be softmax or sigmoid");
    if (context.has_input("bias")) bias = context.input("bias");
    require(!context.has_input("bias") || bias.shape == Sizes{input.size(-1)}, "bias needs one value for each expert");
    const Sizes shape = input.narrow(input.rank() - 1, 0, k).shape;
    values = context.output("values", acc_dtype(input.dtype), shape);
    indices = context.output("indices", plugin::kI64, shape);
  }

  template <class T>
  Router<T> router(const Context& context) const {
    return {input.data<T>(), input.size(-1),     input.strides.back(),
            values.size(-1), score == "softmax", context.flag("renormalize")};
  }

  template <class Body>
  void for_each_token(const Context& context, const Sizes& upstream_strides, const Body& body) const {
    const Sizes tokens = input.narrow(input.rank() - 1, 0, 1).shape;
    for_each(context, walk(tokens, {input.strides, values.strides, contiguous_strides(input.shape), upstream_strides}),
             body, {16 * input.size(-1)});
  }

  Tensor input, bias, values, indices;
  std::string_view score;
};

void forward(const Context& context) {
  const Routing op(context);
  visit_float(op.input.dtype, [&]<class T>() {
    op.for_each_token(context, op.values.strides,
                      Choose<T>{op.router<T>(context), op.bias.data<T>(), op.bias.rank() == 0 ? 0 : op.bias.strides[0],
                                op.values.data<Acc<T>>(), op.indices.data<Index>()});
  });
}

void backward(const Context& context) {
  const Routing op(context);
  const Tensor upstream = context.grad_output(op.values.dtype, op.values.shape);
  const Tensor gradients = context.gradient("input");
  visit_float(op.input.dtype, [&]<class T>() {
    op.for_each_token(context, upstream.strides,
                      LogitGradients<T>{op.router<T>(context), op.values.data<Acc<T>>(), upstream.data<Acc<T>>(),
                                        upstream.strides.back(), op.indices.data<Index>(), gradients.data<T>()});
  });
}

const Registration kTopkRouting("topk_routing", forward, backward, Mixing::kWideParameters);

}  // namespace
}  // namespace opdiff::kernels::routing
