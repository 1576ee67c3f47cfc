// The three gradients of a norm over rows, in one pass over the input and the upstream gradient.
//
// A block takes every so many rows, and each of its threads keeps the same columns throughout. So the parameters'
// gradients add up in registers, and a second kernel has only one partial sum a block to add.
#include "ops/cuda/norms/row_norm.hpp"
#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {
namespace {

constexpr int kGradientColumns = 16;

template <class T>
struct GradientRows {
  executor::Columns<T, kGradientColumns> own;
  const T *input, *upstream, *weight;
  const GroupStatistics<float>* statistics;
  T* grad_input;
  float *weight_sums, *bias_sums;  ///< A row for each block. The second may be null.
  Index count, blocks;
  bool centered;
};

template <class T, bool HasBias>
__global__ void __launch_bounds__(executor::kMostRowThreads)
    run_row_norm_gradients(Index before, const __grid_constant__ GradientRows<T> rows) {
  __shared__ executor::Exchange exchanges[2];
  const auto own = rows.own;
  const Index block = before + blockIdx.x;
  const float share = 1 / static_cast<float>(own.length);
  const auto weight = own.load(rows.weight);
  float weight_sums[kGradientColumns] = {}, bias_sums[kGradientColumns] = {};

  auto x = own.load(rows.input + block * own.length), g = own.load(rows.upstream + block * own.length);
  GroupStatistics<float> next = rows.statistics[block];
  int turn = 0;
  for (Index row = block; row < rows.count; row += rows.blocks) {
    const GroupStatistics<float> group = next;
    float standardized[kGradientColumns], weighted[kGradientColumns];
    float sum = 0, products = 0;
    unrolled<kGradientColumns>([&](int i) OPDIFF_INLINE {
      // Past the row's end a deviation is minus the mean, which the scale could make infinite.
      standardized[i] = (x[i] - group.mean) * (own.has(i) ? group.scale : 0);
      weighted[i] = g[i] * weight[i];
      sum += weighted[i];
      products += weighted[i] * standardized[i];
      weight_sums[i] += g[i] * standardized[i];
      if (HasBias) bias_sums[i] += g[i];
    });
    // The next row is on its way while the block waits for this one's sums.
    if (const Index ahead = row + rows.blocks; ahead < rows.count) {
      x = own.load(rows.input + ahead * own.length);
      g = own.load(rows.upstream + ahead * own.length);
      next = rows.statistics[ahead];
    }
    exchanges[turn ^= 1].sums(sum, products);
    sum = rows.centered ? sum * share : 0;
    products *= share;
    own.store(rows.grad_input + row * own.length,
              [&](int i) { return input_gradient(weighted[i], standardized[i], sum, products, group.scale); });
  }
  own.store(rows.weight_sums + block * own.length, [&](int i) { return weight_sums[i]; });
  if (HasBias) own.store(rows.bias_sums + block * own.length, [&](int i) { return bias_sums[i]; });
}

template <class T>
struct AddBlocks : Sums<float, 2> {
  static constexpr Batching kBatching{1, 4};
  const float *weight_sums, *bias_sums;
  T *grad_weight, *grad_bias;

  template <class At>
  OPDIFF_HD void add(State& sums, const At& at) const {
    const auto of_weight = load(weight_sums, at, 0), of_bias = load_or(bias_sums, at, 0, 0);
    unrolled<kStepsIn<At>>([&](int i) { merge(sums, {of_weight[i], of_bias[i]}); });
  }
  OPDIFF_HD void finish(State& sums, const Offsets<1>& row) const {
    grad_weight[row[0]] = T(sums[0]);
    if (grad_bias != nullptr) grad_bias[row[0]] = T(sums[1]);
  }
};

template <class T>
void launch_gradients(const Context& context, const Norm& norm, const NormTensors& of,
                      executor::Columns<T, kGradientColumns> own) {
  const Index length = own.length;
  const Index count = of.input.count() / length;
  // As many as can run at once, since each more leaves another row of partial sums.
  int processors = 0;
  cuda::check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0), "cudaDeviceGetAttribute");
  const Index blocks = lesser(ceil_div(count, 2), processors * (executor::kMostRowThreads / own.threads()));
  const auto sums = [&](const char* name) {
    return context.scratch(name, plugin::kF32, {blocks, length}).data<float>();
  };
  const GradientRows<T> rows{own,
                             of.input.data<T>(),
                             of.upstream.data<T>(),
                             of.weight.data<T>(),
                             of.statistics.data<GroupStatistics<float>>(),
                             of.grad_input->data<T>(),
                             sums("weight sums"),
                             of.grad_bias ? sums("bias sums") : nullptr,
                             count,
                             blocks,
                             norm.centered};
  executor::launch_blocks(context, of.grad_bias ? run_row_norm_gradients<T, true> : run_row_norm_gradients<T, false>,
                          blocks, own.threads(), rows);
  reduce(context, {blocks, length}, {0}, {Sizes{length, 1}},
         AddBlocks<T>{{},
                      rows.weight_sums,
                      rows.bias_sums,
                      of.grad_weight->data<T>(),
                      of.grad_bias ? of.grad_bias->data<T>() : nullptr});
}

}  // namespace

bool gradients_of_dense_rows(const Context& context, const Norm& norm, const NormTensors& of) {
  return of.grad_input && of.grad_weight && has_dense_rows(norm, of.input, of.weight) &&
         executor::is_dense(of.upstream) &&
         executor::visit_columns<kGradientColumns>(of.input.dtype, norm.group_size(),
                                                   [&](auto own) { launch_gradients(context, norm, of, own); });
}

}  // namespace opdiff::kernels
