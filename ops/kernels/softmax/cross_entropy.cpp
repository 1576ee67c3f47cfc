// cross_entropy, fused: it keeps four numbers a sample, and never stores the log-softmax.
#include "ops/kernels/softmax/cross_entropy.hpp"

#include "ops/kernels/movement/indexed.hpp"

namespace opdiff::kernels::cross_entropy {
namespace {

/// Of finding the target, and then its score.
constexpr Index kLookUpCost = 128;

struct Arguments {
  explicit Arguments(const Context& call) : context(call), input(call.input("input")) {
    require(input.rank() > 0, "input needs an axis of classes");
    class_axis = input.rank() == 1 ? 0 : 1;
    sample_axes = join(axis_range(0, class_axis), axis_range(class_axis + 1, input.rank()));
    const Tensor indices = context.any_input("target");
    require(indices.shape == pick(input.shape, sample_axes), "target must have the input's shape without the classes");
    target = indices.unsqueeze(class_axis);
    if (context.has_input("weight")) {
      weight = context.input("weight");
      require(weight.shape == Sizes{input.shape[class_axis]}, "weight must have one value for each class");
    }
    require(context.real("label_smoothing") >= 0 && context.real("label_smoothing") <= 1,
            "label_smoothing must be from 0 to 1");
    const std::string_view reduction = context.text("reduction");
    require(reduction == "mean" || reduction == "sum" || reduction == "none", "reduction must be mean, sum or none");
    reduces = reduction != "none";
    if (!reduces) output_shape = indices.shape;
  }

  template <class T>
  Loss<T> loss() const {
    using A = Acc<T>;
    void* samples = context.scratch("samples", target.count() * Index{sizeof(Sample<A>)});
    void* total_weight = context.text("reduction") == "mean" ? context.scratch("total weight", sizeof(A)) : nullptr;
    return {input.data<T>(),
            target.indices(),
            weight.data<T>(),
            static_cast<Sample<A>*>(samples),
            static_cast<A*>(total_weight),
            input.shape[class_axis],
            input.strides[class_axis],
            weight.strides.empty() ? 0 : weight.strides[0],
            context.integer("ignore_index"),
            static_cast<A>(context.real("label_smoothing"))};
  }

  /// On the input's axes, for a tensor with the output's shape.
  Sizes strides_of(const Tensor& result) const {
    return reduces ? Sizes(input.rank(), 0) : result.unsqueeze(class_axis).strides;
  }

  struct Strides {
    Sizes of[kOperands];
  };
  Strides strides(const Sizes& result, const Sizes& upstream) const {
    Sizes samples = contiguous_strides(target.shape);
    samples[class_axis] = 0;
    return {{input.strides, samples, target.strides, coordinate(input.rank(), class_axis), result, upstream}};
  }

  const Context& context;
  Tensor input, target, weight;
  Index class_axis;
  Sizes sample_axes, output_shape;
  bool reduces;
};

void forward(const Context& context) {
  const Arguments op(context);
  check_indices(context, op.target, op.input.shape[op.class_axis], context.integer("ignore_index"));
  const Tensor output = context.output("output", op.output_shape);
  const auto strides = op.strides(op.strides_of(output), Sizes(op.input.rank(), 0));
  visit_float(op.input.dtype, [&]<class T>() {
    const Loss<T> loss = op.loss<T>();
    reduce(context, op.input.shape, {op.class_axis}, strides.of, Normalize<T>{{}, loss}, kExpCost);
    if (loss.smoothing != 0) reduce(context, op.input.shape, {op.class_axis}, strides.of, Smooth<T>{{}, loss});
    reduce(context, op.target.shape, op.reduces ? op.sample_axes : Sizes{}, strides.of,
           Total<T>{{}, loss, output.data<T>()}, kLookUpCost);
  });
}

void backward(const Context& context) {
  const Arguments op(context);
  const Tensor upstream = context.grad_output(op.output_shape);
  const Tensor grad_input = context.gradient("input");
  const auto strides = op.strides(grad_input.strides, op.strides_of(upstream));
  visit_float(op.input.dtype, [&]<class T>() {
    for_each(context, walk(op.input.shape, strides.of, Order::kMemory),
             Gradient<T>{op.loss<T>(), upstream.data<T>(), grad_input.data<T>()}, {kExpCost});
  });
}

const Registration kCrossEntropy("cross_entropy", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::cross_entropy
