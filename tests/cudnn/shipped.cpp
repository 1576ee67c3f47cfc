#include "tests/cudnn/shipped.hpp"

#include "harness/cases/features.hpp"
#include "harness/cases/suite.hpp"
#include "harness/worker/dlpack_types.hpp"

namespace opdiff::cudnn::test {
namespace {

Case as_shown_to_a_backend(const opdiff::Case& test) {
  Case asked{.op = test.op->name, .dtype = to_dlpack(test.problem.dtype), .allowed = test.allowed};
  for (const opdiff::Operand& operand : test.problem.operands) {
    const std::int64_t shift = operand.offset * byte_width(operand.dtype) | 256;
    asked.inputs[operand.name] = {.shape = {operand.shape.begin(), operand.shape.end()},
                                  .strides = {operand.strides.begin(), operand.strides.end()},
                                  .alignment = static_cast<int>(shift & -shift),
                                  .dtype = to_dlpack(operand.dtype),
                                  .wants_grad = operand.wants_grad};
  }
  for (const auto& [name, attr] : test.problem.attrs) {
    if (attr.kind == Attr::Kind::text) {
      asked.texts[name] = attr.text;
    } else {
      std::vector<double>& numbers = asked.numbers[name] = attr.reals;
      numbers.insert(numbers.end(), attr.integers.begin(), attr.integers.end());
    }
  }
  for (const std::string& feature : features_of(test)) asked.features += feature + " ";
  return asked;
}

// The host skips any other.
bool is_opted_in(const opdiff::Case& test) {
  const auto is_listed = [](const std::string& feature) {
    return (std::string(" ") + Library::kFeatures + " ").find(" " + feature + " ") != std::string::npos;
  };
  return std::ranges::all_of(features_of(test), is_listed) && !is_listed(test.valid_with);
}

std::vector<Shipped> plan_all(bool compiled, int step) {
  std::vector<Shipped> planned;
  int number = 0;
  for (const char* suite : {"smoke", "regressions", "odd", "models"}) {
    for (const SuiteEntry& entry : load_suite({.paths = {std::string(OPDIFF_CASES "/") + suite}})) {
      if (!Offer::all().contains(entry.op->name) || is_compiled(entry.op->name) != compiled) continue;
      if (number++ % step != 0) continue;
      const auto test = entry.build();
      if (!is_opted_in(*test)) continue;
      planned.push_back(
          {suite, entry.name, entry.op->name, test->must_be_rejected(), query(as_shown_to_a_backend(*test))});
    }
  }
  return planned;
}

}  // namespace

bool is_compiled(const std::string& op) {
  return std::set<std::string>{"matmul", "linear", "layer_norm", "rms_norm", "scaled_dot_product_attention"}.contains(
      op);
}

std::vector<Shipped> shipped_compiled_cases(int step) { return plan_all(true, step); }

const std::vector<Shipped>& shipped_cases() {
  static const std::vector<Shipped> planned = plan_all(false, 1);
  return planned;
}

}  // namespace opdiff::cudnn::test
