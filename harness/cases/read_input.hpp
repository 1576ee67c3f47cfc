// One entry of a case's "inputs".
#pragma once

#include "harness/cases/field.hpp"
#include "harness/definition/operand.hpp"

namespace opdiff {

/// `shape` serves an entry that gives none itself, as for the upstream gradient. Paths are relative to `case_file`.
Operand read_input(const Field& field, const std::string& name, DType default_dtype, const std::string& case_file,
                   const std::optional<Dims>& shape = {});

/// Throws Invalid unless an input of that dtype can hold the value.
void check_held(const Field& field, DType dtype, double value);

std::string path_beside(const std::string& case_file, const std::string& path);

/// By Fill::Kind: its name, and the keys of Fill::first and Fill::second.
struct FillKeys {
  std::string kind;
  std::vector<std::string> keys;
};
const std::vector<FillKeys>& fill_keys();

/// For an input that neither the case nor the op gives a fill. Wide integers have none, since they may be indices.
std::optional<Fill> usual_fill(DType dtype);

}  // namespace opdiff
