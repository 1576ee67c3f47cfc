// add_rms_norm: sum = input + residual, and output = sum / sqrt(mean of sum^2 + eps) * weight, along the last axis.
//
// With 16-bit data, some kernels go on with the sum as they stored it, and others with the f32 sum, or with one for the
// statistic and the other for the elements. So whatever reads the sum is computed both ways, and either is right.
#include "reference/decoder/parameters.hpp"
#include "reference/norms/normalization_gradients.hpp"

namespace opdiff::decoder {
namespace {

/// Its elements are read in about twice as many passes as those of a plain norm.
constexpr double kAddedNormCost = 4 * kGroupElementCost;

enum Reading { kAsAdded, kAsStored, kReadings };

struct AddedNorm {
  Tensor input, residual, weight;
  Groups rows;
  double eps;

  // In a wider dtype, the addition's own bound covers storing.
  int readings() const { return is_half(input.dtype()) ? kReadings : 1; }

  template <class Formula>
  Num either_way(Formula formula) const {
    return readings() == 1 ? formula(kAsAdded) : either(formula(kAsAdded), formula(kAsStored));
  }

  Num sum(const Dims& at, int reading) const {
    const Num added = input(at) + residual(at);
    if (reading == kAsAdded || !added.is_finite()) return added;
    const double kept = round_to(input.dtype(), added.value);
    return std::isfinite(kept) ? Num::within(kept, added.bound) : Num::undecidable();
  }

  Num scale(const Dims& first) const {
    return either_way([&](int reading) {
      Sum squares;
      rows.for_each(first, [&](const Dims& at) {
        const Num x = sum(at, reading);
        squares.add(x * x);
      });
      return rsqrt(staged(squares.total() / rows.size()) + eps);
    });
  }

  Num weighted(const Dims& at, const Num& x) const { return weight ? x * unless_infinite(weight(at[-1])) : x; }

  // As Groups::map, but with no screen.
  template <class Summarize, class Formula>
  Slicing by_row(Summarize summarize, Formula formula) const {
    const SliceBox box = rows.slice_box();
    return by_slice(box.axes(), kAddedNormCost * rows.size(), [=, groups = rows](const Dims& start, Slice& slice) {
      groups.put(start, box.extent(), slice, summarize, formula);
    });
  }
};

Slicing added_norm_output(const AddedNorm& norm) {
  return norm.by_row([=](const Dims& first) { return norm.scale(first); },
                     [=](const Dims& at, const Num& scale) {
                       const Num x = norm.either_way([&](int reading) { return norm.sum(at, reading); });
                       return x * staged(norm.weighted(at, staged(scale)));
                     });
}

// With h the output's upstream gradient times the weight, and z the normalized sum, both addends get
// (h - z * mean of h * z) * scale, and the sum's own upstream gradient.
Slicing addend_gradient(const AddedNorm& norm, const Tensor& grad, const Tensor& grad_of_sum) {
  struct Row {
    Num scale;
    Num mean_product[kReadings];
  };
  const auto summarize = [=](const Dims& first) {
    Row row{stored(norm.scale(first))};
    for (int reading = 0; reading < norm.readings(); ++reading) {
      Sum products;
      long double magnitudes = 0;
      norm.rows.for_each(first, [&](const Dims& at) {
        const Num h = unless_infinite(norm.weighted(at, grad(at)));
        magnitudes += magnitude_of(grad(at)) + magnitude_of(h);
        products.add(h * norm.sum(at, reading));
      });
      row.mean_product[reading] = gradient_may_overflow(norm.rows.size(), {0, row.scale}, magnitudes)
                                      ? Num::undecidable()
                                      : unless_infinite(products.total() * row.scale) / norm.rows.size();
    }
    return row;
  };
  return norm.by_row(summarize, [=](const Dims& at, const Row& row) {
    const Num through_norm = norm.either_way([&](int reading) {
      const Num z = norm.sum(at, reading) * row.scale;
      return (norm.weighted(at, grad(at)) - z * row.mean_product[reading]) * row.scale;
    });
    return staged(through_norm) + grad_of_sum(at);
  });
}

Slicing added_norm_weight_gradient(const AddedNorm& norm, const Tensor& grad) {
  const Dims& shape = norm.input.shape();
  SliceBox box({shape[-1]}, kMostSums);
  box.cover_from(0);
  return by_slice(box.axes(), kAddedNormCost * element_count(shape), [=](const Dims& start, Slice& slice) {
    std::vector<std::array<Sum, kReadings>> sums(box.size());
    for (const Dims& first : Indices(shape.with(-1, 1))) {
      const Num scale = stored(norm.scale(first));
      for (std::int64_t column = 0; column < box.size(); ++column) {
        const Dims at = first.with(-1, start[0] + column);
        const Num g = unless_infinite(grad(at));
        for (int reading = 0; reading < norm.readings(); ++reading) {
          // Kernels apply the scale first or last. Each row has a scale of its own, and its error.
          const Num x = norm.sum(at, reading);
          sums[column][reading].add_independent(either(g * unless_infinite(x * scale), unless_infinite(g * x * scale)),
                                                g);
        }
      }
    }
    for (std::int64_t column = 0; column < box.size(); ++column) {
      slice.put({start[0] + column}, norm.either_way([&](int reading) { return sums[column][reading].total(); }));
    }
  });
}

void define_add_rms_norm(Problem& problem) {
  const Tensor input = problem.input("input");
  const Dims& shape = input.shape();
  require(input.rank() > 0, "the input needs at least one axis");
  const AddedNorm norm{input, problem.input("residual"), problem.input("weight"), Groups::along(shape, -1),
                       problem.real("eps")};
  require(norm.residual.shape() == shape, "\"residual\" has the shape {}, but needs the input's, {}",
          norm.residual.shape(), shape);
  require_parameter(problem, norm.weight, {shape[-1]});
  // As in the other norms, the statistic that the backward pass reads is as wide as the weight.
  if (norm.weight) problem.save_in(norm.weight.dtype());

  problem.output(shape, added_norm_output(norm));
  problem.output("sum", problem.dtype, shape, by_element(1, [=](const Dims& at) { return norm.sum(at, kAsAdded); }));
  const Tensor grad = problem.upstream();
  const Slicing of_addend = addend_gradient(norm, grad, problem.upstream("sum"));
  problem.gradient(input, of_addend);
  problem.gradient(norm.residual, of_addend);
  problem.gradient(norm.weight, added_norm_weight_gradient(norm, grad));
}

void draw_add_rms_norm(Draw& draw) {
  const Dims tokens = draw_tokens(draw);
  const Dims shape = concat(tokens, draw.size(600));
  draw.input("input", shape);
  draw.input("residual", shape);
  if (draw.chance(0.8)) draw.input("weight", {shape[-1]}, {}, draw_parameter_dtype(draw));
  if (draw.chance(0.5)) draw.attr("eps", draw.pick({1e-12, 1e-5, 1e-3, 0.5}));
}

const Registered add_rms_norm(
    {.name = "add_rms_norm",
     .summary = "The RMS norm of input + residual along the last axis. That sum is a second output, sum.",
     .inputs = {input::real("input"), input::real("residual"), norm_parameter("weight")},
     .attrs = {attr::real("eps").or_else(1e-6)},
     .define = define_add_rms_norm,
     .draw = draw_add_rms_norm,
     .upstreams = {"sum"}});

}  // namespace
}  // namespace opdiff::decoder
