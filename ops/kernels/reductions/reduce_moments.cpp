// sum, mean and var.
#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/reductions/statistic.hpp"

namespace opdiff::kernels::moments {
namespace {

/// The factor of each term. For the mean of no elements it is infinite, and 0 times that is the NaN that is due.
double weight(const Context& context, const ReducedAxes& rows) {
  return context.op() == "mean" ? 1 / static_cast<double>(rows.length()) : 1;
}

template <class A>
struct Scale {
  A factor;

  OPDIFF_HD A operator()(A x) const { return factor * x; }
};

void sum_forward(const Context& context) {
  const ReducedAxes rows(context);
  sum_into(context, rows.aligned(context.output("output", rows.output_shape)), rows.input, weight(context, rows));
}

void sum_backward(const Context& context) {
  const ReducedAxes rows(context);
  const Tensor upstream = rows.aligned(context.grad_output(rows.output_shape));
  visit_float(upstream.dtype, [&]<class T>() {
    map<T>(context, Scale<Acc<T>>{static_cast<Acc<T>>(weight(context, rows))}, context.gradient("input"), upstream);
  });
}

/// Welford's update and Chan's merge: only deviations are squared, so a common offset cancels before it can hurt.
template <class A>
struct Variance {
  A freedom;
  A mean = 0;
  A squares = 0;
  Index count = 0;

  OPDIFF_HD void add(A x) {
    const A deviation = x - mean;
    mean += deviation / static_cast<A>(++count);
    squares += deviation * (x - mean);
  }
  OPDIFF_HD void merge(const Variance& more) {
    if (more.count == 0) return;
    const A gap = more.mean - mean;
    const A shift = gap * (static_cast<A>(more.count) / static_cast<A>(count + more.count));
    squares += more.squares + shift * static_cast<A>(count) * gap;
    mean += shift;
    count += more.count;
  }
  OPDIFF_HD A value() const { return squares / freedom; }
  OPDIFF_HD A gradient(A x, A upstream) const { return 2 / freedom * upstream * (x - mean); }
};

double freedom(const Context& context, const ReducedAxes& rows) {
  return std::max(0.0, static_cast<double>(rows.length()) - context.real("correction"));
}

void var_forward(const Context& context) {
  const ReducedAxes rows(context);
  statistic_forward<Variance>(context, rows, freedom(context, rows));
}

void var_backward(const Context& context) {
  const ReducedAxes rows(context);
  statistic_backward<Variance>(context, rows, freedom(context, rows));
}

const Registration kSum("sum", sum_forward, sum_backward);
const Registration kMean("mean", sum_forward, sum_backward);
const Registration kVar("var", var_forward, var_backward);

}  // namespace
}  // namespace opdiff::kernels::moments
