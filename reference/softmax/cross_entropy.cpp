// cross_entropy: with p the softmax over the C classes, t the target and s the label smoothing, a sample's loss is
//   -(1 - s) * weight[t] * log p[t] - s / C * sum over c of weight[c] * log p[c],
// or 0 if t is `ignore_index`. The mean divides by the sum of weight[t] over the samples that count.
#include "reference/softmax/softmax.hpp"

namespace opdiff {
namespace {

struct Loss {
  Tensor input;
  Tensor target;
  Tensor weight;
  int class_axis;
  Groups samples;
  std::int64_t ignored;
  double smoothing;

  std::int64_t classes() const { return input.size(class_axis); }
  Dims sample_of(const Dims& index) const { return concat(index.part(0, class_axis), index.from(class_axis + 1)); }
  Dims index_of(const Dims& sample, std::int64_t c) const {
    return concat(sample.part(0, class_axis), c, sample.from(class_axis));
  }
  Num weighted(std::int64_t c, const Num& x) const { return weight ? weight(c) * x : x; }

  template <class Sample>
  Num of(const Sample& sample) const {
    const std::int64_t t = target.integer(sample);
    if (t == ignored) return 0;
    const Softmax softmax = Softmax::of(input, samples, visited_like(sample, index_of(sample, 0), input));
    const auto surprise = [&](std::int64_t c) {
      return weighted(c, -staged(softmax.log_probability(input(index_of(sample, c)))));
    };
    if (smoothing == 0) return surprise(t);
    Sum all;
    for (std::int64_t c = 0; c < classes(); ++c) all.add(surprise(c));
    return staged((Num(1) - smoothing) * surprise(t)) + staged(Num(smoothing) / classes() * all.total());
  }

  template <class Manner>
  Num total(const Manner& manner) const {
    Sum sum;
    for (const Dims& sample : Indices(target.shape())) {
      if (target.integer(sample) != ignored) sum.add(of(visited_like(manner, sample, target)));
    }
    return sum.total();
  }

  Num total_weight() const {
    Sum sum;
    std::int64_t count = 0;
    for (const Dims& sample : Indices(target.shape())) {
      const std::int64_t t = target.integer(sample);
      if (t == ignored) continue;
      ++count;
      if (weight) sum.add(weight(t));
    }
    return staged(weight ? unless_infinite(sum.total()) : Num(count));
  }

  // The factor of -log p[c] in a sample's loss.
  Num share(std::int64_t c, std::int64_t t) const {
    if (smoothing == 0) return c == t ? weighted(c, 1) : 0;
    const Num spread = Num(smoothing) / classes();
    return weighted(c, c == t ? Num(1) - smoothing + spread : spread);
  }
};

// The gradient of one sample's logits, given that of its loss.
class SampleGradient {
 public:
  template <class First>
  SampleGradient(const Loss& loss, const First& first, const Num& upstream)
      : loss_(loss),
        softmax_(Softmax::of(loss.input, loss.samples, first)),
        target_(loss.target.integer(loss.sample_of(first))),
        upstream_(unless_infinite(upstream)) {
    if (target_ == loss.ignored) return;
    if (loss.smoothing == 0) {
      total_ = pull(target_);
      return;
    }
    Sum sum;
    for (std::int64_t c = 0; c < loss.classes(); ++c) sum.add(pull(c));
    total_ = sum.total();
  }

  Num at(const Dims& index) const {
    const Num p = exp(staged(softmax_.log_probability(loss_.input(index))));
    // Some kernels skip an ignored sample, and others multiply it by 0.
    if (target_ == loss_.ignored) return p.is_finite() ? Num() : Num::undecidable();
    return p * total_ - pull(index[loss_.class_axis]);
  }

  NumVector at(const IndexVector& indices) const {
    const NumVector p = exp(staged(softmax_.log_probability(loss_.input(indices))));
    if (target_ == loss_.ignored) return p.zeroed();
    // Without weights, which a screen does not take, only the target's pull differs.
    const std::int64_t lane = target_ - indices[loss_.class_axis];
    NumVector pulls = pull(target_ == 0 ? 1 : 0);
    if (0 <= lane && lane < indices.count) pulls.set(static_cast<int>(lane), pull(target_));
    return p * total_ - pulls;
  }

 private:
  Num pull(std::int64_t c) const { return staged(unless_infinite(loss_.share(c, target_)) * upstream_); }

