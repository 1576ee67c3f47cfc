// permute, cast and cat. All but cat's forward pass are reorders.
#include "ops/common/axes.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {
namespace {

using plugin::require;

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

Operand permuted(const Operand& operand, const Sizes& dims) {
  require(dims.size() == operand.shape.size(), "dims needs one value for each axis");
  Operand view = operand;
  std::vector<bool> named(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::size_t from = common::axis_of(dims[axis], dims.size());
    require(!named[from], "dims names an axis twice");
    named[from] = true;
    view.shape[axis] = operand.shape[from];
    view.strides[axis] = operand.strides[from];
  }
  return view;
}

void plan_permute(Plan& plan, const Library& library) {
  const Sizes dims = plan.call().integers("dims");
  const Operand input = permuted(plan.input("input"), dims);
  Builder builder(plan, library);
  add_copy(builder, library, input, plan.output("output", input.shape));
  if (!plan.begin_backward()) return;
  add_copy(builder, library, plan.input("grad_output"), permuted(plan.gradient("input"), dims));
}

void plan_cast(Plan& plan, const Library& library) {
  const std::map<std::string_view, DLDataType> types{
      {"f64", plugin::kF64}, {"f32", plugin::kF32}, {"f16", plugin::kF16},  {"bf16", plugin::kBF16},
      {"i64", plugin::kI64}, {"i32", plugin::kI32}, {"bool", plugin::kBool}};
  const auto type = types.find(plan.call().text("dtype"));
  require(type != types.end(), "no such dtype");
  const Operand input = plan.input_of_any_dtype("input");
  plugin::supported_if(type->first != "i32" || plugin::same(input.dtype, plugin::kI32),
                       "oneDNN rounds to the nearest integer, where a cast truncates");
  Builder builder(plan, library);
  const Sizes strides = common::contiguous(input.shape);
  add_copy(builder, library, input, plan.output("output", input.shape, strides, type->second));
  if (!plan.begin_backward()) return;
  add_copy(builder, library, plan.input_of_any_dtype("grad_output"),
           plan.output("grad_input", input.shape, strides, input.dtype));
}

/// The checked arguments of cat.
struct Parts {
  explicit Parts(const Plan& plan) {
    do {
      all.push_back(plan.input("tensors_" + std::to_string(all.size())));
    } while (plan.call().has_input("tensors_" + std::to_string(all.size())));
    // As in PyTorch, the shape [0] goes with any other.
    const Sizes placeholder{0};
    const auto shaped = std::ranges::find_if(all, [&](const Operand& part) { return part.shape != placeholder; });
    shape = shaped == all.end() ? placeholder : shaped->shape;
    require(!shape.empty(), "scalars cannot be joined");
    axis = common::axis_of(plan.call().integer("dim"), shape.size());
    std::int64_t total = 0;
    for (Operand& part : all) {
      shape[axis] = part.shape.size() == shape.size() ? part.shape[axis] : 0;
      if (part.shape == placeholder) part = part.reshaped(shape);
      require(part.shape == shape, "the tensors may differ only along dim");
      total += shape[axis];
    }
    shape[axis] = total;
  }

  std::vector<Operand> all;
  Sizes shape;
  std::size_t axis = 0;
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
