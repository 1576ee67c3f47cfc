// Plans every shipped case that the GPU job runs, so that a first run on a GPU meets no error that planning shows.
#include <fmt/core.h>

#include "tests/cudnn/expect.hpp"
#include "tests/cudnn/shipped.hpp"

namespace opdiff::cudnn::test {
namespace {

struct Tally {
  int cases = 0, planned = 0, convolutions = 0, on_tensor_cores = 0;
};

int count_with(const std::vector<std::string>& names, const char* part) {
  return static_cast<int>(std::ranges::count_if(names, [&](const auto& name) { return name.find(part) != name.npos; }));
}

/// Of the valid cases that are selected.
Tally tally(const std::function<bool(const Shipped&)>& selected) {
  Tally total;
  for (const Shipped& test : shipped_cases()) {
    if (test.must_be_rejected || !selected(test)) continue;
    ++total.cases;
    if (test.answer.status != OPDIFF_OK) continue;
    ++total.planned;
    total.convolutions += count_with(test.answer.algorithms, ":eng");
    total.on_tensor_cores += count_with(test.answer.algorithms, " on tensor cores");
  }
  return total;
}

}  // namespace

TEST_CASE("each valid shipped case is planned or declined, and no invalid one is planned") {
  CHECK(shipped_cases().size() > 4000);
  for (const Shipped& test : shipped_cases()) {
    INFO(test.name << ": " << test.answer.message);
    const opdiff_status expected = test.must_be_rejected ? OPDIFF_INVALID : OPDIFF_OK;
    CHECK((test.answer.status == expected || test.answer.status == OPDIFF_UNSUPPORTED));
  }
}

TEST_CASE("the models' layers are all planned, and most of those that may use tensor cores do") {
  for (const char* form : {"-half[dtype=f16]", "-half[dtype=bf16]", "-tf32"}) {
    INFO(form);
    const Tally layers =
        tally([&](const Shipped& test) { return test.suite == "models" && test.name.ends_with(form); });
    CHECK(layers.planned == layers.cases);
    CHECK(layers.convolutions >= 3 * 28);
    CHECK(layers.on_tensor_cores > layers.convolutions / 2);
  }
}

TEST_CASE("odd sizes reach the tensor cores too") {
  const Tally odd = tally([](const Shipped& test) { return test.name.find("-half-sizes") != test.name.npos; });
  CHECK(odd.planned == odd.cases);
  CHECK(odd.on_tensor_cores > odd.convolutions / 2);
}

TEST_CASE("the odd cases of each kind reach cuDNN") {
  for (const char* kind : {"conv-layouts", "conv-special", "conv_transpose-layouts", "conv_transpose-special",
                           "conv_transpose-usual", "grid_sample-aligned", "affine_grid-aligned"}) {
    INFO(kind);
    const Tally odd = tally([&](const Shipped& test) { return test.name.starts_with(kind); });
    CHECK(odd.planned > odd.cases * 2 / 3);
  }
}

// Hidden: it prints the figures of docs/backends.md.
TEST_CASE("coverage", "[.]") {
  fmt::print("| suite | valid cases of its ops | planned | convolutions in those | on tensor cores |\n");
  for (const char* suite : {"smoke", "regressions", "odd", "models"}) {
    const Tally all = tally([&](const Shipped& test) { return test.suite == suite; });
    fmt::print("| `{}` | {} | {} | {} | {} |\n", suite, all.cases, all.planned, all.convolutions, all.on_tensor_cores);
    CHECK(all.planned > 0);
  }
}

}  // namespace opdiff::cudnn::test
