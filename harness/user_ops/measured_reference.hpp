// A reference in NumPy or C, which gives only values. Its bound is measured from outside, by runs on nudged inputs.
#pragma once

#include "harness/user_ops/measured_bound.hpp"
#include "harness/user_ops/reference.hpp"
#include "harness/user_ops/schema.hpp"

namespace opdiff {

class MeasuredReference : public UserReference {
 public:
  MeasuredReference(const Schema& schema, OpsFile& file, OpQuestion question, double seconds, Case& test)
      : UserReference(file, std::move(question), seconds, test), schema_(schema) {}

 private:
  struct Pass {
    std::map<std::string, MeasuredBound> outputs;
    std::map<std::string, Array> keys;  ///< For each output of indices, the input that it ranks.
  };
  /// By output, the indices that a backward pass must follow.
  using Followed = std::map<std::string, std::vector<double>>;

  std::vector<Num> numbers_of(const Part& part) override;
  std::shared_ptr<const Pass> pass(bool backward, const Followed& followed);
  std::vector<double> indices_of(const Part& part);
  std::vector<Array> inputs_of(bool backward, const Followed& followed);
  std::vector<Array> run(bool backward, std::vector<Array> inputs, DType dtype, bool may_fail);
  Pass measure_pass(bool backward, const Followed& followed);

  const Schema& schema_;
  std::map<std::pair<bool, Followed>, std::shared_ptr<const Pass>> passes_;
};

/// The shape [outer, n, inner] of the input that an output of indices ranks. Throws Invalid if they do not fit.
Dims ranked_shape(const Problem& problem, const IndexInto& into, const Array& output);

}  // namespace opdiff
