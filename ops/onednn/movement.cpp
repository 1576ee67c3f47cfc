// permute, cast and cat. All but cat's forward pass are reorders.
#include "ops/arguments/movement.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

void add_copy(Builder& builder, const Library& library, const Operand& from, const Operand& to) {
  const Tensor source = Builder::tensor(from);
  const Tensor target = Builder::tensor(to);
  builder.add(to.name, library.reorder(source.desc, target.desc), {{DNNL_ARG_FROM, source}}, {{DNNL_ARG_TO, target}});
}

/// An empty output needs no copy, but the host must still be asked for it.
void add_empty(Plan& plan, const Operand& output) {
  plan.add([output] {
    output.address();
    return [] {};
  });
}

Operand permuted(const Operand& operand, const Sizes& axes) {
  Operand view = operand;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    view.shape[axis] = operand.shape[axes[axis]];
    view.strides[axis] = operand.strides[axes[axis]];
  }
  return view;
}

void plan_permute(Plan& plan, const Library& library) {
  const Sizes dims = arguments::permutation(plan.call());
  const Operand input = permuted(plan.input("input"), dims);
  Builder builder(plan, library);
  add_copy(builder, library, input, plan.output("output", input.shape));
  if (!plan.begin_backward()) return;
  add_copy(builder, library, plan.input("grad_output"), permuted(plan.gradient("input"), dims));
}

void plan_cast(Plan& plan, const Library& library) {
  const DLDataType type = arguments::dtype_named(plan.call().text("dtype"));
  const Operand input = plan.input_of_any_dtype("input");
  plugin::supported_if(!plugin::same(type, plugin::kI32) || plugin::same(input.dtype, plugin::kI32),
                       "oneDNN rounds to the nearest integer, where a cast truncates");
  Builder builder(plan, library);
  const Sizes strides = common::contiguous(input.shape);
  add_copy(builder, library, input, plan.output("output", input.shape, strides, type));
  if (!plan.begin_backward()) return;
  add_copy(builder, library, plan.input_of_any_dtype("grad_output"),
           plan.output("grad_input", input.shape, strides, input.dtype));
}

struct Parts : arguments::Joining {
  explicit Parts(const Plan& plan) : Joining(plan.call()) {
    for (const Part& part : parts) {
      Sizes own = shape;
      own[axis] = part.length;
      const Operand tensor = plan.input(part.name);
      all.push_back(tensor.shape == own ? tensor : tensor.reshaped(own));
    }
  }

  /// Each has the output's rank.
  std::vector<Operand> all;
};

void plan_cat(Plan& plan, const Library& library) {
  const Parts parts(plan);
  Builder builder(plan, library);
  if (builder.offer_layouts(parts.shape)) return;
  std::vector<Desc> sources;
  Builder::Arguments reads;
  for (const Operand& part : parts.all) {
    reads[DNNL_ARG_MULTIPLE_SRC + static_cast<int>(sources.size())] = Builder::tensor(part);
    sources.push_back(builder.data(part.shape));
  }
  builder.add("output", library.concat(builder.data(parts.shape), static_cast<int>(parts.axis), sources), reads,
              {{DNNL_ARG_DST, builder.activation("output", parts.shape)}});

  if (!plan.begin_backward()) return;
  const Operand whole = plan.input("grad_output");
  std::int64_t bytes = 0;
  for (const Operand& part : parts.all) {
    Operand share = whole;
    share.shape = part.shape;
    share.address = [=] { return static_cast<char*>(whole.address()) + bytes; };
    if (plan.call().wants_grad(part.name)) {
      const Operand gradient = plan.gradient(part.name).reshaped(part.shape);
      part.empty() ? add_empty(plan, gradient) : add_copy(builder, library, share, gradient);
    }
    bytes += part.shape[parts.axis] * whole.strides[parts.axis] * (whole.dtype.bits / 8);
  }
}

const Offer permute("permute", plan_permute);
const Offer cast("cast", plan_cast);
const Offer cat("cat", plan_cat);

}  // namespace
}  // namespace opdiff::onednn
