// Defects in how work is started and ended.
#include <atomic>
#include <map>
#include <thread>

#include "ops/faulty/misread.hpp"
#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {
namespace {

constexpr Index kGridLimit = 65535;

void hang(const Context& context) {
  // The count is one more than will ever arrive.
  std::atomic<int> awaited = 2;
  right_forward(context);
  --awaited;
  while (awaited > 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}
const Planted hang_bug({.name = "hang",
                        .defect = "waits at a barrier for a thread that was never started",
                        .ops = {"matmul", "conv", "conv_transpose"},
                        .forward = hang,
                        .hangs = true});

void grid_limit(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor output = context.output("output", input.shape);
  const Index launched = std::min(input.size(0), kGridLimit);
  each_index(input.narrow(0, 0, launched).shape, [&](const Sizes& at) {
    const Index size = context.integer("size");
    double squares = 0;
    Sizes near = at;
    for (near[1] = std::max<Index>(at[1] - size / 2, 0); near[1] <= at[1] + (size - 1) / 2 && near[1] < input.size(1);
         ++near[1]) {
      squares += load(input, near) * load(input, near);
    }
    const double scale = context.real("k") + context.real("alpha") * squares / static_cast<double>(size);
    store(output, at, load(input, at) / std::pow(scale, context.real("beta")));
  });
}
const Planted grid_limit_bug({.name = "grid-limit",
                              .defect = "caps its grid at 65,535 images, with no loop for the rest",
                              .ops = {"local_response_norm"},
                              .forward = grid_limit});

void launch_fails(const Context& context) {
  if (context.input("input").size(1) > kGridLimit) throw std::runtime_error("invalid configuration argument");
  right_forward(context);
}
const Planted launch_fails_bug({.name = "launch-fails",
                                .defect = "puts the channels on a grid axis that ends at 65,535",
                                .ops = {"grid_sample"},
                                .forward = launch_fails});

void empty_launch(const Context& context) {
  if (context.input("input").count() == 0) throw std::runtime_error("a launch needs at least one block");
  right_forward(context);
}
const Planted empty_launch_bug({.name = "empty-launch",
                                .defect = "launches no blocks for an empty batch, which is an error",
                                .ops = {"im2col"},
                                .forward = empty_launch});

void stale_cache(const Context& context) {
  static std::map<std::pair<Sizes, int>, std::vector<double>> packed;  // The key lacks the weight's identity.
  const Tensor weight = context.input("weight");
  std::vector<double>& values = packed[{weight.shape, weight.dtype.bits}];
  if (values.empty()) each_index(weight.shape, [&](const Sizes& at) { values.push_back(load(weight, at)); });
  const Tensor copy = context.scratch("packed weight", weight.dtype, weight.shape);
  for (Index i = 0; i < copy.count(); ++i) store(copy, i, values[i]);
  Misread call(context);
  call.set_input("weight", copy);
  call.run(right_forward);
}
const Planted stale_cache_bug({.name = "stale-cache",
                               .defect = "reuses the packed weight of an earlier call with the same shape",
                               .ops = {"conv"},
                               .forward = stale_cache});

}  // namespace
}  // namespace opdiff::faulty
