#include "harness/user_ops/measure.hpp"

#include "harness/numerics/fill.hpp"

namespace opdiff {
namespace {

// Each is a pair of runs with opposite errors, so that a tie between two inputs is broken both ways.
constexpr int kProbes = 4;

// `relative(bits)` is the change of an element, whose bits are random and the same for the same seed.
template <class Change>
std::vector<Array> nudged(std::vector<Array> inputs, std::uint64_t seed, Change relative) {
  for (Array& input : inputs) {
    if (!is_float(input.dtype)) continue;
    // Not the stream that the values came from, or the errors would follow their signs and add up.
    const std::uint64_t key = stream_key(seed, "errors of " + input.name);
    for (std::size_t i = 0; i < input.values.size(); ++i) input.values[i] *= 1 + relative(random_bits(key, i));
  }
  return inputs;
}

// Calls `visit(measurement, element, distance)` for each element that a run has moved by a finite distance.
template <class Visit>
bool visit_moved(std::vector<Measurement>& measurements, const std::vector<Array>& outputs, Visit visit) {
  bool any = false;
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    for (std::size_t i = 0; i < outputs[o].values.size(); ++i) {
      const double distance = std::abs(outputs[o].values[i] - measurements[o].value[i]);
      if (distance == 0 || !std::isfinite(distance)) continue;
      visit(measurements[o], i, distance);
      any = true;
    }
  }
  return any;
}

// For a sum, this finds the root of its squared terms.
void measure_sensitivity(const std::vector<Array>& inputs, double u, const RunReference& run,
                         std::vector<Measurement>& measurements) {
  const double size = 4 * u;  // Large enough to survive rounding, and too small to cross a branch that no kernel would.
  for (int probe = 0; probe < 2 * kProbes; ++probe) {
    const double deviation = probe % 2 == 0 ? size : -size;
    const auto error = [&](std::uint64_t bits) { return deviation * std::sqrt(12.0) * (unit_interval(bits) - 0.5); };
    visit_moved(measurements, run(nudged(inputs, probe / 2, error), DType::f64, true),
                [&](Measurement& found, std::size_t i, double distance) {
                  found.sensitivity[i] = std::hypot(found.sensitivity[i], distance / size / std::sqrt(2.0 * kProbes));
                });
  }
}

// An element with n terms keeps moving until fewer than about one input in n is changed.
void measure_terms(const std::vector<Array>& inputs, const RunReference& run, std::vector<Measurement>& measurements) {
  double all = 1;
  for (const Array& input : inputs) all += static_cast<double>(input.values.size());
  bool moved = true;
  for (std::int64_t one_in = 4; moved && static_cast<double>(one_in) < all; one_in *= 4) {
    const double terms = std::min(4 * static_cast<double>(one_in), all);
    const auto change = [&](std::uint64_t bits) { return bits % one_in == 0 ? 0x1p-10 : 0; };
    moved = visit_moved(measurements, run(nudged(inputs, kProbes, change), DType::f64, true),
                        [&](Measurement& found, std::size_t i, double) { found.terms[i] = terms; });
  }
}

}  // namespace

std::vector<Measurement> measure(const std::vector<Array>& inputs, double u, const RunReference& run) {
  std::vector<Array> doubles = run(inputs, DType::f64, false);
  std::vector<Array> singles = run(inputs, DType::f32, false);
  std::vector<Measurement> measurements;
  for (std::size_t o = 0; o < doubles.size(); ++o) {
    const std::size_t count = doubles[o].values.size();
    measurements.push_back(
        {std::move(doubles[o].values), std::move(singles[o].values), std::vector(count, 0.0), std::vector(count, 4.0)});
  }
  measure_sensitivity(inputs, u, run, measurements);
  measure_terms(inputs, run, measurements);
  return measurements;
}

}  // namespace opdiff
