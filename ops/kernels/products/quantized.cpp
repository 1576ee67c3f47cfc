#include "ops/kernels/products/quantized.hpp"

#include "ops/kernels/products/decode.hpp"

namespace opdiff::kernels {
namespace {

template <class A>
void decode_as(const Context& context, const Tensor& to, const Quantized& from, Index row, Index column) {
  const auto view = [&](const std::optional<Tensor>& tensor) {
    return tensor ? AnyMatrix(*tensor, from.matrix / from.block[0]) : AnyMatrix();
  };
  const Decode<A> body{
      to.data<A>(), {from.codes, from.matrix},     view(from.scale),          view(from.zero), view(from.global), row,
      column,       Divisor(from.block.end()[-2]), Divisor(from.block.back())};
  for_each(context, walk(to.shape, {to.strides, coordinate(2, 0), coordinate(2, 1)}, Order::kMemory), body, {8});
}

class Decoded : public Generator {
 public:
  Decoded(const Quantized& matrix, bool transposes) : matrix_(matrix), transposes_(transposes) {}

  void generate(const Context& context, const Tensor& to, const Box& box) const override {
    const Index rows = to.rank() - (transposes_ ? 1 : 2);
    const Index columns = to.rank() - (transposes_ ? 2 : 1);
    matrix_.decode(context, to.arrange({rows, columns}), box.start[rows], box.start[columns]);
  }

 private:
  const Quantized& matrix_;
  bool transposes_;
};

}  // namespace

Quantized::Quantized(const Context& context, const char* codes_name, const char* scale_name, const char* block_size)
    : codes(context.any_input(codes_name)), scale(context.any_input(scale_name)) {
  require(codes.rank() >= 2, "a quantized factor must be a matrix");
  Sizes sizes(codes.rank(), 0);
  if (context.has_attr(block_size)) {
    const Sizes given = context.integers(block_size);
    require(given.size() <= sizes.size(), "a block size has more values than its factor has axes");
    sizes = join(Sizes(sizes.size() - given.size(), 1), given);
  } else if (scale.rank() == 0) {
    scale = scale.unsqueeze(0, codes.rank());
  }
  require(scale.rank() == codes.rank(), "the scales need an axis for each of their factor's");
  for (Index axis = 0; axis < codes.rank(); ++axis) {
    if (!context.has_attr(block_size) && scale.shape[axis] != 1) sizes[axis] = 1;
    require(sizes[axis] >= 0, "a block size must not be negative");
    require(scale.shape[axis] == (sizes[axis] == 0 ? 1 : ceil_div(codes.shape[axis], sizes[axis])),
            "there must be one scale for each block");
    block.push_back(sizes[axis] == 0 ? greater(codes.shape[axis], 1) : sizes[axis]);
  }
}

void Quantized::decode(const Context& context, const Tensor& to, Index row, Index column) const {
  (to.dtype.bits == 64 ? decode_as<double> : decode_as<float>)(context, to, *this, row, column);
}

void multiply_by(const Context& context, const Tensor& output, const Tensor& a, const Quantized& b, bool transposes,
                 const Tensor* bias) {
  const Sizes shape{b.rows(), b.depth()};
  const Tensor unstored{nullptr, acc_dtype(output.dtype), shape, contiguous_strides(shape)};
  const Decoded decoded(b, transposes);
  multiply(context, output, a, transposes ? transposed(unstored) : unstored, {1, bias, &decoded});
}

}  // namespace opdiff::kernels
