// layer_norm and rms_norm through the graph API, on rows that are packed first if need be.
#include <limits>

#include "ops/arguments/norms.hpp"
#include "ops/cudnn/copy.hpp"
#include "ops/cudnn/graph_builder.hpp"

namespace opdiff::cudnn {
namespace {

class RowNorm {
 public:
  RowNorm(Plan& plan, const Library& library, cudnnBackendNormMode_t mode)
      : plan_(plan), library_(library), mode_(mode) {
    const common::Call& call = plan.call();
    const std::int64_t first = arguments::first_normalized_axis(call);
    const Operand input = plan.input("input");
    check_parameter_dtypes();
    plugin::supported_if(!input.empty(), "cuDNN has no empty tensors");
    plugin::supported_if(input.dtype.bits < 64, "cuDNN has no layer or RMS norm in f64");
    plugin::supported_if(call.has_input("weight"), "cuDNN's layer and RMS norms need a weight");
    const std::int64_t length = plugin::element_count(arguments::sizes_from(input.shape, first));
    rows_ = {plugin::element_count(input.shape) / length, length, 1, 1};
    x_ = dense("input", rows_);
    weight_ = dense("weight", parameter_shape());
    if (!call.backward()) return;
    const Sizes each_row{rows_[0], 1, 1, 1};
    scale_ = plan.temporary("inverse deviations", each_row, plugin::kF32);
    if (mode == CUDNN_LAYER_NORM) mean_ = plan.temporary("means", each_row, plugin::kF32);
  }

  void add_forward() const {
    const common::Call& call = plan_.call();
    const double eps = call.has_attr("eps") ? call.real("eps") : std::numeric_limits<float>::epsilon();
    const cudnnBackendNormFwdPhase_t phase = scale_ ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE;
    const Operand y = plan_.output("output", plan_.input("input").shape).reshaped(rows_);
    GraphBuilder graph;
    Descriptor norm(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_MODE, CUDNN_TYPE_NORM_MODE, 1, &mode_);
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE, CUDNN_TYPE_NORM_FWD_PHASE, 1, &phase);
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_XDESC, graph.read(x_).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC, graph.read(weight_).descriptor);
    if (call.has_input("bias")) {
      norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC, graph.read(dense("bias", parameter_shape())).descriptor);
    }
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, graph.scalar(static_cast<float>(eps), 4).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, graph.write(y).descriptor);
    if (mean_) norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, graph.write(*mean_).descriptor);
    if (scale_) norm.set(CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC, graph.write(*scale_).descriptor);
    graph.add(norm.finalize("describing the norm"));
    graph.add_to(plan_, library_, "output");
  }

  void add_backward() const {
    GraphBuilder graph;
    Descriptor norm(CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_MODE, CUDNN_TYPE_NORM_MODE, 1, &mode_);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_XDESC, graph.read(x_).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC, graph.read(dense("grad_output", rows_)).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC, graph.read(weight_).descriptor);
    if (mean_) norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC, graph.read_any_values(*mean_).descriptor);
    if (scale_) norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC, graph.read_any_values(*scale_).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, graph.write(plan_.gradient("input").reshaped(rows_)).descriptor);
    norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, graph.write(parameter_gradient("weight")).descriptor);
    if (mean_) norm.set(CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, graph.write(parameter_gradient("bias")).descriptor);
    graph.add(norm.finalize("describing the norm's gradients"));
    graph.add_to(plan_, library_, "gradients");
  }

 private:
  Sizes parameter_shape() const { return {1, rows_[1], 1, 1}; }

  void check_parameter_dtypes() const {
    const common::Call& call = plan_.call();
    std::optional<DLDataType> first;
    for (const char* name : {"weight", "bias"}) {
      if (!call.has_input(name)) continue;
      const DLDataType dtype = call.input(name).dtype;
      const bool is_wide = call.dtype().bits == 16 && plugin::same(dtype, plugin::kF32);
      plugin::require((is_wide || plugin::same(dtype, call.dtype())) && plugin::same(dtype, first.value_or(dtype)),
                      "the parameters must all have the input's dtype, or be f32 beside a 16-bit input");
      first = dtype;
    }
  }

  Operand dense(const char* name, const Sizes& shape) const {
    return packed(plan_, library_, plan_.input_of_any_dtype(name)).reshaped(shape);
  }

  /// cuDNN writes it whether it is wanted or not.
  Operand parameter_gradient(const std::string& name) const {
    if (!plan_.call().wants_grad(name)) return plan_.temporary("unused grad_" + name, parameter_shape(), weight_.dtype);
    const Sizes shape = arguments::shape_of(plan_.call(), name);
    return plan_.output("grad_" + name, shape, common::contiguous(shape), weight_.dtype).reshaped(parameter_shape());
  }

  Plan& plan_;
  const Library& library_;
  cudnnBackendNormMode_t mode_;
  Sizes rows_;
  Operand x_, weight_;
  std::optional<Operand> mean_, scale_;  // For the backward pass.
};

template <cudnnBackendNormMode_t Mode>
void plan_row_norm(Plan& plan, const Library& library) {
  const RowNorm norm(plan, library, Mode);
  norm.add_forward();
  if (plan.begin_backward()) norm.add_backward();
}

const Offer layer_norm("layer_norm", plan_row_norm<CUDNN_LAYER_NORM>);
const Offer rms_norm("rms_norm", plan_row_norm<CUDNN_RMS_NORM>);

}  // namespace
}  // namespace opdiff::cudnn
