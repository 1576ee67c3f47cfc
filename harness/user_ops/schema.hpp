// An op's name, inputs and attrs, from one line in the style of PyTorch's operator schemas.
#pragma once

#include <set>

#include "harness/definition/op.hpp"

namespace opdiff {

/// What a schema says of an input besides its type. Each word is a number, or the name of a size.
struct Form {
  std::optional<std::vector<std::string>> axes;
  std::vector<std::string> limits;  ///< Indices are below each of these.
};

/// An output that picks elements of an input by their values, as a sort's indices do.
struct IndexInto {
  std::string input;
  std::string axis;  ///< A number, or the name of an attr.
};

struct Schema {
  Op op;
  std::map<std::string, Form> forms;         ///< By input.
  std::map<std::string, IndexInto> indices;  ///< By output.
  std::set<std::string> exact;               ///< The outputs that have one right answer.
};

/// Takes "top(Tensor[rows, n] input, Tensor? bias, int k=1) -> Index(input, -1) indices". Throws Invalid.
Schema parse_schema(const std::string& schema);

/// The inputs' names, and then the attrs'.
std::vector<std::string> parameter_names(const Op& op);

}  // namespace opdiff
