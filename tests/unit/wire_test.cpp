// The messages between the runner and its workers.
#include "harness/worker/ops_protocol.hpp"
#include "harness/worker/protocol.hpp"
#include "tests/support/catch.hpp"

namespace opdiff {
namespace {

RunRequest full_request() {
  RunRequest request{.op = std::string("a\0\xff", 3), .dtype = DType::bf16, .backward = true};
  request.attrs = {{"slope", std::vector{-HUGE_VAL, 0.1}}, {"mode", "floor"}};
  request.operands.resize(2);
  request.operands[0].fill = Fill::uniform(-1, 3);
  request.operands[1].table = std::make_shared<std::vector<double>>(2, NAN);
  request.outputs = {{"output", DType::i32, {0, 1LL << 40}, true}};
  return request;
}

TEST_CASE("a request arrives as it was sent") {
  const auto got = std::get<RunRequest>(parse_request(serialize(Request(full_request()))));
  CHECK(got.op == full_request().op);
  CHECK((got.dtype == DType::bf16 && got.backward && !got.must_be_rejected));
  CHECK(got.attrs.at("slope").reals == std::vector{-HUGE_VAL, 0.1});
  CHECK(got.attrs.at("mode").text == "floor");
  CHECK((got.operands.at(0).fill.value().second == 3 && !got.operands[0].table));
  CHECK((std::isnan(got.operands.at(1).table->at(1)) && !got.operands[1].fill));
  CHECK(got.outputs.at(0).shape.to_vector() == std::vector<std::int64_t>{0, 1LL << 40});
  CHECK(std::holds_alternative<ReleaseRequest>(parse_request(serialize(ReleaseRequest()))));
}

TEST_CASE("a message that is cut short, or goes on, is refused") {
  const std::string bytes = serialize(Request(full_request()));
  for (std::size_t length = 0; length < bytes.size(); ++length) CHECK_THROWS(parse_request(bytes.substr(0, length)));
  CHECK_THROWS(parse_request(bytes + '\0'));
}

TEST_CASE("a damaged answer names no dtype that does not exist, and no more values than it holds") {
  const std::string bytes = serialize(OpAnswer{.arrays = {{"x", DType::f32, {2}, {1, 2}}}});
  int refused = 0;
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string damaged = bytes;
    damaged[place] = '\x7f';
    try {
      const Array array = parse_answer(damaged).arrays.at(0);
      CHECK((array.dtype == DType::f32 && array.values.size() == 2));
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace opdiff
