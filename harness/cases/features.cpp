#include "harness/cases/features.hpp"

namespace opdiff {

const Operand* input_of_another_dtype(const Case& test) {
  for (const Operand& operand : test.problem.operands) {
    if (operand.is_upstream() || operand.dtype == test.problem.dtype) continue;
    const InputSpec& spec = test.op->spec_of(operand.name);
    // A narrow dtype that the op lists for the input is a feature by its own name.
    if (operand.dtype > DType::boolean && std::ranges::count(spec.dtypes, operand.dtype) > 0) continue;
    if (spec.role == InputSpec::Role::real) return &operand;
  }
  return nullptr;
}

std::set<std::string> features_of(const Case& test) {
  const Problem& problem = test.problem;
  std::set<std::string> features;
  const auto note_dtype = [&](DType dtype) {
    if (dtype > DType::boolean) features.emplace(name_of(dtype));
  };
  note_dtype(problem.dtype);
  for (const Output& output : problem.outputs) note_dtype(output.dtype);
  for (const Operand& operand : problem.operands) {
    note_dtype(operand.dtype);
    if (!operand.is_upstream() && test.op->spec_of(operand.name).is_feature) features.insert(operand.name);
    if (!operand.aliased_by.empty()) features.emplace("aliasing");
  }
  for (const AttrSpec& attr : test.op->attrs) {
    if (attr.is_feature && problem.has(attr.name)) features.insert(attr.name);
  }
  // To refuse a wrong dtype has always been a backend's job.
  if (!test.must_be_rejected() && input_of_another_dtype(test) != nullptr) features.emplace(kMixedDTypes);
  return features;
}

}  // namespace opdiff
