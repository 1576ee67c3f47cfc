// What the runner and the worker of an ops file say to each other.
#pragma once

#include "harness/definition/attr.hpp"
#include "harness/numerics/allowance.hpp"
#include "harness/numerics/dtype.hpp"

namespace opdiff {

struct Array {
  std::string name;
  DType dtype = DType::f64;
  Dims shape;
  std::vector<double> values;  ///< In row-major order. None where only shapes are asked for.
  std::vector<double> bounds;  ///< Beside the values, in an answer to "bounds". Infinite where right kernels differ.
};

struct OpQuestion {
  std::string step;     ///< "shapes"; then "bounds" for a recorded op, and else "reference" or "backward".
  std::int64_t op = 0;  ///< Its place in the worker's first answer.
  DType dtype = DType::f64;
  std::vector<Array> arrays;
  Attrs attrs;
  std::vector<std::string> parameters;  ///< All that the schema names, its inputs first.
  bool is_guess = false;  ///< Its shapes were drawn, so it must fail rather than broadcast them to gigabytes.

  // For "bounds".
  std::vector<std::string> gradients;  ///< The inputs whose gradients are wanted.
  Allowances allowed = 0;
  bool worst_case = false;
  std::int64_t runs = 0;
};

struct OpDefinition {
  std::string schema;
  std::string summary;
  bool has_backward = false;
  std::vector<std::string> upstreams;  ///< As Op::upstreams.
  bool is_recorded = false;            ///< Its reference is PyTorch's, so its worker gives gradients and bounds too.
};

struct OpAnswer {
  std::string failure;   ///< Empty if the step succeeded.
  bool invalid = false;  ///< The failure is a refusal of the arguments.
  std::vector<Array> arrays;
  std::vector<OpDefinition> ops;  ///< In the first answer, which comes unasked.

  // Of a recorded op.
  std::vector<std::string> upstreams;  ///< The outputs that have a gradient.
  std::vector<std::string> constants;  ///< The float inputs that have none.
  std::string note;                    ///< How the bounds were found.
  Allowances bearing = 0;              ///< The allowances that could change them.
  bool has_open_choices = false;       ///< A comparison or a rounding in it could go either way.
};

/// A message has a limit, and a tensor has none. So these bytes travel in pieces, each of which says whether more
/// follow, and all but the last get an empty message in return.
class Pieces {
 public:
  explicit Pieces(std::string bytes) : bytes_(std::move(bytes)) {}
  std::string next();
  bool is_done() const { return sent_ == bytes_.size(); }
  /// Returns whether it was the last.
  static bool append(std::string_view piece, std::string& bytes);

 private:
  std::string bytes_;
  std::size_t sent_ = 0;
};

std::string serialize(const OpQuestion& question);
std::string serialize(const OpAnswer& answer);
OpQuestion parse_question(std::string_view bytes);
/// Throws if the bytes are no answer.
OpAnswer parse_answer(std::string_view bytes);

}  // namespace opdiff
