// conv and conv_transpose through the graph API. Their bias goes through the plain calls: the graph API has no engine
// for an addition or a sum on its own that covers every dtype and layout.
#include "ops/common/convolution.hpp"

#include <future>

#include "ops/cudnn/conv_operation.hpp"
#include "ops/cudnn/copy.hpp"
#include "ops/cudnn/finite.hpp"
#include "ops/cudnn/graph.hpp"

namespace opdiff::cudnn {
namespace {

using common::Convolution;

/// cuDNN infers a transpose's output_padding from the size of x, up to the stride. Whole strides of it are less padding
/// at the far end.
Window window_of(const Convolution& conv) {
  Window window{conv.window.stride, conv.window.padding, conv.window.padding, conv.window.dilation};
  for (std::size_t axis = 0; axis < conv.window.stride.size(); ++axis) {
    window.padding_after[axis] -= conv.output_padding[axis] / conv.window.stride[axis] * conv.window.stride[axis];
    plugin::supported_if(window.padding_after[axis] >= 0,
                         "cuDNN needs output_padding below the stride, or padding that makes up for it");
  }
  return window;
}

/// The input's. If its elements lie alike in both layouts, a channels-last weight decides, as in PyTorch.
Layout layout_for(const Convolution& conv) {
  const bool open = conv.input.has_layout(common::channels_last) && layout_of(conv.input) == common::contiguous;
  return layout_of(open ? conv.weight : conv.input);
}

/// One of the three tensors of an operation.
struct Tensor {
  Operand operand;
  /// Worked out when it is first asked for. An output has none.
  std::shared_future<bool> finite;
};

/// Adds a case's operations to its plan.
class Operations {
 public:
  Operations(Plan& plan, const Library& library, const Convolution& conv)
      : plan_(plan),
        library_(library),
        transposed_(conv.transposed),
        window_(window_of(conv)),
        layout_(layout_for(conv)) {}

  Tensor read(const Operand& input) const {
    const auto scan = [input, &library = library_, call = plan_.call()] { return is_finite(input, library, call); };
    return {seen_as(input, layout_), std::async(std::launch::deferred, scan)};
  }

  /// cuDNN takes gaps in x and y, but answers BAD_PARAM to any in w.
  Tensor read_weight(const Operand& weight) const {
    Tensor tensor = read(weight);
    if (has_gaps(weight)) tensor.operand = conformed(plan_, library_, weight, layout_(weight.shape), weight.dtype);
    return tensor;
  }

  /// A transposed convolution is the data gradient of the convolution from its output to its input, so x and y swap.
  void add(const Tensor& input, const Tensor& weight, const Tensor& output) const {
    const Tensor& x = transposed_ ? output : input;
    const Tensor& y = transposed_ ? input : output;
    const Writes written = !x.finite.valid() ? Writes::x : !y.finite.valid() ? Writes::y : Writes::w;
    const auto reads_finite = [all = std::array{x.finite, weight.finite, y.finite}] {
      return std::ranges::all_of(all, [](const auto& finite) { return !finite.valid() || finite.get(); });
    };
    const std::vector operands{x.operand, weight.operand, y.operand};
    add_operation(plan_, library_,
                  {operands[static_cast<std::size_t>(written)].name,
                   {conv_operation(written, window_, x.operand, weight.operand, y.operand)},
                   operands,
                   reads_finite});
  }

  Tensor write(const std::string& name, const Sizes& shape, const Tensor& like) const {
    return {output_like(plan_, name, shape, like.operand)};
  }

 private:
  Plan& plan_;
  const Library& library_;
  bool transposed_;
  Window window_;
  Layout layout_;
};

using BiasCall = cudnnStatus_t (*)(cudnnHandle_t, const void*, cudnnTensorDescriptor_t, const void*, const void*,
                                   cudnnTensorDescriptor_t, void*);

/// to = function(from) + beta * to
void add_bias_step(Plan& plan, const Library& library, const char* name, BiasCall function, const Operand& from,
                   const void* beta, const Operand& to) {
  const cudnnDataType_t type = data_type(plan.call().dtype());
  plan.add([=, handle = library.handle(), from_desc = plain_tensor(from), to_desc = plain_tensor(to)] {
    return [=, source = from.address(), target = to.address()] {
      check(function(handle, one(type), from_desc.get(), source, beta, to_desc.get(), target), name);
    };
  });
}

void add_bias(Plan& plan, const Library& library, const Operand& bias, const Operand& output) {
  const cudnnDataType_t type = data_type(output.dtype);
  // The sum is already rounded to the output's type when the bias is added.
  if (is_16_bit(type)) plan.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);
  add_bias_step(plan, library, "cudnnAddTensor", cudnnAddTensor, per_channel(bias, output.shape.size()), one(type),
                output);
}

void add_bias_gradient(Plan& plan, const Library& library, const Operand& grad_output) {
  const cudnnDataType_t type = data_type(grad_output.dtype);
  plugin::supported_if(type != CUDNN_DATA_BFLOAT16, "cuDNN has no bias gradient in bf16");
  const Operand grad = per_channel(plan.output("grad_bias", {grad_output.shape[1]}), grad_output.shape.size());
  add_bias_step(plan, library, "cudnnConvolutionBackwardBias", cudnnConvolutionBackwardBias, grad_output, zero(type),
                grad);
}

void plan_convolution(Plan& plan, const Library& library) {
  const Convolution conv(plan);
  const Operations operations(plan, library, conv);
  const Tensor input = operations.read(conv.input);
  const Tensor weight = operations.read_weight(conv.weight);
  const Tensor output = operations.write("output", conv.output_shape, input);
  operations.add(input, weight, output);
  if (conv.bias) add_bias(plan, library, *conv.bias, output.operand);

  if (!plan.begin_backward()) return;
  const Tensor grad_output = operations.read(plan.input("grad_output"));
  if (plan.call().wants_grad("input")) {
    operations.add(operations.write("grad_input", conv.input.shape, input), weight, grad_output);
  }
  if (plan.call().wants_grad("weight")) {
    operations.add(input, operations.write("grad_weight", conv.weight.shape, weight), grad_output);
  }
  if (plan.call().wants_grad("bias")) add_bias_gradient(plan, library, grad_output.operand);
}

const Offer conv("conv", plan_convolution);
const Offer conv_transpose("conv_transpose", plan_convolution);

}  // namespace
}  // namespace opdiff::cudnn
