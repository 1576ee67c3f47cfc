// What the runner and the worker of an ops file say to each other.
#pragma once

#include "harness/definition/attr.hpp"
#include "harness/numerics/dtype.hpp"

namespace opdiff {

struct Array {
  std::string name;
  DType dtype = DType::f64;
  Dims shape;
  std::vector<double> values;  ///< In row-major order. None where only shapes are asked for.
};

struct OpQuestion {
  std::string step;     ///< "shapes", "reference" or "backward".
  std::int64_t op = 0;  ///< Its place in the worker's first answer.
  DType dtype = DType::f64;
  std::vector<Array> arrays;
  Attrs attrs;
  std::vector<std::string> parameters;  ///< All that the schema names, its inputs first.
};

struct OpDefinition {
  std::string schema;
  std::string summary;
  bool has_backward = false;
  std::vector<std::string> upstreams;  ///< As Op::upstreams.
};

struct OpAnswer {
  std::string failure;   ///< Empty if the step succeeded.
  bool invalid = false;  ///< The failure is a refusal of the arguments.
  std::vector<Array> arrays;
  std::vector<OpDefinition> ops;  ///< In the first answer, which comes unasked.
};

std::string serialize(const OpQuestion& question);
std::string serialize(const OpAnswer& answer);
OpQuestion parse_question(std::string_view bytes);
/// Throws if the bytes are no answer.
OpAnswer parse_answer(std::string_view bytes);

}  // namespace opdiff
