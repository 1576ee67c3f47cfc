// topk_routing: each row of logits becomes scores, and its k best experts are taken, with their scores as `values`.
//
// A kernel ranks the scores that it computed, so experts whose bounds overlap may come in either order, and so may a
// NaN. The backend's own `indices` are the answer if they are in range, distinct, and surely worse than none left out.
#include <numeric>

#include "reference/decoder/parameters.hpp"
#include "reference/elementwise/sigmoid.hpp"
#include "reference/softmax/softmax.hpp"

namespace opdiff::decoder {
namespace {

using Experts = std::vector<std::int64_t>;

struct Router {
  Tensor input, bias;
  std::int64_t k;
  bool by_softmax, renormalizes, sorted;

  std::vector<Num> scores(const Dims& first) const {
    std::vector<Num> row(input.size(-1));
    for (std::int64_t expert = 0; expert < std::ssize(row); ++expert) row[expert] = input(first.with(-1, expert));
    if (by_softmax) {
      const Softmax softmax([&](auto visit) { std::ranges::for_each(row, visit); });
      for (Num& x : row) x = staged(softmax.probability(x));
    } else {
      for (Num& x : row) x = staged(elementwise::sigmoid(x));
    }
    return row;
  }

  // Empty where there is no backend, or an index is out of range.
  Experts backends_choice(const Dims& first, const Slice& slice) const {
    Experts experts;
    for (std::int64_t place = 0; place < k; ++place) {
      const double index = slice.chosen("indices", first.with(-1, place)).value_or(-1);
      if (!(0 <= index && index < static_cast<double>(input.size(-1)))) return {};
      experts.push_back(static_cast<std::int64_t>(index));
    }
    return experts;
  }

  bool is_right(const Experts& experts, const std::vector<Num>& keys) const {
    std::vector<bool> taken(keys.size());
    for (const std::int64_t expert : experts) {
      if (taken[expert]) return false;
      taken[expert] = true;
    }
    Num rival = Num::exact(-HUGE_VAL);  // Of those that come later or not at all, the one with the highest lower end.
    const auto note = [&](const Num& key) {
      if (!key.is_undecidable() && key.lower() > rival.lower()) rival = key;
    };
    for (std::size_t expert = 0; expert < keys.size(); ++expert) {
      if (!taken[expert]) note(keys[expert]);
    }
    for (auto expert = experts.rbegin(); expert != experts.rend(); ++expert) {
      if (less(keys[*expert], rival) == Truth::yes) return false;
      if (sorted) note(keys[*expert]);
    }
    return !experts.empty();
  }

  // `keys` are the scores at first. The bias bears on the choice, and not on the values.
  Experts choose(std::vector<Num> keys, const Dims& first, const Slice& slice) const {
    for (std::int64_t expert = 0; bias && expert < std::ssize(keys); ++expert) {
      keys[expert] = staged(keys[expert] + bias(expert));
    }
    if (Experts theirs = backends_choice(first, slice); is_right(theirs, keys)) return theirs;
    Experts best(keys.size());
    std::iota(best.begin(), best.end(), 0);
    std::ranges::stable_sort(best, std::greater(), [&](std::int64_t expert) {
      return keys[expert].is_nan() ? HUGE_VALL : keys[expert].precise();
    });
    best.resize(k);
    return best;
  }
};

struct Route {
  std::vector<Num> scores;
  Experts experts;
  bool renormalizes;
  Num total;  // Of the chosen scores.

  Route(const Router& router, const Dims& first, const Slice& slice)
      : scores(router.scores(first)), experts(router.choose(scores, first, slice)), renormalizes(router.renormalizes) {
    Sum sum;
    for (const std::int64_t expert : experts) sum.add(scores[expert]);
    total = staged(sum.total());
  }

  // Some kernels leave a NaN, and others make it 0 so that a padded token adds nothing.
  Num value(std::int64_t place) const {
    const Num& score = scores[experts[place]];
    const Num weight = renormalizes ? score / total : score;
    return weight.is_nan() ? Num::undecidable() : weight;
  }

