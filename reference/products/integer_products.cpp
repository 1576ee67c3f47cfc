// int_matmul and int_conv: exact sums of (input - its zero point) * (the other factor - its zero point), in i32.
#include <utility>

#include "reference/convolution/convolution.hpp"

namespace opdiff {
namespace {

// Kernels wrap or saturate a sum that does not fit.
Num as_i32(std::int64_t sum) {
  return std::in_range<std::int32_t>(sum) ? Num::exact(static_cast<double>(sum)) : Num::undecidable();
}

// Gives the zero point of each of a factor's `lines`: its rows, its columns or its filters.
auto zero_points_of(const Problem& problem, const Tensor& factor, std::optional<std::int64_t> lines) {
  const Tensor zero = problem.input(factor.name() + "_zero_point");
  if (zero) {
    require(zero.dtype() == factor.dtype(), "\"{}\" has the dtype {}, but \"{}\" has {}", zero.name(),
            name_of(zero.dtype()), factor.name(), name_of(factor.dtype()));
    require(zero.rank() == 0 || lines, "\"{}\" must have no axes", zero.name());
    require(zero.rank() == 0 || zero.shape() == Dims{lines.value_or(0)},
            "\"{}\" has the shape {}, but needs {} or none", zero.name(), zero.shape(), Dims{lines.value_or(0)});
  }
  return [=](std::int64_t line) { return zero ? static_cast<std::int64_t>(zero.broadcast({line}).value) : 0; };
}

template <class First, class Second>
std::int64_t sum_of_products(std::int64_t length, const First& a, std::int64_t a_zero, const Second& b,
                             std::int64_t b_zero) {
  std::int64_t sum = 0;
  for (std::int64_t k = 0; k < length; ++k) {
    sum += (static_cast<std::int64_t>(a(k).value) - a_zero) * (static_cast<std::int64_t>(b(k).value) - b_zero);
  }
  return sum;
}

void define_int_matmul(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor other = problem.input("other");
  require(input.rank() >= 2 && other.rank() >= 2 && input.size(-1) == other.size(-2),
          "\"input\" and \"other\" have the shapes {} and {}, but need [..., rows, depth] and [..., depth, columns]",
          input.shape(), other.shape());
  const Dims batches =
      broadcast_shape(input.shape().part(0, input.rank() - 2), other.shape().part(0, other.rank() - 2));
  const Dims shape = concat(batches, input.size(-2), other.size(-1));
  const std::int64_t depth = input.size(-1);
  const auto input_zero = zero_points_of(problem, input, input.size(-2));
  const auto other_zero = zero_points_of(problem, other, other.size(-1));
  const auto output = [=](const Dims& at) {
    return as_i32(sum_of_products(depth, input.along(-1, at.with(-1, 0)), input_zero(at[-2]),
                                  other.along(-2, at.with(-2, 0)), other_zero(at[-1])));
  };
  problem.output("output", DType::i32, shape, by_element(depth + 1.0, output));
}

// The padding stands for a real zero, so it adds nothing whatever the zero point is.
void define_int_conv(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const std::int64_t groups = checked_groups(problem, input, weight);
  const std::int64_t channels = weight.size(1);
  require_channels(input, checked_product(channels, groups), weight, groups);
  const auto sliding = SlidingKernel::over(problem, input.shape().from(2), weight.shape().from(2));
  const auto input_zero = zero_points_of(problem, input, std::nullopt);
  const auto weight_zero = zero_points_of(problem, weight, weight.size(0));
  const auto output = [=](const Dims& at) {
    const std::int64_t first_channel = at[1] / (weight.size(0) / groups) * channels;
    std::int64_t sum = 0;
    for (const Dims& tap : Indices(sliding.kernel)) {
      const std::optional<Dims> pixel = sliding.pixel_under(at.from(2), tap);
      if (!pixel) continue;
      sum += sum_of_products(channels, input.along(1, concat(at[0], first_channel, *pixel)), input_zero(0),
                             weight.along(1, concat(at[1], 0, tap)), weight_zero(at[1]));
    }
    return as_i32(sum);
  };
  problem.output("output", DType::i32, concat(input.size(0), weight.size(0), sliding.positions),
                 by_element((channels + 4.0) * element_count(sliding.kernel), output));
}

// Most libraries take only signed weights, and no zero point for them.
void draw_bytes(Draw& draw, const std::string& name, const Dims& shape, std::optional<std::int64_t> lines) {
  const bool is_input = name == "input";
  const DType type = draw.chance(is_input ? 0.5 : 0.15) ? DType::u8 : DType::i8;
  draw.input(name, shape, {}, type);
  if (!draw.chance(is_input ? 0.35 : 0.2)) return;
  draw.input(name + "_zero_point", lines && draw.chance(0.3) ? Dims{*lines} : Dims{}, {}, type);
}

void draw_int_matmul(Draw& draw) {
  const Dims batches = draw.sizes(draw.pick({0, 0, 0, 1, 2}), 3);
  const std::int64_t rows = draw.size_or_zero(40);
  const std::int64_t depth = draw.size_or_zero(300);
  const std::int64_t columns = draw.size_or_zero(70);
  const auto batch = [&] {
    Dims own = batches.from(static_cast<int>(draw.between(0, batches.rank())));
    if (own.rank() > 0 && draw.chance(0.25)) own[0] = 1;
    return own;
  };
  draw_bytes(draw, "input", concat(batch(), rows, depth), rows);
  draw_bytes(draw, "other", concat(batch(), depth, columns), columns);
}

void draw_int_conv(Draw& draw) {
  const auto sliding = SlidingKernel::drawn(draw);
  const std::int64_t batch = draw.size_or_zero(3);
  const std::int64_t groups = draw.pick({1, 1, 1, 2, 3, 5});
  const std::int64_t features = groups * draw.size(18 / groups);
  const std::int64_t channels = draw.size(18 / groups);
  draw.attr("groups", groups);
  draw_bytes(draw, "input", concat(batch, groups * channels, sliding.image), std::nullopt);
  draw_bytes(draw, "weight", concat(features, channels, sliding.kernel), features);
}

std::vector<InputSpec> bytes_with_zero_points(const std::string& second) {
  const auto bytes = [](std::string name) { return input::one_of(std::move(name), {DType::i8, DType::u8}); };
  return {bytes("input"), bytes(second), bytes("input_zero_point").optional(),
          bytes(second + "_zero_point").optional()};
}

const Registered int_matmul({.name = "int_matmul",
                             .summary = "The exact matrix product of 8-bit integers less their zero points, in i32.",
                             .inputs = bytes_with_zero_points("other"),
                             .define = define_int_matmul,
                             .draw = draw_int_matmul});

const Registered int_conv({.name = "int_conv",
                           .summary = "The exact convolution of 8-bit integers less their zero points, in i32.",
                           .inputs = bytes_with_zero_points("weight"),
                           .attrs = SlidingKernel::attrs_with({attr::integer("groups").or_else(1)}),
                           .define = define_int_conv,
                           .draw = draw_int_conv});

}  // namespace
}  // namespace opdiff
