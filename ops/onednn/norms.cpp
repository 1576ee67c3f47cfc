// batch_norm and layer_norm.
#include "ops/arguments/norms.hpp"
#include "ops/common/batch_norm.hpp"
#include "ops/onednn/scaled.hpp"

namespace opdiff::onednn {
namespace {

using Flags = dnnl::normalization_flags;

/// A norm's tensors, in the shapes that its primitive takes.
struct Norm {
  Sizes shape;
  Desc data;
  Tensor output, mean, variance;
  /// The statistics are given, and not computed.
  bool given = false;
  /// Adds what else the forward pass does.
  std::function<void()> after_forward;
};

Tensor gradient(Plan& plan, const std::string& name, const Sizes& shape) {
  return Builder::tensor(plan.gradient(name).reshaped(shape));
}

template <class Forward, class Backward>
void add_norm(Plan& plan, Builder& builder, const Library& library, const Norm& norm) {
  const common::Call& call = plan.call();
  const auto read = [&](const char* name) {
    const Operand operand = plan.input(name);
    return operand.shape == norm.shape ? Builder::tensor(operand) : builder.reshaped(operand, norm.shape);
  };
  const std::int64_t channels = norm.shape[1];
  const bool scales = call.has_input("weight");
  const bool shifts = call.has_input("bias");
  const Flags flags = (norm.given ? Flags::use_global_stats : Flags::none) | (scales ? Flags::use_scale : Flags::none) |
                      (shifts ? Flags::use_shift : Flags::none);
  const auto eps = static_cast<float>(call.real("eps"));

  Builder::Arguments reads{{DNNL_ARG_SRC, read("input")}};
  Builder::Arguments writes{{DNNL_ARG_DST, norm.output}};
  const Builder::Arguments statistics{{DNNL_ARG_MEAN, norm.mean}, {DNNL_ARG_VARIANCE, norm.variance}};
  if (scales) reads[DNNL_ARG_SCALE] = builder.reshaped(plan.input("weight"), {channels});
  if (shifts) reads[DNNL_ARG_SHIFT] = builder.reshaped(plan.input("bias"), {channels});
  // Only training gives out the statistics that it computes.
  const auto kind =
      call.has_input("running_mean") && !norm.given ? dnnl::prop_kind::forward_training : builder.propagation();
  if (norm.given || kind == dnnl::prop_kind::forward_training) {
    (norm.given ? reads : writes).insert(statistics.begin(), statistics.end());
  }
  const auto forward = library.forward_alike<Forward>(std::tuple(kind), norm.data, eps, flags);
  builder.add("output", forward, reads, writes);
  if (norm.after_forward) norm.after_forward();

  if (!plan.begin_backward()) return;
  reads.insert(statistics.begin(), statistics.end());
  if (DNNL_VERSION_MAJOR >= 3) reads.erase(DNNL_ARG_SHIFT);  // Version 2 wants it, though no gradient depends on it.
  reads[DNNL_ARG_DIFF_DST] = read("grad_output");
  writes = {{DNNL_ARG_DIFF_SRC, gradient(plan, "input", norm.shape)}};
  if (scales) writes[DNNL_ARG_DIFF_SCALE] = gradient(plan, "weight", {channels});
  if (shifts) writes[DNNL_ARG_DIFF_SHIFT] = gradient(plan, "bias", {channels});
  const auto gradients = scales || shifts ? dnnl::prop_kind::backward : dnnl::prop_kind::backward_data;
  builder.add("grad_input", library.backward_alike<Backward>(forward, gradients, norm.data, eps, flags), reads, writes);
}

/// running = (1 - momentum) * running + factor * statistic, which oneDNN leaves to the caller.
void add_moving_average(Builder& builder, const Library& library, const Operand& running, double momentum,
                        const Tensor& statistic, double factor) {
  const Tensor earlier = scaled(builder, library, Builder::tensor(running), running.shape, 1 - momentum);
  const Tensor latest = scaled(builder, library, statistic, running.shape, factor);
  builder.add(running.name,
              library.forward<dnnl::binary>(Algorithm::binary_add, earlier.desc, latest.desc, latest.desc),
              {{DNNL_ARG_SRC_0, earlier}, {DNNL_ARG_SRC_1, latest}}, {{DNNL_ARG_DST, Builder::tensor(running)}});
}

void decline_empty_sums(const Plan& plan, const Operand& input) {
  plugin::supported_if(!input.empty() || !(plan.call().wants_grad("weight") || plan.call().wants_grad("bias")),
                       "oneDNN does not define a sum over an empty axis");
}

void plan_batch_norm(Plan& plan, const Library& library) {
  const common::BatchNorm batch(plan);
  const Sizes& shape = batch.input.shape;
  decline_empty_sums(plan, batch.input);
  Builder builder(plan, library);
  if (builder.offer_layouts(shape)) return;
  const auto statistic = [&](const std::string& name) {
    return batch.training ? builder.temporary(name, in_f32({shape[1]}))
                          : Builder::tensor(plan.input("running_" + name));
  };
  Norm norm{
      shape,          builder.data(shape), builder.activation("output", shape), statistic("mean"), statistic("var"),
      !batch.training};
  if (batch.training && batch.has_running && !batch.input.empty()) {
    norm.after_forward = [&] {
      // oneDNN's variance is the biased one, and the running variance is not.
      const double unbiased = static_cast<double>(batch.count) / static_cast<double>(batch.count - 1);
      const double momentum = batch.momentum;
      add_moving_average(builder, library, plan.input("running_mean"), momentum, norm.mean, momentum);
      add_moving_average(builder, library, plan.input("running_var"), momentum, norm.variance, momentum * unbiased);
    };
  }
  add_norm<dnnl::batch_normalization_forward, dnnl::batch_normalization_backward>(plan, builder, library, norm);
}

void plan_layer_norm(Plan& plan, const Library& library) {
  const Operand input = plan.input("input");
  const std::size_t first = arguments::first_normalized_axis(plan.call());
  decline_empty_sums(plan, input);
  Builder builder(plan, library);
  // oneDNN normalizes the last axis alone.
  const Sizes rows{common::size_between(input.shape, 0, first),
                   common::size_between(input.shape, first, input.shape.size())};
  const Desc per_row = in_f32({rows[0]});
  add_norm<dnnl::layer_normalization_forward, dnnl::layer_normalization_backward>(
      plan, builder, library,
      {rows, builder.data(rows), Builder::tensor(plan.output("output", input.shape).reshaped(rows)),
       builder.temporary("mean", per_row), builder.temporary("var", per_row)});
}

const Offer batch_norm("batch_norm", plan_batch_norm);
const Offer layer_norm("layer_norm", plan_layer_norm);

}  // namespace
}  // namespace opdiff::onednn
