// cat: the inputs end to end along one axis.
#include "harness/definition/op.hpp"
#include "reference/common/promotion.hpp"

namespace opdiff {
namespace {

// As in PyTorch, the shape [0] goes with any other, and adds nothing.
bool is_placeholder(const Tensor& tensor) { return tensor.shape() == Dims{0}; }

void define_cat(Problem& problem) {
  std::vector<Tensor> parts;
  for (const Operand& operand : problem.operands) {
    if (!operand.is_upstream()) parts.emplace_back(&operand);
  }
  const auto shaped = std::ranges::find_if_not(parts, is_placeholder);
  const Tensor model = shaped == parts.end() ? parts.at(0) : *shaped;
  require(model.rank() > 0, "scalars cannot be joined");
  const int dim = problem.axis("dim", model.rank());

  std::vector<std::int64_t> starts{0};
  for (const Tensor& part : parts) {
    require(is_placeholder(part) || part.shape().with(dim, 0) == model.shape().with(dim, 0),
            "\"{}\" is {} and \"{}\" is {}, but they may differ only along axis {}", model.name(), model.shape(),
            part.name(), part.shape(), dim);
    starts.push_back(checked_sum(starts.back(), is_placeholder(part) ? 0 : part.size(dim)));
  }
  problem.compute_in(promoted(parts));
  problem.output(model.shape().with(dim, starts.back()), by_element(1, [=](const Dims& at) {
                   const auto part = std::ranges::upper_bound(starts, at[dim]) - starts.begin() - 1;
                   return parts[part](at.with(dim, at[dim] - starts[part]));
                 }));
  const Tensor grad = problem.upstream();
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const std::int64_t start = starts[part];
    const DType own = parts[part].dtype();
    problem.gradient(parts[part], by_element(1, [=](const Dims& at) {
                       return converted(grad(at.with(dim, start + at[dim])), grad.dtype(), own);
                     }));
  }
}

void draw_cat(Draw& draw) {
  const int rank = static_cast<int>(draw.between(1, 4));
  const Dims shape = draw.sizes(rank, rank <= 2 ? 40 : 7);
  const int dim = static_cast<int>(draw.between(-rank, rank - 1));
  const std::int64_t parts = draw.size(12);
  for (std::int64_t part = 0; part < parts; ++part) {
    draw.input(fmt::format("tensors_{}", part), shape.with(dim, draw.chance(0.1) ? 0 : draw.size(17)));
  }
  draw.attr("dim", dim);
}

const Registered cat({.name = "cat",
                      .summary = "Joins tensors_0, tensors_1 and so on along one axis.",
                      .inputs = {input::real("tensors").several().of_any_float()},
                      .attrs = {attr::integer("dim").or_else(0)},
                      .define = define_cat,
                      .draw = draw_cat});

}  // namespace
}  // namespace opdiff
