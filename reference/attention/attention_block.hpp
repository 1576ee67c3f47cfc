// For attention's screens: the weights of some queries that read the same keys and values, by GEMMs in doubles.
// Each error here is a part of the one that AttentionRow has, so no bound comes out above the reference's.
#pragma once

#include "harness/screen/matrix.hpp"
#include "reference/attention/attention.hpp"
#include "reference/attention/attention_weights.hpp"

namespace opdiff {

/// Rows of an input.
struct Factors {
  explicit Factors(Matrix<double> read);

  /// Then every square stays in a float's range.
  bool is_ordinary() const { return longest < 0x1p14; }

  Matrix<double> values;
  Matrix<float> squares;
  Matrix<float> magnitudes;
  double longest = 0;  ///< No row has a larger norm. It is NaN or infinite if an element is.
};

struct KeysAndValues {
  /// Those that this row of `attention.rows` reads.
  KeysAndValues(const Attention& attention, const Dims& row);

  Factors keys;
  Factors values;
};

/// For each query and key, a weight and the two sizes of its error.
struct WeightMatrix {
  WeightMatrix(std::int64_t rows, std::int64_t keys) : values(rows, keys), typical(rows, keys), worst(rows, keys) {}

  Matrix<double> values;
  Matrix<double> typical;
  Matrix<double> worst;
};

class AttentionBlock {
 public:
  AttentionBlock(const Attention& attention, const KeysAndValues& head, std::span<const Dims> rows);

  /// False once a number was not finite, or was so large that the reference might find an element undecidable.
  bool is_ordinary() const { return ordinary_; }
  const Factors& queries() const { return queries_; }
  Factors upstream(const Tensor& grad) const;
  /// How many keys each query sees, and how many queries see each key.
  const std::vector<std::int64_t>& keys_seen() const { return keys_seen_; }
  const std::vector<std::int64_t>& seen_by() const { return seen_by_; }

  /// With the errors that reach the output. The scores' drift is left out, since it may cancel there.
  WeightMatrix forward_probabilities() const;
  /// With all their errors, the shared ones too.
  WeightMatrix backward_probabilities() const;

  struct ScoreGradients {
    WeightMatrix weights;
    std::vector<ErrorSize> per_probability;  ///< By query.
    Matrix<double> shares;                   ///< As in AttentionRow::Weights.
  };
  /// The shared errors are in the weights only if `alone`, as in AttentionRow::Weights.
  ScoreGradients score_gradients(const Factors& upstream, bool alone);
  const Matrix<double>& probabilities() const { return probabilities_; }
  const ErrorSize& total_error() const { return total_error_; }

 private:
  void take_softmax(std::int64_t i, double score_error);
  void cap_scores(std::int64_t i);
  void pass_through_cap(ScoreGradients& gradients) const;
  WeightMatrix weights_with(const ErrorSize& relative, double drift) const;
  ErrorSize error_of_mean(const double* upstream, const double* output) const;

  const Attention& attention_;
  const KeysAndValues& head_;
  std::span<const Dims> rows_;
  Factors queries_;
  // Without the mask, and times the slope of a soft cap. Keys past the last that any query sees are left out.
  Matrix<double> scores_;
  Matrix<double> slopes_;  // It has no rows unless there is a cap.
  Matrix<double> probabilities_;
  std::vector<std::int64_t> keys_seen_;
  std::vector<std::int64_t> seen_by_;
  ErrorSize total_error_;
  bool ordinary_ = true;
};

}  // namespace opdiff
