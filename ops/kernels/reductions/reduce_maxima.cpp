// amax, argmax and logsumexp.
#include "ops/kernels/reductions/statistic.hpp"

namespace opdiff::kernels::maxima {
namespace {

/// An order in which NaN is above everything.
template <class A>
OPDIFF_HD bool above(A a, A b) {
  return a > b || (std::isnan(a) && !std::isnan(b));
}

template <class A>
struct Largest {
  A top = -INFINITY;
  Index ties = 0;

  OPDIFF_HD void add(A x) { merge({x, 1}); }
  OPDIFF_HD void merge(const Largest& more) {
    if (more.top == top) ties += more.ties;
    if (above(more.top, top)) *this = more;
  }
  OPDIFF_HD A value() const { return top; }
  OPDIFF_HD A gradient(A x, A upstream) const {
    if (std::isnan(top)) return top;
    return x == top ? upstream / static_cast<A>(ties) : 0;
  }
};

/// The sum of exp(x - top), rescaled whenever the top rises.
template <class A>
struct LogSumExp {
  A top = -INFINITY;
  A sum = 0;

  OPDIFF_HD void add(A x) { merge({x, 1}); }
  OPDIFF_HD void merge(const LogSumExp& more) {
    // Equal infinities have no difference.
    const A ratio = more.top == top ? 1 : std::exp(-std::fabs(more.top - top));
    const bool rises = above(more.top, top);
    sum = rises ? sum * ratio + more.sum : sum + more.sum * ratio;
    if (rises) top = more.top;
  }
  OPDIFF_HD A value() const { return top + std::log(sum); }
  OPDIFF_HD A gradient(A x, A upstream) const { return upstream * (std::exp(x - top) / sum); }
};

template <class T>
struct FirstLargest {
  struct State {
    Acc<T> top;
    Index position;
  };
  const T* input;
  Index* output;

  OPDIFF_HD State start(const Offsets<3>& /*row*/) const { return {-INFINITY, INT64_MAX}; }
  OPDIFF_HD void add(State& best, const Offsets<3>& at) const { merge(best, {input[at[0]], at[2]}); }
  OPDIFF_HD void merge(State& best, const State& rival) const {
    if (above(rival.top, best.top) || (rival.position < best.position && !above(best.top, rival.top))) best = rival;
  }
  OPDIFF_HD void finish(State& best, const Offsets<3>& at) const { output[at[1]] = best.position; }
};

void argmax(const Context& context) {
  const ReducedAxes rows(context);
  const Tensor& input = rows.input;
  const Tensor output = rows.spread(context.output("output", plugin::kI64, rows.output_shape));
  const Sizes position =
      rows.axes.size() == 1 ? coordinate(input.rank(), rows.axes[0]) : contiguous_strides(input.shape);
  visit_float(input.dtype, [&]<class T>() {
    reduce(context, input.shape, rows.axes, {input.strides, output.strides, position},
           FirstLargest<T>{input.data<T>(), output.data<Index>()});
  });
}

void amax_forward(const Context& context) { statistic_forward<Largest>(context, ReducedAxes(context)); }
void amax_backward(const Context& context) { statistic_backward<Largest>(context, ReducedAxes(context)); }

void logsumexp_forward(const Context& context) { statistic_forward<LogSumExp>(context, ReducedAxes(context)); }
void logsumexp_backward(const Context& context) { statistic_backward<LogSumExp>(context, ReducedAxes(context)); }

const Registration kAmax("amax", amax_forward, amax_backward);
const Registration kArgmax("argmax", argmax, nullptr);
const Registration kLogSumExp("logsumexp", logsumexp_forward, logsumexp_backward);

}  // namespace
}  // namespace opdiff::kernels::maxima
