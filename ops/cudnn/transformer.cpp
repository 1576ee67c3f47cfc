#include "ops/cudnn/transformer.hpp"

#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

using plugin::supported_if;

// Past this, the sampler's backward pass returns NOT_SUPPORTED. Knowing it early saves the forward pass.
constexpr std::int64_t kMostChannelsBackward = 1024;

}  // namespace

Transformer::Transformer(Plan& plan, const Library& library, const Sizes& output_shape)
    : plan_(plan),
      library_(library),
      handle_(library.handle()),
      type_(data_type(plan.call().dtype())),
      shape_(output_shape),
      descriptor_(created(cudnnCreateSpatialTransformerDescriptor, cudnnDestroySpatialTransformerDescriptor)) {
  supported_if(type_ != CUDNN_DATA_BFLOAT16, "cuDNN's spatial transformer has no bf16");
  check_batch(shape_[0]);
  plain_sizes(grid_shape());
  check(cudnnSetSpatialTransformerNdDescriptor(descriptor_.get(), CUDNN_SAMPLER_BILINEAR, type_, 4,
                                               plain_sizes(shape_).data()),
        "cudnnSetSpatialTransformerNdDescriptor");
}

void Transformer::generate(const Operand& theta, const Operand& grid) {
  // PyTorch puts a lone point at 0, and calls that choice arbitrary.
  supported_if(shape_[2] > 1 && shape_[3] > 1, "cuDNN does not define where the one point of an axis of size 1 lies");
  plan_.call().algorithm("cudnnSpatialTfGridGenerator");
  plan_.add([handle = handle_, descriptor = descriptor_, theta = packed(plan_, library_, theta), grid] {
    return [=, from = theta.address(), to = grid.address()] {
      check(cudnnSpatialTfGridGeneratorForward(handle, descriptor.get(), from, to),
            "cudnnSpatialTfGridGeneratorForward");
    };
  });
}

void Transformer::generate_backward(const Operand& grad_grid, const Operand& grad_theta) {
  plan_.add([handle = handle_, descriptor = descriptor_, grad_grid = packed(plan_, library_, grad_grid), grad_theta] {
    return [=, from = grad_grid.address(), to = grad_theta.address()] {
      check(cudnnSpatialTfGridGeneratorBackward(handle, descriptor.get(), from, to),
            "cudnnSpatialTfGridGeneratorBackward");
    };
  });
}

void Transformer::sample(const Operand& input, const Operand& grid) {
  const Operand output = output_like(plan_, "output", shape_, input);
  plan_.call().algorithm("cudnnSpatialTfSampler");
  plan_.add([=, handle = handle_, descriptor = descriptor_, type = type_, x_desc = plain_tensor(input),
             y_desc = plain_tensor(output)] {
    return [=, x = input.address(), points = grid.address(), y = output.address()] {
      check(cudnnSpatialTfSamplerForward(handle, descriptor.get(), one(type), x_desc.get(), x, points, zero(type),
                                         y_desc.get(), y),
            "cudnnSpatialTfSamplerForward");
    };
  });
}

void Transformer::sample_backward(const Operand& input, const Operand& grid, const Operand& grad_grid) {
  supported_if(shape_[1] <= kMostChannelsBackward, "cuDNN's sampler has no backward pass past 1024 channels");
  const bool wanted = plan_.call().wants_grad("input");
  // It has no workspace, so it scatters into grad_input itself.
  if (wanted && is_16_bit(type_)) plan_.call().declare(OPDIFF_ALLOW_HALF_ACCUMULATE);
  const Operand grad_input =
      wanted ? output_like(plan_, "grad_input", input.shape, input) : plan_.temporary("unused grad_input", input.shape);
  const Operand grad_output = plan_.input("grad_output");
  plan_.add([=, handle = handle_, descriptor = descriptor_, type = type_, x_desc = plain_tensor(input),
             dx_desc = plain_tensor(grad_input), dy_desc = plain_tensor(grad_output)] {
    return [=, x = input.address(), dx = grad_input.address(), dy = grad_output.address(), points = grid.address(),
            dpoints = grad_grid.address()] {
      check(cudnnSpatialTfSamplerBackward(handle, descriptor.get(), one(type), x_desc.get(), x, zero(type),
                                          dx_desc.get(), dx, one(type), dy_desc.get(), dy, points, zero(type), dpoints),
            "cudnnSpatialTfSamplerBackward");
    };
  });
}

}  // namespace opdiff::cudnn