  // The gradients of all the scores, from those of the values.
  std::vector<Num> score_gradients(const Tensor& grad, const Dims& first) const {
    Sum shared;
    for (std::int64_t place = 0; place < std::ssize(experts); ++place) {
      shared.add(grad(first.with(-1, place)) * stored(value(place)));
    }
    std::vector<Num> gradients(scores.size());
    for (std::int64_t place = 0; place < std::ssize(experts); ++place) {
      const Num g = unless_infinite(grad(first.with(-1, place)));
      gradients[experts[place]] = renormalizes ? (g - unless_infinite(shared.total())) / stored(total) : g;
    }
    return gradients;
  }
};

void put_logit_gradients(const Router& router, const Tensor& grad, const Dims& first, Slice& slice) {
  const Route route(router, first, slice);
  const std::vector<Num> of_scores = route.score_gradients(grad, first);
  Sum products;
  for (const std::int64_t expert : route.experts) products.add(of_scores[expert] * stored(route.scores[expert]));
  // Kernels differ in how far through the row a NaN or an infinity spreads.
  const Num mean = products.total().is_finite() ? products.total() : Num::undecidable();
  for (std::int64_t expert = 0; expert < std::ssize(of_scores); ++expert) {
    const Num score = stored(route.scores[expert]);
    const Num& g = of_scores[expert];
    const Num gradient = router.by_softmax ? score * (g - mean) : g * (score * (1 - score));
    slice.put(first.with(-1, expert), gradient.is_nan() || !mean.is_finite() ? Num::undecidable() : gradient);
  }
}

void define_topk_routing(Problem& problem) {
  const Router router{problem.input("input"),      problem.input("bias"),
                      problem.integer("k"),        problem.text("score") == "softmax",
                      problem.flag("renormalize"), problem.flag("sorted")};
  require(router.input.rank() > 0, "the input needs an axis of experts");
  const std::int64_t experts = router.input.size(-1);
  require(1 <= router.k && router.k <= experts, "\"k\" is {}, but must be from 1 to the number of experts, {}",
          router.k, experts);
  require(experts <= kLargestSlice, "there are {} experts, which is past the limit of {}", experts, kLargestSlice);
  require_parameter(problem, router.bias, {experts});
  problem.default_fill(router.bias, Fill::normal(0, 0.1));
  const DType wide = problem.dtype == DType::f64 ? DType::f64 : DType::f32;
  problem.save_in(wide);

  const auto by_token = [&](auto formula) { return by_slice({router.input.rank() - 1}, 16.0 * experts, formula); };
  const auto by_place = [&](auto element) {
    return by_token([=](const Dims& first, Slice& slice) {
      const Route route(router, first, slice);
      for (std::int64_t place = 0; place < router.k; ++place) slice.put(first.with(-1, place), element(route, place));
    });
  };
  const Dims shape = router.input.shape().with(-1, router.k);
  problem.output("values", wide, shape, by_place(std::mem_fn(&Route::value)));
  problem.output("indices", DType::i64, shape, by_place([](const Route& route, std::int64_t place) {
                   return Num::exact(static_cast<double>(route.experts[place]));
                 }));
  const Tensor grad = problem.upstream();
  problem.gradient(router.input,
                   by_token([=](const Dims& first, Slice& slice) { put_logit_gradients(router, grad, first, slice); }));
}

void draw_topk_routing(Draw& draw) {
  const Dims tokens = draw_tokens(draw);
  const std::int64_t experts = draw.size(260);
  draw.input("input", concat(tokens, experts));
  if (draw.chance(0.3)) draw.input("bias", {experts}, {}, draw_parameter_dtype(draw));
  draw.attr("k", draw.size(std::min<std::int64_t>(experts, 12)));
  draw.attr("score", draw.pick({"softmax", "softmax", "sigmoid"}));
  draw.attr("renormalize", draw.chance(0.5));
  draw.attr("sorted", draw.chance(0.7));
}

const Registered topk_routing(
    {.name = "topk_routing",
     .summary = "For each row of logits, the k experts with the highest scores, and those scores in f32 or f64.",
     .inputs = {input::real("input"), input::real("bias").optional().of_any_float()},
     .attrs = {attr::integer("k"), attr::text("score", {"softmax", "sigmoid"}).or_else("softmax"),
               attr::flag("renormalize").or_else(false), attr::flag("sorted").or_else(true)},
     .define = define_topk_routing,
     .draw = draw_topk_routing});

}  // namespace
}  // namespace opdiff::decoder
