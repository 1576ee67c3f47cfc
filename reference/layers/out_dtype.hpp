// The attr with which a product of 16-bit matrices keeps its f32 sums, as in torch.mm.
#pragma once

#include "harness/definition/problem.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

inline AttrSpec out_dtype_attr() { return attr::text("out_dtype").as_feature(); }

/// The output's dtype. Throws Invalid.
inline DType out_dtype_of(Problem& problem) {
  if (!problem.has("out_dtype")) return problem.dtype;
  const std::optional<DType> type = dtype_named(problem.text("out_dtype"));
  if (!type) throw Invalid(unknown_name("dtype", problem.text("out_dtype"), dtype_names(true)));
  require(*type == problem.dtype || (*type == DType::f32 && is_half(problem.dtype)),
          "\"out_dtype\" is {}, but must be the inputs' dtype, {}, or f32 for 16-bit inputs", name_of(*type),
          name_of(problem.dtype));
  problem.attrs["out_dtype"] = std::string(name_of(*type));  // Backends need know only one name for each.
  return *type;
}

}  // namespace opdiff
