// batch_norm. Beside 16-bit data cuDNN wants every per-channel vector in f32, so those are copied in and out.
#include "ops/common/batch_norm.hpp"

#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

constexpr cudnnBatchNormMode_t kMode = CUDNN_BATCHNORM_SPATIAL;

/// Makes the per-channel vectors, packed and in the type that cuDNN computes in.
class Vectors {
 public:
  Vectors(Plan& plan, const Library& library, const Operand& input)
      : plan_(plan),
        library_(library),
        channels_{input.shape[1]},
        dtype_(plugin::same(input.dtype, plugin::kF64) ? plugin::kF64 : plugin::kF32),
        desc_(plain_tensor(per_channel({.shape = channels_, .strides = {1}, .dtype = dtype_},
                                       std::max<std::size_t>(input.shape.size(), 4)))) {}

  const std::shared_ptr<cudnnTensorStruct>& desc() const { return desc_; }
  Operand temporary(const std::string& purpose) { return plan_.temporary(purpose, channels_, dtype_); }
  Operand read(const std::string& name) { return conformed(plan_, library_, plan_.input(name), {1}, dtype_); }

  /// cuDNN always scales and shifts, so an input that the case lacks is filled with `neutral`.
  Operand read_or(const std::string& name, const void* (*neutral)(cudnnDataType_t)) {
    if (plan_.call().has_input(name)) return read(name);
    Operand filled = temporary(name);
    plan_.add([filled, value = neutral(data_type(dtype_)), desc = desc_, handle = library_.handle()] {
      return [=, data = filled.address()] { check(cudnnSetTensor(handle, desc.get(), data, value), "cudnnSetTensor"); };
    });
    return filled;
  }

 private:
  Plan& plan_;
  const Library& library_;
  Sizes channels_;
  DLDataType dtype_;
  std::shared_ptr<cudnnTensorStruct> desc_;
};

/// What the three calls share.
struct Norm {
  cudnnHandle_t handle;
  cudnnDataType_t type;
  double eps;
  std::shared_ptr<cudnnTensorStruct> data, vector;
  Operand input, output, weight, bias;
};

void add_inference(Plan& plan, const Norm& norm, const Operand& mean, const Operand& variance) {
  plan.call().algorithm("cudnnBatchNormalizationForwardInference");
  plan.add([=] {
    return [norm, x = norm.input.address(), y = norm.output.address(), scale = norm.weight.address(),
            shift = norm.bias.address(), means = mean.address(), variances = variance.address()] {
      check(cudnnBatchNormalizationForwardInference(norm.handle, kMode, one(norm.type), zero(norm.type),
                                                    norm.data.get(), x, norm.data.get(), y, norm.vector.get(), scale,
                                                    shift, means, variances, norm.eps),
            "cudnnBatchNormalizationForwardInference");
    };
  });
}

/// A mean, and a variance or what cuDNN makes of one.
struct Statistics {
  Operand mean, spread;
};

/// Like PyTorch, cuDNN moves the running variance towards the unbiased one.
void add_training(Plan& plan, const Norm& norm, double momentum, const Statistics& running, const Statistics& saved) {
  plan.call().algorithm("cudnnBatchNormalizationForwardTraining");
  plan.add([=] {
    return [norm, momentum, x = norm.input.address(), y = norm.output.address(), scale = norm.weight.address(),
            shift = norm.bias.address(), means = running.mean.address(), variances = running.spread.address(),
            saved_means = saved.mean.address(), saved_spreads = saved.spread.address()] {
      check(cudnnBatchNormalizationForwardTraining(norm.handle, kMode, one(norm.type), zero(norm.type), norm.data.get(),
                                                   x, norm.data.get(), y, norm.vector.get(), scale, shift, momentum,
                                                   means, variances, norm.eps, saved_means, saved_spreads),
            "cudnnBatchNormalizationForwardTraining");
    };
  });
}

void add_backward(Plan& plan, const Library& library, const Norm& norm, Vectors& vectors, const Statistics& saved) {
  const Operand grad_output = conformed(plan, library, plan.input("grad_output"), norm.input);
  const Operand grad_input = plan.call().wants_grad("input")
                                 ? output_like(plan, "grad_input", norm.input.shape, norm.input)
                                 : plan.gradient("input");
  const Operand grad_weight = vectors.temporary("weight's gradient");
  const Operand grad_bias = vectors.temporary("bias's gradient");
  plan.add([=] {
    return [norm, x = norm.input.address(), dy = grad_output.address(), dx = grad_input.address(),
            scale = norm.weight.address(), d_scale = grad_weight.address(), d_shift = grad_bias.address(),
            saved_means = saved.mean.address(), saved_spreads = saved.spread.address()] {
      check(cudnnBatchNormalizationBackward(norm.handle, kMode, one(norm.type), zero(norm.type), one(norm.type),
                                            zero(norm.type), norm.data.get(), x, norm.data.get(), dy, norm.data.get(),
                                            dx, norm.vector.get(), scale, d_scale, d_shift, norm.eps, saved_means,
                                            saved_spreads),
            "cudnnBatchNormalizationBackward");
    };
  });
  if (plan.call().wants_grad("weight")) add_copy(plan, library, grad_weight, plan.gradient("weight"));
  if (plan.call().wants_grad("bias")) add_copy(plan, library, grad_bias, plan.gradient("bias"));
}

void plan_batch_norm(Plan& plan, const Library& library) {
  const common::BatchNorm batch(plan);
  plugin::supported_if(batch.training || !plan.call().backward(),
                       "cuDNN's batch norm has no backward pass for inference");
  const Operand input = conformed(plan, library, batch.input, batch.input);
  Vectors vectors(plan, library, input);
  const Norm norm{.handle = library.handle(),
                  .type = data_type(input.dtype),
                  .eps = batch.eps,
                  .data = plain_tensor(input.shape.size() == 2 ? input.unsqueezed(2) : input),
                  .vector = vectors.desc(),
                  .input = input,
                  .output = output_like(plan, "output", input.shape, input),
                  .weight = vectors.read_or("weight", one),
                  .bias = vectors.read_or("bias", zero)};
  const Operand null = plan.workspace("no running statistics", 0);
  const Statistics running = batch.has_running ? Statistics{vectors.read("running_mean"), vectors.read("running_var")}
                                               : Statistics{null, null};
  if (!batch.training) return add_inference(plan, norm, running.mean, running.spread);

  const Statistics saved{vectors.temporary("saved mean"), vectors.temporary("saved inverse deviation")};
  add_training(plan, norm, batch.momentum, running, saved);
  for (const auto& [updated, name] :
       {std::pair(running.mean, "running_mean"), std::pair(running.spread, "running_var")}) {
    if (batch.has_running && updated.name != name) add_copy(plan, library, updated, plan.input(name));
  }
  if (plan.begin_backward()) add_backward(plan, library, norm, vectors, saved);
}

const Offer batch_norm("batch_norm", plan_batch_norm);

}  // namespace
}  // namespace opdiff::cudnn
