// Defects in pooling, and in writes that go by an index.
#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

struct WindowAxis {
  Index size, kernel, stride, padding, dilation;
};

WindowAxis window_axis(const Context& context, Index axis) {
  const Tensor input = context.input("input");
  const auto argument = [&](const char* name, Index absent) {
    return context.has_attr(name) ? context.per_axis(name, input.rank() - 2)[axis - 2] : absent;
  };
  const Index kernel = argument("kernel_size", 0);
  return {input.size(axis), kernel, argument("stride", kernel), argument("padding", 0), argument("dilation", 1)};
}

// The output's shape. With `drops`, no window starts past the input.
Sizes pooled_shape(const Context& context, bool drops) {
  Sizes shape = context.input("input").shape;
  for (Index axis = 2; axis < std::ssize(shape); ++axis) {
    const auto [size, kernel, stride, padding, dilation] = window_axis(context, axis);
    const Index slack = size + 2 * padding - (kernel - 1) * dilation - 1;
    shape[axis] = (slack + (context.flag("ceil_mode") ? stride - 1 : 0)) / stride + 1;
    if (drops && (shape[axis] - 1) * stride >= size + padding) --shape[axis];
  }
  return shape;
}

void ceil_mode_window(const Context& context) {
  const Sizes shape = pooled_shape(context, false);
  if (shape == pooled_shape(context, true)) return right_forward(context);
  kernels::fill(context, context.output("output", shape), 0);  // The shape is judged before any value.
}
const Planted ceil_mode_window_bug({.name = "ceil-mode-window",
                                    .defect = "keeps a last window that starts in the padding",
                                    .ops = {"max_pool", "avg_pool"},
                                    .forward = ceil_mode_window});

void ceil_mode_divisor(const Context& context) {
  Misread call(context);
  const Index axes = context.input("input").rank() - 2;
  if (context.flag("count_include_pad") && !context.has_attr("divisor_override") && axes > 1) {
    call.set_integers("divisor_override", {kernels::element_count(context.per_axis("kernel_size", axes))});
  }
  call.run(right_forward);
}
const Planted ceil_mode_divisor_bug({.name = "ceil-mode-divisor",
                                     .defect = "divides a last window that overhangs the padding by the whole kernel",
                                     .ops = {"avg_pool"},
                                     .forward = ceil_mode_divisor});

void max_pool_nan(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor seen = context.scratch("seen", input.dtype, input.shape);
  each_index(input.shape, [&](const Sizes& at) { store(seen, at, std::fmax(load(input, at), -HUGE_VAL)); });
  Misread call(context);
  call.set_input("input", seen);
  call.run(right_forward);
}
const Planted max_pool_nan_bug({.name = "max-pool-nan",
                                .defect = "compares with > alone, so a window's NaN is lost",
                                .ops = {"max_pool", "adaptive_max_pool"},
                                .forward = max_pool_nan});

void max_pool_ties(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor output = context.output("output", pooled_shape(context, true));
  const Tensor upstream = context.grad_output(output.shape);
  const Tensor gradient = context.gradient("input");
  std::vector<double> sums(input.count());
  Sizes taps{1, 1};
  for (Index axis = 2; axis < input.rank(); ++axis) taps.push_back(window_axis(context, axis).kernel);
  each_index(output.shape, [&](const Sizes& out) {
    each_index(taps, [&](const Sizes& tap) {
      Sizes at = out;
      for (Index axis = 2; axis < input.rank(); ++axis) {
        const WindowAxis window = window_axis(context, axis);
        at[axis] = out[axis] * window.stride - window.padding + tap[axis] * window.dilation;
        if (!kernels::within(at[axis], window.size)) return;
      }
      const double x = load(input, at);
      if (x == load(output, out) || std::isnan(x)) sums[kernels::dot(at, gradient.strides)] += load(upstream, out);
    });
  });
  for (Index offset = 0; offset < gradient.count(); ++offset) store(gradient, offset, sums[offset]);
}
const Planted max_pool_ties_bug({.name = "max-pool-ties",
                                 .defect = "sends a window's whole gradient to each of its tied maxima",
                                 .ops = {"max_pool"},
                                 .backward = max_pool_ties});

void colliding_writes(const Context& context) {
  const bool by_slice = context.op() == "index_add";
  const Tensor input = context.input("input");
  right_forward(context);
  if (input.rank() == 0) return;
  const Tensor output = context.output("output", input.shape);
  const Tensor terms = context.input(by_slice ? "source" : "src");
  const Index dim = kernels::wrap_axis(context.integer("dim"), input.rank());
  Tensor index = context.any_input("index");
  if (by_slice) index = index.unsqueeze(index.rank(), input.rank() - 1 - dim).expand(terms.shape);
  const double alpha = by_slice ? context.real("alpha") : 1;
  each_index(index.shape, [&](const Sizes& at) {
    Sizes target = at;
    target[dim] = index.indices()[kernels::dot(at, index.strides)];
    store(output, target, load(input, target) + alpha * load(terms, at));
  });
}
const Planted colliding_writes_bug({.name = "colliding-writes",
                                    .defect = "adds without an atomic, so of writes that collide only one counts",
                                    .ops = {"scatter_add", "index_add"},
                                    .forward = colliding_writes});

}  // namespace
}  // namespace opdiff::faulty
