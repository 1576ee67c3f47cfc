// The ops that go through the plain calls. cuDNN checks their descriptors here, and the calls themselves only on a GPU.
#include "tests/cudnn/expect.hpp"

namespace opdiff::cudnn::test {
namespace {

using Names = std::vector<std::string>;

Case unary(const char* op, const Sizes& shape) { return {.op = op, .inputs = {{"input", {shape}}}}; }
Case binary(const char* op, const Sizes& input, const Sizes& other) {
  return with_input(unary(op, input), "other", {other});
}
Case backward(const Case& asked, const Sizes& output) { return with_input(asked, "grad_output", {output}); }

Case pool(const char* op, const Sizes& shape) {
  Case asked = unary(op, shape);
  asked.numbers = {
      {"kernel_size", {3}}, {"stride", {2}}, {"padding", {1}}, {"ceil_mode", {0}}, {"count_include_pad", {1}}};
  return asked;
}

Case batch_norm(const Sizes& shape) {
  Case asked = unary("batch_norm", shape);
  for (const char* name : {"weight", "bias", "running_mean", "running_var"}) asked.inputs[name] = {{shape[1]}};
  asked.numbers = {{"training", {1}}, {"momentum", {0.1}}, {"eps", {1e-5}}};
  return asked;
}

void accepted_strictly_in_each_dtype(const Case& asked) {
  for (const DLDataType dtype : {kF64, kF32, kF16, kBF16}) CHECK(accepted(in(dtype, asked)).declared == 0);
}

}  // namespace

TEST_CASE("activations and softmax take any rank") {
  for (const Sizes& shape : {Sizes{}, Sizes{5}, Sizes{2, 3}, Sizes{2, 3, 4}, Sizes(8, 2)}) {
    for (const char* op : {"relu", "sigmoid", "tanh", "silu", "elu", "softmax", "log_softmax"}) {
      accepted_strictly_in_each_dtype(backward(with(with(unary(op, shape), "alpha", {0.5}), "dim", {-1}), shape));
    }
  }
  const Case relu6 = with(with(unary("hardtanh", {5}), "min_val", {0}), "max_val", {6});
  accepted(relu6);
  declined(with(relu6, "min_val", {-1}), "starts at 0");
  refused(with(relu6, "min_val", {7}), OPDIFF_INVALID, "min_val");
  refused(with(unary("softmax", {2, 3}), "dim", {2}), OPDIFF_INVALID, "axis");
  declined(unary("relu", {2, 0}), "empty");
  declined(unary("relu", {1 << 16, 1 << 15}), "2^31");
}

TEST_CASE("only a tensor in another layout is copied") {
  const Sizes shape{2, 3, 4, 5};
  const Case relu = backward(unary("relu", shape), shape);
  CHECK(accepted(relu).algorithms == Names{"cudnnActivation"});
  CHECK(accepted(with_input(relu, "input", {shape, common::channels_last(shape)})).algorithms ==
        Names{"cudnnActivation", "cudnnTransformTensor of grad_output"});
  CHECK(accepted(with_input(relu, "input", {shape, common::transposed(shape)})).algorithms ==
        Names{"cudnnTransformTensor of input", "cudnnActivation"});
  declined(with_input(relu, "input", {shape, {0, 20, 5, 1}}), "broadcast");
}

TEST_CASE("pooling is accepted within cuDNN's limits") {
  for (const char* op : {"max_pool", "avg_pool"}) {
    accepted_strictly_in_each_dtype(backward(pool(op, {2, 3, 9}), {2, 3, 5}));
    accepted_strictly_in_each_dtype(backward(pool(op, {2, 3, 8, 9}), {2, 3, 4, 5}));
    accepted_strictly_in_each_dtype(backward(pool(op, {2, 3, 1, 8, 9}), {2, 3, 1, 4, 5}));
    accepted(with(pool(op, {2, 3, 9}), "ceil_mode", {1}));
    declined(with(pool(op, {2, 3, 8}), "ceil_mode", {1}), "ceil_mode");
    refused(with(pool(op, {2, 3, 8}), "padding", {2}), OPDIFF_INVALID, "padding");
  }
  declined(with(pool("max_pool", {2, 3, 9}), "dilation", {2}), "dilation");
  declined(with(pool("avg_pool", {2, 3, 9, 9}), "divisor_override", {2}), "divisor");
  accepted(with(unary("adaptive_avg_pool", {2, 3, 6, 7}), "output_size", {2, 1}));
  declined(with(unary("adaptive_max_pool", {2, 3, 6, 7}), "output_size", {2}), "divide");
}

TEST_CASE("batch_norm is accepted within cuDNN's limits") {
  for (const Sizes& shape : {Sizes{4, 3}, Sizes{4, 3, 5}, Sizes{4, 3, 5, 6}, Sizes{4, 3, 5, 6, 7}}) {
    accepted_strictly_in_each_dtype(backward(batch_norm(shape), shape));
    accepted_strictly_in_each_dtype(with(batch_norm(shape), "training", {0}));
  }
  CHECK(accepted(batch_norm({4, 3})).algorithms.size() == 1);
  CHECK(accepted(in(kF16, batch_norm({4, 3}))).algorithms.size() == 5);
  Case bare = batch_norm({4, 3});
  bare.inputs = {{"input", {{4, 3}}}};
  accepted(backward(bare, {4, 3}));
  refused(with(bare, "training", {0}), OPDIFF_INVALID, "running_mean");
  refused(batch_norm({1, 3}), OPDIFF_INVALID, "more than one value");
  declined(backward(with(batch_norm({4, 3}), "training", {0}), {4, 3}), "inference");
  declined(batch_norm(Sizes(6, 2)), "5 axes");
}

TEST_CASE("one operand of a binary op may broadcast") {
  for (const char* op : {"add", "sub", "mul", "maximum"}) {
    accepted_strictly_in_each_dtype(binary(op, {2, 3, 4}, {3, 1}));
    accepted(binary(op, {}, {2, 3}));
    declined(binary(op, {2, 1}, {3}), "only one");
    declined(binary(op, Sizes(6, 2), {}), "5 axes");
    declined(backward(binary(op, {3}, {3}), {3}), "backward");
    refused(binary(op, {2}, {3}), OPDIFF_INVALID, "broadcast");
  }
  accepted_strictly_in_each_dtype(unary("sqrt", {2, 3}));
  declined(backward(unary("sqrt", {3}), {3}), "backward");
}

TEST_CASE("a reduction that removes nothing is a copy") {
  for (const char* op : {"sum", "mean", "amax"}) {
    const Case all = with(unary(op, {2, 1, 4}), "keepdim", {0});
    accepted_strictly_in_each_dtype(all);
    CHECK(accepted(with(all, "dim", {0, -1})).algorithms == Names{"cudnnReduceTensor"});
    CHECK(accepted(with(all, "dim", {1})).algorithms == Names{"cudnnTransformTensor"});
    declined(backward(all, {}), "backward");
    refused(with(all, "dim", {2, -1}), OPDIFF_INVALID, "twice");
  }
}

}  // namespace opdiff::cudnn::test
