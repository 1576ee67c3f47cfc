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
  return asked;
}

std::vector<Shipped> plan_all() {
  std::vector<Shipped> planned;
  for (const char* suite : {"smoke", "regressions", "odd", "models"}) {
    for (const SuiteEntry& entry : load_suite({.paths = {std::string(OPDIFF_CASES "/") + suite}})) {
      if (!Offer::all().contains(entry.op->name)) continue;
      const auto test = entry.build();
      if (!features_of(*test).empty()) continue;  // The backend opts in to none, so the host skips these.
      planned.push_back(
          {suite, entry.name, entry.op->name, test->must_be_rejected(), query(as_shown_to_a_backend(*test))});
    }
  }
  return planned;
}

}  // namespace

const std::vector<Shipped>& shipped_cases() {
  static const std::vector<Shipped> planned = plan_all();
  return planned;
}

}  // namespace opdiff::cudnn::test
