// output = x * scale^-beta, where scale = k + alpha * (the mean of x^2 over `size` neighbouring channels).
#include "ops/kernels/norms/local_response_norm.hpp"
#include "ops/arguments/norms.hpp"
#include "ops/kernels/core/backend.hpp"

namespace opdiff::kernels::lrn {
namespace {

constexpr Index kPowCost = 8;

/// Reads the input from the start of `box`.
template <class T>
Neighbourhood<T> neighbourhood(const Context& context, const Tensor& input, const Box& box) {
  using A = Acc<T>;
  const Index size = context.integer("size");
  return {input.slice(box).data<T>(),
          input.shape[1],
          input.strides[1],
          size / 2,
          (size - 1) / 2,
          static_cast<A>(context.real("alpha") / static_cast<double>(size)),
          static_cast<A>(context.real("beta")),
          static_cast<A>(context.real("k")),
          context.real("beta") == 0.75 && context.real("alpha") >= 0 && context.real("k") >= 0};
}

void forward(const Context& context) {
  arguments::check_local_response_norm(context);
  const Tensor input = context.input("input");
  const Tensor output = context.output("output", input.shape);
  visit_float(input.dtype, [&]<class T>() {
    for_each(context, walk(input.shape, {output.strides, input.strides, coordinate(input.rank(), 1)}),
             Normalize<T>{neighbourhood<T>(context, input, whole(input.shape)), output.data<T>()}, {kPowCost});
  });
}

template <class T>
void backward_tile(const Context& context, const Tensor& input, const Tensor& upstream, const Tensor& grad_input,
                   const Box& tile) {
  const Neighbourhood<T> near = neighbourhood<T>(context, input, tile);
  Box halo = tile;
  halo.start[1] = greater(tile.start[1] - near.after, 0);
  halo.size[1] = lesser(tile.start[1] + tile.size[1] + near.before, near.channels) - halo.start[1];

  const auto scratch = [&](const char* name) {
    return context.scratch(name, acc_dtype(input.dtype), halo.size).template data<Acc<T>>();
  };
  const Shares<Acc<T>> shares{scratch("own shares"), scratch("neighbours' shares")};
  if (context.planning()) return;
  const Sizes strides = contiguous_strides(halo.size);
  const Sizes channel = coordinate(input.rank(), 1);
  for_each(context, walk(halo.size, {strides, input.strides, upstream.strides, channel}),
           ShareOut<T>{neighbourhood<T>(context, input, halo), upstream.slice(halo).data<T>(), shares, halo.start[1]},
           {kPowCost});
  const Index skipped = (tile.start[1] - halo.start[1]) * strides[1];
  for_each(context, walk(tile.size, {grad_input.strides, input.strides, strides, channel}),
           Collect<T>{near,
                      {shares.own + skipped, shares.neighbours + skipped},
                      strides[1],
                      grad_input.slice(tile).data<T>(),
                      tile.start[1]},
           {kPowCost});
}

void backward(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor upstream = context.grad_output(input.shape);
  const Tensor grad_input = context.gradient("input");
  // Channels are cut last, since a cut through them costs a halo.
  const Sizes order = join(join({0}, axis_range(2, input.rank())), {1});
  for (const Box& tile : tiles(whole(input.shape), order, context.backend().limits().staging)) {
    visit_float(input.dtype, [&]<class T>() { backward_tile<T>(context, input, upstream, grad_input, tile); });
  }
}

const Registration kLocalResponseNorm("local_response_norm", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::lrn
