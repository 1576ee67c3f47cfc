// rotary_embedding. Its gradient is the upstream gradient, turned back.
#include "ops/kernels/core/launch.hpp"
#include "ops/kernels/movement/indexed.hpp"

namespace opdiff::kernels::rotary {
namespace {

enum Operand { kTo, kFrom, kCos, kSin, kPosition, kOperands };

// A step takes both features of a pair, so it can work in place.
template <class T>
struct Turn {
  using A = Acc<T>;
  T* to;
  const T *from, *cosines, *sines;
  Indices positions;  // Null if each token has its own row of the tables.
  Index to_gap, from_gap, cos_pitch, sin_pitch;
  A direction;

  OPDIFF_HD void operator()(const Offsets<kOperands>& at) const {
    const Index row = positions.data == nullptr ? 0 : positions[at[kPosition]];
    const A c = cosines[at[kCos] + row * cos_pitch];
    const A s = direction * static_cast<A>(sines[at[kSin] + row * sin_pitch]);
    const A first = from[at[kFrom]];
    const A second = from[at[kFrom] + from_gap];
    to[at[kTo]] = T(first * c - second * s);
    to[at[kTo] + to_gap] = T(second * c + first * s);
  }
};

struct Rotary {
  explicit Rotary(const Context& context)
      : input(context.input("input")), cosines(context.input("cos_cache")), sines(context.input("sin_cache")) {
    require(input.rank() == 3 || input.rank() == 4, "input needs 3 or 4 axes");
    heads = input.rank() == 4 ? input.size(1) : context.integer("num_heads");
    require(input.rank() == 4 || (heads > 0 && input.size(2) % heads == 0),
            "num_heads must be positive, and divide the last size of a 3-D input");
    const Index head_size = by_head(input).size(3);
    width = context.integer("rotary_embedding_dim") == 0 ? head_size : context.integer("rotary_embedding_dim");
    require(0 <= width && width <= head_size && width % 2 == 0, "an even number of a head's features must turn");

    Sizes rows{input.size(0), input.size(-2)};
    if (context.has_input("position_ids")) {
      positions = context.any_input("position_ids");
      require(positions->shape == rows && cosines.rank() == 2,
              "position_ids must be [batch, tokens], and the tables then have 2 axes");
      rows = {cosines.size(0)};
    }
    require(cosines.shape == join(rows, {width / 2}) && sines.shape == cosines.shape,
            "cos_cache or sin_cache has the wrong shape");
  }

  /// As [batch, tokens, heads, features] or [batch, heads, tokens, features], whichever keeps its order.
  Tensor by_head(const Tensor& x) const { return x.rank() == 4 ? x : x.split(2, {heads, x.size(2) / heads}); }

  void turn(const Context& context, const Tensor& result, const Tensor& source, double direction) const {
    if (result.count() == 0) return;
    const Tensor to = by_head(result);
    const Tensor from = by_head(source);
    if (const Index rest = to.size(3) - width; rest > 0)
      copy(context, to.narrow(3, width, rest), from.narrow(3, width, rest));

    const Sizes shape = to.narrow(3, 0, width / 2).shape;
    const bool interleaved = context.flag("interleaved");
    const Index gap = interleaved ? 1 : width / 2;
    const Index head_axis = input.rank() == 4 ? 1 : 2;
    const auto of_pairs = [&](Sizes strides) {
      strides[3] *= interleaved ? 2 : 1;
      return strides;
    };
    const auto of_table = [&](const Tensor& table) {
      return positions ? coordinate(4, 3, table.strides[1]) : table.unsqueeze(head_axis).strides;
    };
    const Sizes strides[] = {of_pairs(to.strides), of_pairs(from.strides), of_table(cosines), of_table(sines),
                             positions ? positions->unsqueeze(2).unsqueeze(head_axis).strides : Sizes(4)};
    visit_float(to.dtype, [&]<class T>() {
      for_each(context, walk(shape, strides),
               Turn<T>{to.data<T>(), from.data<T>(), cosines.data<T>(), sines.data<T>(),
                       positions ? positions->indices() : Indices{}, gap * to.strides[3], gap * from.strides[3],
                       cosines.strides[0], sines.strides[0], static_cast<Acc<T>>(direction)},
               {6});
    });
  }

  Tensor input, cosines, sines;
  std::optional<Tensor> positions;
  Index heads, width;
};

void forward(const Context& context) {
  const Rotary op(context);
  if (op.positions) check_indices(context, *op.positions, op.cosines.size(0));
  op.turn(context, context.output("output", op.input.shape), op.input, 1);
}

void backward(const Context& context) {
  const Rotary op(context);
  op.turn(context, context.gradient("input"), context.grad_output(op.input.shape), -1);
}

const Registration kRotaryEmbedding("rotary_embedding", forward, backward, Mixing::kWideParameters);

}  // namespace
}  // namespace opdiff::kernels::rotary
