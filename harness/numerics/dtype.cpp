#include "harness/numerics/dtype.hpp"

#include <map>
#include <string>

#include "harness/system/text.hpp"

namespace opdiff {

std::optional<DType> dtype_named(std::string_view name) {
  using enum DType;
  static const std::map<std::string, DType> spellings{
      {"f64", f64},   {"fp64", f64},      {"float64", f64}, {"double", f64},  {"f32", f32},      {"fp32", f32},
      {"float", f32}, {"float32", f32},   {"single", f32},  {"f16", f16},     {"fp16", f16},     {"float16", f16},
      {"half", f16},  {"bfloat16", bf16}, {"bf16", bf16},   {"bfloat", bf16}, {"i64", i64},      {"int64", i64},
      {"long", i64},  {"i32", i32},       {"int32", i32},   {"int", i32},     {"bool", boolean}, {"boolean", boolean}};
  const auto found = spellings.find(lower_case(name));
  return found == spellings.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace opdiff
