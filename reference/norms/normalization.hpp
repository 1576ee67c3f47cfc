// What the norms share: output = (input - mean) / sqrt(variance + eps) * weight + bias, with the mean and the biased
// variance of the element's group. The norms differ in their groups, and in the axes that the parameters run along.
#pragma once

#include "reference/common/groups.hpp"

namespace opdiff {

struct Moments {
  Num mean;
  Num variance;
  double excess = 0;  ///< How much the mean's error can add to the variance.
};

/// A group's mean, and 1 / sqrt(variance + eps).
struct Standardizer {
  Num mean;
  Num scale;
};

struct Normalization {
  Tensor input;
  Tensor weight;
  Tensor bias;
  Groups groups;
  /// The parameters have the sizes of the input's axes from the first of these up to, but without, the second.
  int parameters_from = 1;
  int parameters_to = 2;
  double eps = 0;
  bool centered = true;  ///< If not, the mean counts as 0.
  /// Statistics by channel that stand in for the group's own.
  Tensor given_mean;
  Tensor given_variance;

  /// With the problem's `input`, `weight` and `bias`.
  Normalization(const Problem& problem, const Dims& group_extent, double epsilon);

  Dims parameter_shape() const { return input.shape().part(parameters_from, parameters_to); }
  /// Throws Invalid unless the tensor is absent or has that shape.
  void require_parameter(const Tensor& parameter) const;
  /// Of the group that starts at `first`, which is a Dims or a VectorStart.
  template <class First>
  Moments moments(const First& first) const;
  /// States the output, and then, after whatever `more_outputs` states, the gradients.
  void define(Problem& problem, const std::function<void()>& more_outputs = {}) const;

  template <class First>
  Standardizer standardizer(const First& first) const;

  template <class Index>
  NumberAt<Index> deviation(const Index& at, const Num& mean) const {
    return centered ? input(at) - mean : input(at);
  }
  template <class Index>
  NumberAt<Index> weighted(const Index& at, const NumberAt<Index>& x) const {
    return weight ? x * unless_infinite(weight(at.part(parameters_from, parameters_to))) : x;
  }
};

/// A weight, a bias or a running statistic. With 16-bit data, they may all be f32.
inline InputSpec norm_parameter(std::string name) { return input::real(std::move(name)).optional().of_any_float(); }

/// States the gradients of the input, the weight and the bias.
void define_norm_gradients(Problem& problem, const Normalization& norm);

/// Draws `weight`, `bias` if the op has one, and `eps`, each only now and then.
void draw_norm_parameters(Draw& draw, const Dims& shape, bool has_bias);

}  // namespace opdiff
