// softmax and log_softmax of dense rows, with one load and one exponential for each element.
#include "ops/cuda/rows.hpp"
#include "ops/kernels/core/math.hpp"
#include "ops/kernels/softmax/softmax.hpp"

namespace opdiff::kernels::softmax {
namespace {

constexpr int kColumns = 32;

template <class T>
__global__ void __launch_bounds__(executor::kMostRowThreads)
    run_row_softmax(Index before, executor::Columns<T, kColumns> own, const T* input, T* output, bool logarithm) {
  __shared__ executor::Exchange tops, totals;
  const Index row = (before + blockIdx.x) * own.length;
  const auto x = own.load(input + row, -INFINITY);
  float top = -INFINITY;
  unrolled<kColumns>([&](int i) { top = std::fmax(top, x[i]); });
  top = tops.highest(top);

  float total = 0;
  if (logarithm) {
    unrolled<kColumns>([&](int i) OPDIFF_INLINE { total += exp_of_difference<T>(x[i], top); });
    total = std::log(totals.sum(total));
    own.store(output + row, [&](int i) { return (x[i] - top) - total; });
  } else {
    float weights[kColumns];
    unrolled<kColumns>([&](int i) OPDIFF_INLINE { total += weights[i] = exp_of_difference<T>(x[i], top); });
    const float factor = 1 / totals.sum(total);
    own.store(output + row, [&](int i) { return weights[i] * factor; });
  }
}

}  // namespace

bool of_dense_rows(const Context& context, const Tensor& output, const Tensor& input, bool logarithm) {
  return executor::is_dense(input) &&
         executor::visit_columns<kColumns>(
             input.dtype, input.size(-1), [&]<class T>(executor::Columns<T, kColumns> own) {
               executor::launch_blocks(context, run_row_softmax<T>, input.count() / own.length, own.threads(), own,
                                       input.data<T>(), output.data<T>(), logarithm);
             });
}

}  // namespace opdiff::kernels::softmax