  const Loss& loss_;
  Softmax softmax_;
  std::int64_t target_;
  Num upstream_;
  Num total_;
};

Slicing gradient(const Loss& loss, const Tensor& grad, bool mean) {
  SliceBox box = loss.samples.slice_box();
  // Each slice of a mean reads every target, so fewer and larger ones are cheaper.
  if (mean && box.size() == loss.classes()) box.cover_from(0);
  const double cost = loss.samples.cost() + 2 * kGroupElementCost * box.size();
  const auto upstream_of_mean = [=] { return mean ? grad.flat(0) / loss.total_weight() : Num(); };
  // The result refers to `own`, which lives in the output's Slicing.
  const auto summary_with = [mean, grad](const Loss& own, const Num& of_mean) {
    return [=, &own](const auto& first) {
      return SampleGradient(own, first, mean ? of_mean : grad.broadcast(own.sample_of(first)));
    };
  };
  const auto element = [](const auto& at, const SampleGradient& sample) { return sample.at(at); };
  const auto compute = [=](const Dims& start, Slice& slice) {
    loss.samples.put(start, box.extent(), slice, summary_with(loss, upstream_of_mean()), element);
  };
  return by_slice(box.axes(), cost + (mean ? element_count(loss.target.shape()) : 0), compute).screened_by([=] {
    if (loss.weight || element_count(loss.target.shape()) > kLargestSlice) return Screen();
    return loss.samples.screen_of(summary_with(loss, upstream_of_mean()), element);
  });
}

void define(Problem& problem) {
  const Tensor input = problem.input("input");
  require(input.rank() > 0, "\"input\" needs an axis of classes");
  const int class_axis = input.rank() == 1 ? 0 : 1;
  const Loss loss{.input = input,
                  .target = problem.input("target"),
                  .weight = problem.input("weight"),
                  .class_axis = class_axis,
                  .samples = Groups::along(input.shape(), class_axis),
                  .ignored = problem.integer("ignore_index"),
                  .smoothing = problem.real("label_smoothing")};
  const Dims samples = loss.sample_of(input.shape());
  require(loss.target.shape() == samples, "\"target\" has the shape {}, but needs {}: one class index for each sample",
          to_string(loss.target.shape()), to_string(samples));
  require(!loss.weight || loss.weight.shape() == Dims{loss.classes()}, "\"weight\" needs the shape [{}]",
          loss.classes());
  require(0 <= loss.smoothing && loss.smoothing <= 1, "\"label_smoothing\" is {}, but must be from 0 to 1",
          loss.smoothing);
  problem.require_indices(loss.target, 0, loss.classes() - 1, loss.ignored);
  problem.default_fill(loss.weight, Fill::uniform(0.5, 2));

  const bool mean = problem.text("reduction") == "mean";
  if (problem.text("reduction") == "none") {
    problem.output(samples, by_element_with_vector_terms(samples, loss.samples.cost(), loss.samples.contiguous_length(),
                                                         [=](const auto& sample) { return loss.of(sample); }));
  } else {
    const auto total = [=](const auto& at) { return mean ? loss.total(at) / loss.total_weight() : loss.total(at); };
    problem.output({}, by_element_with_vector_terms({}, (loss.samples.cost() + 1) * element_count(samples),
                                                    loss.samples.contiguous_length(), total));
  }
  problem.gradient(input, gradient(loss, problem.upstream(), mean));
}

void draw(Draw& draw) {
  Dims samples = draw.sizes(static_cast<int>(draw.between(0, 3)), 5);
  if (samples.rank() > 0) samples[0] = draw.size_or_zero(12);
  const std::int64_t classes = draw.size(samples.rank() > 1 ? 40 : 600);
  draw.input("input", samples.rank() == 0 ? Dims{classes} : concat(samples[0], classes, samples.from(1)));
  const std::int64_t ignored = draw.chance(0.5) ? -100 : draw.between(-1, classes - 1);
  draw.input("target", samples, Fill::integers(ignored == -1 ? -1 : 0, classes - 1), DType::i64);
  if (ignored != -100) draw.attr("ignore_index", ignored);
  if (draw.chance(0.4)) draw.input("weight", {classes}, Fill::uniform(0.1, 3));
  if (draw.chance(0.4)) draw.attr("label_smoothing", draw.pick({0.1, 0.5, 1.0}));
  draw.attr("reduction", draw.pick({"mean", "sum", "none"}));
}

const Registered cross_entropy(
    {.name = "cross_entropy",
     .summary = "The negative log-softmax of each sample's target class, given by its index.",
     .inputs = {input::real("input"), input::index("target"), input::real("weight").optional()},
     .attrs = {attr::integer("ignore_index").or_else(-100),
               attr::text("reduction", {"mean", "sum", "none"}).or_else("mean"),
               attr::real("label_smoothing").or_else(0.0)},
     .define = define,
     .draw = draw});

}  // namespace
}  // namespace opdiff
