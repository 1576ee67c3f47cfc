// A bound must not outgrow its output faster than real rounding errors do.
#include <mutex>
#include <nlohmann/json.hpp>

#include "harness/cases/case.hpp"
#include "harness/compare/evaluate.hpp"
#include "harness/compare/tally.hpp"
#include "harness/inputs/values.hpp"
#include "tests/support/catch.hpp"

namespace opdiff {
namespace {

// For each output, the median bound over the RMS. `text` is a case in which N stands for the size.
std::map<std::string, double> looseness_of(std::string text, int size, const char* dtype, Allowances allowed) {
  for (std::size_t at = text.find('N'); at != std::string::npos; at = text.find('N')) {
    text.replace(at, 1, std::to_string(size));
  }
  Json json = Json::parse(text);
  json.update({{"name", ""}, {"dtype", dtype}, {"backward", true}});
  const auto test = build_case(json, "");
  tabulate_inputs(test->problem, 1e9);
  std::map<std::string, double> found;
  for (const Output& output : test->problem.outputs) {
    const Sample sample = choose_sample(test->problem, output, contiguous_strides(output.shape), 0, false);
    Tally tally(output.dtype, element_count(output.shape));
    std::mutex mutex;
    evaluate({test->problem, output, sample, test->problem.arithmetic(output, allowed)},
             [&](std::span<const Element> elements) {
               const std::scoped_lock lock(mutex);
               tally.add(elements);
               return true;
             });
    found[output.name] = tally.looseness();
  }
  return found;
}

constexpr const char* kManyKeys =
    R"({"op": "scaled_dot_product_attention", "inputs": {"query": [4, 16], "key": [N, 16], "value": [N, 16]}})";
constexpr const char* kManyQueries =
    R"({"op": "scaled_dot_product_attention", "inputs": {"query": [N, 16], "key": [16, 16], "value": [16, 16]}})";

TEST_CASE("flash attention's bound is under 4% of the RMS, for any number of keys") {
  const char* text =
      R"({"op": "scaled_dot_product_attention", "inputs": {"query": [16, 64], "key": [N, 64], "value": [N, 64]}})";
  for (const int keys : {2, 4, 16, 128, 1024}) {
    for (const auto& [output, looseness] : looseness_of(text, keys, "bf16", kHalfOperands)) {
      INFO(output << " with " << keys << " keys");
      // With so few keys, the stored output's rounding is a large part of a score's gradient.
      CHECK(looseness < (keys <= 4 && output == "grad_key" ? 0.05 : 0.04));
    }
  }
  for (const auto& [output, looseness] : looseness_of(kManyKeys, 32768, "bf16", kHalfOperands)) CHECK(looseness < 0.04);
}

TEST_CASE("no bound grows with a size faster than real errors do") {
  const std::vector<const char*> cases{
      kManyKeys,
      kManyQueries,
      R"({"op": "scaled_dot_product_attention", "inputs": {"query": [4, 8], "key": [8, 8], "value": [8, N]}})",
      R"({"op": "layer_norm", "inputs": {"input": [N, 16], "weight": [16]}, "attrs": {"normalized_shape": [16]}})",
      R"({"op": "layer_norm", "inputs": {"input": [4, N], "weight": [N]}, "attrs": {"normalized_shape": [N]}})",
      R"({"op": "rms_norm", "inputs": {"input": [N, 16], "weight": [16]}, "attrs": {"normalized_shape": [16]}})",
      R"({"op": "group_norm", "inputs": {"input": [N, 16, 2], "weight": [16]}, "attrs": {"num_groups": 2}})",
      R"({"op": "batch_norm", "inputs": {"input": [2, 16, N], "weight": [16]}, "attrs": {"training": true}})",
      R"({"op": "mul", "inputs": {"input": [N, 16], "other": [16]}})",
      R"({"op": "div", "inputs": {"input": [N, 16], "other": [16]}})",
      R"({"op": "pow", "inputs": {"input": [N, 16], "exponent": [16]}})",
      R"({"op": "add", "inputs": {"input": [N, 16], "other": [16]}, "attrs": {"alpha": 3}})",
      R"({"op": "softmax", "inputs": {"input": [4, N]}, "attrs": {"dim": -1}})",
      R"({"op": "log_softmax", "inputs": {"input": [4, N]}, "attrs": {"dim": -1}})",
      R"({"op": "logsumexp", "inputs": {"input": [4, N]}, "attrs": {"dim": [1]}})",
      R"({"op": "cross_entropy", "inputs": {"input": [N, 8], "target": [N]}, "attrs": {"label_smoothing": 0.1}})",
      R"({"op": "var", "inputs": {"input": [4, N]}, "attrs": {"dim": [1]}})",
      R"({"op": "mean", "inputs": {"input": [16, N]}, "attrs": {"dim": [1]}})",
      R"({"op": "cumsum", "inputs": {"input": [4, N]}, "attrs": {"dim": 1}})",
      R"({"op": "linear", "inputs": {"input": [4, N], "weight": [4, N], "bias": [4]}})",
      R"({"op": "conv", "inputs": {"input": [1, 2, N], "weight": [4, 2, 3], "bias": [4]}})",
      R"({"op": "embedding", "inputs": {"input": [N], "weight": [2, 8]}})",
      R"({"op": "index_add", "inputs": {"input": [2, 8], "index": [N], "source": [N, 8]},
          "attrs": {"dim": 0, "alpha": 3}})",
      R"({"op": "adaptive_avg_pool", "inputs": {"input": [1, 8, 2]}, "attrs": {"output_size": [N]}})",
      R"({"op": "interpolate", "inputs": {"input": [1, 8, 3]}, "attrs": {"size": [N], "mode": "linear"}})",
      R"({"op": "affine_grid", "inputs": {"theta": [4, 2, 3]}, "attrs": {"size": [4, 1, 2, N]}})",
      R"({"op": "grid_sample", "inputs": {"input": [1, 2, 3, 3], "grid": [1, 1, N, 2]}})",
      R"({"op": "grid_sample", "inputs": {"input": [1, N, 3, 3], "grid": [1, 2, 4, 2]}})",
      R"({"op": "local_response_norm", "inputs": {"input": [1, N, 2]}, "attrs": {"size": 5, "alpha": 1}})"};
  // Over a size that is 64 times as large. The errors of a running sum grow by 8, and those of other roundings not at
  // all. What is allowed beyond that is for the scatter of a median.
  constexpr double kRoom = 4;
  for (const char* text : cases) {
    for (const auto& [dtype, allowed] : std::vector<std::pair<const char*, Allowances>>{{"f32", 0},
                                                                                        {"f32", kTf32 | kFastMath},
                                                                                        {"f16", 0},
                                                                                        {"f16", kHalfIntermediates},
                                                                                        {"f16", kHalfArithmetic},
                                                                                        {"f16", kHalfAccumulate}}) {
      const auto small = looseness_of(text, 32, dtype, allowed);
      for (const auto& [output, large] : looseness_of(text, 2048, dtype, allowed)) {
        const double before = small.at(output);
        const bool is_of_running_sum = allowed == kHalfAccumulate || before < 0x1p-14;
        INFO(text << " in " << dtype << " with the allowances " << allowed << ": " << output << " from " << before);
        // Tensor cores' errors grow by 64, which shows only where they are still far below the output's rounding.
        CHECK(large <=
              std::max(before * kRoom * (is_of_running_sum ? 8 : 1), dtype == std::string("f16") ? 0x1p-13 : 0));
      }
    }
  }
}

}  // namespace
}  // namespace opdiff
