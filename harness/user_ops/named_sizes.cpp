#include "harness/user_ops/named_sizes.hpp"

#include <fmt/ranges.h>

#include "harness/system/text.hpp"

namespace opdiff {
namespace {

using NamedSizes = std::map<std::string, std::int64_t>;

void bind_axes(const std::vector<std::string>& axes, const Operand& operand, NamedSizes& sizes) {
  const std::string wanted = fmt::format("[{}]", fmt::join(axes, ", "));
  require(std::ssize(axes) == operand.shape.rank(), "\"{}\" has the shape {}, but the schema says {}", operand.name,
          operand.shape, wanted);
  for (int axis = 0; axis < operand.shape.rank(); ++axis) {
    const std::int64_t size =
        sizes.try_emplace(axes[axis], integer_in(axes[axis]).value_or(operand.shape[axis])).first->second;
    require(size == operand.shape[axis], "\"{}\" has the shape {}, but the schema says {}, where {} is {}",
            operand.name, operand.shape, wanted, axes[axis], size);
  }
}

// A size whose only input is absent sets no limit.
std::optional<std::int64_t> limit_of(const Form& form, const NamedSizes& sizes) {
  std::optional<std::int64_t> least;
  for (const std::string& word : form.limits) {
    const auto limit = sizes.contains(word) ? sizes.at(word) : integer_in(word);
    if (limit && (!least || *limit < *least)) least = limit;
  }
  return least;
}

// Inputs tend to have one shape, or the end or the start of it, or to share a size with it as factors do.
Dims guessed_shape(const Dims& usual, bool all_alike, Draw& draw) {
  if (all_alike || draw.chance(0.4)) return usual;
  const std::vector<std::int64_t> sizes = usual.to_vector();
  const std::int64_t kept = draw.between(1, usual.rank());
  if (draw.chance(0.4)) return Dims(std::vector(sizes.end() - kept, sizes.end()));
  if (draw.chance(0.4)) return Dims(std::vector(sizes.begin(), sizes.begin() + kept));
  Dims shape;
  for (auto left = draw.between(1, std::max(usual.rank(), 2)); left > 0; --left) {
    shape.push_back(draw.chance(0.6) ? sizes[draw.between(0, usual.rank() - 1)] : draw.between(1, 4));
  }
  return shape;
}

Dims named_shape(const std::vector<std::string>& axes, NamedSizes& sizes, Draw& draw) {
  Dims shape;
  for (const std::string& name : axes) {
    const std::int64_t drawn = draw.size(&name == &axes.back() ? 600 : 40);
    shape.push_back(sizes.try_emplace(name, integer_in(name).value_or(drawn)).first->second);
  }
  return shape;
}

Attr guessed_attr(const AttrSpec& spec, const Dims& usual, Draw& draw) {
  if (spec.kind == Attr::Kind::flag) return draw.chance(0.5);
  if (spec.kind == Attr::Kind::text) return "";
  if (spec.kind == Attr::Kind::real) {
    const double value = draw.pick({1e-5, 0.1, 0.5, 1.0, 2.0});
    return spec.takes_list ? Attr(std::vector(draw.between(1, 3), value)) : Attr(value);
  }
  const auto value = draw.pick<std::int64_t>({-1, 0, 1, 2, 3, usual[-1]});
  return spec.takes_list ? Attr(std::vector(draw.between(1, 3), value)) : Attr(value);
}

}  // namespace

void apply_forms(const Schema& schema, Problem& problem) {
  if (schema.forms.empty()) return;  // It is that of `graph`, whose cases name their own inputs.
  NamedSizes sizes;
  for (const Operand& operand : problem.operands) {
    if (const auto& axes = schema.forms.at(operand.name).axes) bind_axes(*axes, operand, sizes);
  }
  for (const Operand& operand : problem.operands) {
    const auto limit = limit_of(schema.forms.at(operand.name), sizes);
    if (limit && !operand.table && !operand.read_file)
      problem.default_fill(Tensor(&operand), Fill::integers(0, std::max<std::int64_t>(*limit - 1, 0)));
  }
}

void draw_arguments(const Schema& schema, Draw& draw) {
  const int rank = draw.pick({1, 2, 2, 2, 3, 4});
  const Dims usual = draw.sizes(rank, rank < 3 ? 130 : 12);
  const bool all_alike = draw.chance(0.3);
  NamedSizes sizes;
  for (const InputSpec& input : schema.op.inputs) {
    if (!input.required && draw.chance(0.4)) continue;
    const Form& form = schema.forms.at(input.name);
    const Dims shape = form.axes ? named_shape(*form.axes, sizes, draw) : guessed_shape(usual, all_alike, draw);
    const auto dtype = input.role == InputSpec::Role::listed ? std::optional(input.dtypes.front()) : std::nullopt;
    std::optional<Fill> fill;
    if (input.role == InputSpec::Role::index && form.limits.empty()) {
      fill = Fill::integers(0, std::max<std::int64_t>(std::ranges::min(usual.to_vector()) - 1, 0));
    } else if (input.role == InputSpec::Role::real || (dtype && is_float(*dtype))) {
      fill = draw.pick({Fill(), Fill(), Fill(), Fill(), Fill::uniform(0, 1), Fill::normal(0, 0.01), Fill::normal(3, 1),
                        Fill::integers(-4, 4), Fill::constant(0.1)});
    }
    draw.input(input.name, shape, fill, dtype);
  }
  for (const AttrSpec& spec : schema.op.attrs) {
    if (spec.required && !spec.fallback) {
      draw.attr(spec.name, guessed_attr(spec, usual, draw));
    } else if (spec.kind == Attr::Kind::flag) {
      draw.attr(spec.name, draw.chance(0.5));
    }
  }
}

}  // namespace opdiff
