// Layer and RMS norms of dense rows. A row stays in registers, so its deviations are taken from its true mean.
#include "ops/cuda/norms/row_norm.hpp"

namespace opdiff::kernels {
namespace {

constexpr int kColumns = 32;
/// A block takes several rows, so that it fetches the parameters once for them all.
constexpr Index kMostRowsInBlock = 4;

template <class T>
struct Rows {
  executor::Columns<T, kColumns> own;
  const T *input, *weight, *bias;
  GroupStatistics<float>* statistics;
  T* output;
  Index count, blocks;
  float eps;
};

template <class T, bool Centered, bool HasBias>
__global__ void __launch_bounds__(executor::kMostRowThreads, 2)
    run_row_norm(Index before, const __grid_constant__ Rows<T> rows) {
  __shared__ executor::Exchange exchanges[2];
  const auto own = rows.own;
  const float share = 1 / static_cast<float>(own.length);
  const T* const weight = rows.weight + own.start();
  const T* const bias = HasBias ? rows.bias + own.start() : nullptr;
  int turn = 0;
  OPDIFF_ROLLED
  for (Index row = before + blockIdx.x; row < rows.count; row += rows.blocks) {
    const auto x = own.load(rows.input + row * own.length);
    float deviations[kColumns];
    unrolled<kColumns>([&](int i) { deviations[i] = x[i]; });
    float mean = 0, squares = 0;
    if constexpr (Centered) {
      unrolled<kColumns>([&](int i) { mean += deviations[i]; });
      mean = exchanges[turn ^= 1].sum(mean) * share;
      unrolled<kColumns>([&](int i) { deviations[i] -= own.has(i) ? mean : 0; });
    }
    unrolled<kColumns>([&](int i) { squares += deviations[i] * deviations[i]; });
    const float variance = exchanges[turn ^= 1].sum(squares) * share;
    const float scale = 1 / std::sqrt(variance + rows.eps);
    if (threadIdx.x == 0) rows.statistics[row] = {mean, variance, scale};

    // A pack at a time, since all the parameters at once would not fit in the registers.
    constexpr int kWidth = kPackWidth<T>;
    T* const output = rows.output + row * own.length + own.start();
    unrolled<kColumns / kWidth>([&](int pack) OPDIFF_INLINE {
      if (!own.has(pack * kWidth)) return;
      const Batch<1, kWidth, 1> at{{own.distance(pack * kWidth)}};
      const auto factor = load(weight, at, 0);
      const auto scaled = [&](int i) { return deviations[pack * kWidth + i] * (scale * factor[i]); };
      if constexpr (HasBias) {
        const auto term = load(bias, at, 0);
        store(output, at, 0, [&](int i) { return scaled(i) + term[i]; });
      } else {
        store(output, at, 0, scaled);
      }
    });
  }
}

}  // namespace

bool normalize_dense_rows(const Context& context, const Norm& norm, const Tensor& output) {
  const Tensor input = norm.view(context.input("input"));
  const Tensor weight = norm.parameter(context, "weight");
  const Tensor bias = norm.parameter(context, "bias");
  if (!context.has_input("weight") || !has_dense_rows(norm, input, weight) ||
      !executor::is_dense(bias, norm.parameters_from))
    return false;
  return executor::visit_columns<kColumns>(
      input.dtype, norm.group_size(), [&]<class T>(executor::Columns<T, kColumns> own) {
        const Index count = input.count() / own.length;
        const Index rows_in_block = std::clamp<Index>(count * own.threads() / executor::kEnoughThreads,
                                                      executor::as_if_huge(context) ? 2 : 1, kMostRowsInBlock);
        const Index blocks = ceil_div(count, rows_in_block);
        const auto kernel = !norm.centered              ? run_row_norm<T, false, false>
                            : context.has_input("bias") ? run_row_norm<T, true, true>
                                                        : run_row_norm<T, true, false>;
        executor::launch_blocks(context, kernel, blocks, own.threads(),
                                Rows<T>{own, input.data<T>(), weight.data<T>(), bias.data<T>(),
                                        norm.statistics(context).data<GroupStatistics<float>>(), output.data<T>(),
                                        count, blocks, static_cast<float>(norm.eps)});
      });
}

}  // namespace opdiff::kernels
