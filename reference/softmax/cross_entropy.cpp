// cross_entropy's arguments and outputs. Its formulas are in the header.
#include "reference/softmax/cross_entropy.hpp"

namespace opdiff {
namespace {

Slicing gradient(const Loss& loss, const Tensor& grad, bool mean) {
  SliceBox box = loss.samples.slice_box();
  // Each slice of a mean reads every target, so fewer and larger ones are cheaper.
  if (mean && box.size() == loss.classes()) box.cover_from(0);
  const double cost = loss.samples.cost() + 2 * kGroupElementCost * box.size();
  const auto compute = [=](const Dims& start, Slice& slice) {
    const auto element = [&](const Dims& at, const SampleGradient& sample) {
      return sample.at(at, sample.pull(at[loss.class_axis]));
    };
    loss.samples.put(start, box.extent(), slice, sample_gradients(loss, grad, mean), element);
  };
  return by_slice(box.axes(), cost + (mean ? element_count(loss.target.shape()) : 0), compute).screened_by([=] {
    return screen_of_loss_gradient(loss, grad, mean);
  });
}

void define_cross_entropy(Problem& problem) {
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
          loss.target.shape(), samples);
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

void draw_cross_entropy(Draw& draw) {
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
     .define = define_cross_entropy,
     .draw = draw_cross_entropy});

}  // namespace
}  // namespace opdiff
