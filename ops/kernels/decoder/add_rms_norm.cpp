// add_rms_norm. Everything after the addition reads the sum as it is stored, so the addends may be overwritten.
#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels::add_rms_norm {
namespace {

// The outputs and gradients are all dense, and share kDense. A backward pass has the two upstream gradients where the
// forward pass has the two addends.
enum Operand { kFirst, kSecond, kDense, kWeight, kRow, kOperands };
using At = Offsets<kOperands>;

template <class T>
OPDIFF_HD Acc<T> weighted(Acc<T> x, const T* weight, const At& at) {
  return weight == nullptr ? x : x * static_cast<Acc<T>>(weight[at[kWeight]]);
}

template <class T>
struct AddAndNormalize : Sums<Acc<T>> {
  using A = Acc<T>;
  using State = typename Sums<A>::State;  // After `finish`, the scale.
  const T *input, *residual, *weight;
  T *output, *sum;
  A* scales;
  A count, eps;

  OPDIFF_HD T added(const At& at) const {
    return T(static_cast<A>(input[at[kFirst]]) + static_cast<A>(residual[at[kSecond]]));
  }
  OPDIFF_HD void add(State& squares, const At& at) const {
    const A x = added(at);
    squares[0] += x * x;
  }
  OPDIFF_HD void finish(State& squares, const At& row) const {
    scales[row[kRow]] = squares[0] = 1 / std::sqrt(squares[0] / count + eps);
  }
  OPDIFF_HD void apply(const State& scale, const At& at) const {
    const T x = added(at);
    sum[at[kDense]] = x;
    output[at[kDense]] = T(static_cast<A>(x) * weighted(scale[0], weight, at));
  }
};

template <class T>
struct Saved {
  using A = Acc<T>;
  const T *upstream, *sum;
  const A* scales;

  OPDIFF_HD A grad(const At& at) const { return upstream[at[kFirst]]; }
  OPDIFF_HD A normalized(const At& at) const { return static_cast<A>(sum[at[kDense]]) * scales[at[kRow]]; }
};

// A gradient that is not wanted is null.
template <class T>
struct AddendGradients : Sums<Acc<T>> {
  using A = Acc<T>;
  using State = typename Sums<A>::State;
  Saved<T> saved;
  const T *upstream_of_sum, *weight;
  T *grad_input, *grad_residual;
  A count;

  OPDIFF_HD void add(State& products, const At& at) const {
    products[0] += weighted(saved.grad(at), weight, at) * saved.normalized(at);
  }
  OPDIFF_HD void finish(State& products, const At& /*row*/) const { products[0] /= count; }
  OPDIFF_HD void apply(const State& mean, const At& at) const {
    const A across = weighted(saved.grad(at), weight, at) - saved.normalized(at) * mean[0];
    const T gradient = T(across * saved.scales[at[kRow]] + static_cast<A>(upstream_of_sum[at[kSecond]]));
    if (grad_input != nullptr) grad_input[at[kDense]] = gradient;
    if (grad_residual != nullptr) grad_residual[at[kDense]] = gradient;
  }
};

template <class T>
struct WeightGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  Saved<T> saved;
  T* grad_weight;

  OPDIFF_HD void add(State& sum, const At& at) const { sum[0] += saved.grad(at) * saved.normalized(at); }
  OPDIFF_HD void finish(State& sum, const At& column) const { grad_weight[column[kWeight]] = T(sum[0]); }
};

struct Rows {
  explicit Rows(const Context& context) : shape(context.any_input("input").shape), last(std::ssize(shape) - 1) {
    const Tensor residual = context.any_input("residual");
    require(last >= 0, "input needs at least one axis");
    require(residual.shape == shape && same(residual.dtype, context.any_input("input").dtype),
            "residual must have the input's shape and dtype");
    if (context.has_input("weight")) weight = context.input("weight");
    require(!context.has_input("weight") || weight.shape == Sizes{shape[last]},
            "weight must have one value for each place of the last axis");
    weight = weight.expand(shape);
    sum = context.output("sum", shape);
    const Sizes rows = sum.narrow(last, 0, lesser(shape[last], 1)).shape;
    scales = context.scratch("scales", acc_dtype(sum.dtype), rows).expand(shape);
  }

  Sizes shape;
  Index last;
  Tensor weight, sum, scales;
};

void forward(const Context& context) {
  const Rows rows(context);
  const Tensor input = context.input("input");
  const Tensor residual = context.input("residual");
  const Tensor output = context.output("output", rows.shape);
  if (output.count() == 0) return;
  visit_float(input.dtype, [&]<class T>() {
    using A = Acc<T>;
    reduce(context, rows.shape, {rows.last},
           {input.strides, residual.strides, output.strides, rows.weight.strides, rows.scales.strides},
           AddAndNormalize<T>{{},
                              input.data<T>(),
                              residual.data<T>(),
                              rows.weight.data<T>(),
                              output.data<T>(),
                              rows.sum.data<T>(),
                              rows.scales.data<A>(),
                              static_cast<A>(rows.shape[rows.last]),
                              static_cast<A>(context.real("eps"))},
           6);
  });
}

void backward(const Context& context) {
  const Rows rows(context);
  const Tensor upstream = context.grad_output(rows.shape);
  const Tensor of_sum = context.input("grad_output_sum");
  require(of_sum.shape == rows.shape, "grad_output_sum must have the input's shape");
  const auto wanted = [&](const char* name) { return context.wants_grad(name) ? context.gradient(name) : Tensor{}; };
  const Tensor grad_input = wanted("input"), grad_residual = wanted("residual"), grad_weight = wanted("weight");
  Sizes strides[] = {upstream.strides, of_sum.strides, rows.sum.strides, coordinate(rows.last + 1, rows.last),
                     rows.scales.strides};
  visit_float(upstream.dtype, [&]<class T>() {
    using A = Acc<T>;
    const Saved<T> saved{upstream.data<T>(), rows.sum.data<T>(), rows.scales.data<A>()};
    if (context.wants_grad("weight")) {
      reduce(context, rows.shape, axis_range(0, rows.last), strides,
             WeightGradient<T>{{}, saved, grad_weight.data<T>()}, 3);
    }
    // Last, since they may take the place of the upstream gradient.
    if (upstream.count() == 0 || !(context.wants_grad("input") || context.wants_grad("residual"))) return;
    strides[kWeight] = rows.weight.strides;
    reduce(context, rows.shape, {rows.last}, strides,
           AddendGradients<T>{{},
                              saved,
                              of_sum.data<T>(),
                              rows.weight.data<T>(),
                              grad_input.data<T>(),
                              grad_residual.data<T>(),
                              static_cast<A>(rows.shape[rows.last])},
           6);
  });
}

const Registration kAddRmsNorm("add_rms_norm", forward, backward, Mixing::kWideParameters);

}  // namespace
}  // namespace opdiff::kernels::add_rms_norm
