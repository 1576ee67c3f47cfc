#include "harness/worker/serve_ops.hpp"

#include <fcntl.h>

#include "harness/worker/abi.hpp"
#include "harness/worker/file_uses.hpp"
#include "harness/worker/link.hpp"
#include "harness/worker/op_call.hpp"

namespace opdiff {
namespace {

std::vector<opdiff_op> listed_ops(decltype(&opdiff_ops) entry) {
  constexpr int kMostOps = 10000;
  std::vector<opdiff_op> ops;
  for (int number = 0; const opdiff_op* given = entry(number); ++number) {
    require(number < kMostOps, "opdiff_ops must return NULL past its last op");
    const opdiff_op& op = ops.emplace_back(compatible_copy(*given));
    require(op.schema != nullptr && op.shapes != nullptr && op.reference != nullptr,
            "its op {} lacks `schema`, `shapes` or `reference`, or does not start with OPDIFF_OP_HEAD", number);
  }
  return ops;
}

// False if the runner is gone.
bool send_whole(std::string bytes) {
  for (Pieces pieces(std::move(bytes)); send_answer(pieces.next());) {
    if (pieces.is_done()) return true;
    if (!receive_message(kSocketDescriptor)) break;
  }
  return false;
}

std::optional<OpQuestion> receive_question() {
  std::string bytes;
  while (const std::optional<std::string> piece = receive_message(kSocketDescriptor)) {
    if (Pieces::append(*piece, bytes)) return parse_question(bytes);
    if (!send_message(kSocketDescriptor, "")) break;
  }
  return std::nullopt;
}

}  // namespace

void answer_questions(const std::function<OpAnswer()>& load, const std::function<OpAnswer(const OpQuestion&)>& answer) {
  fcntl(kSocketDescriptor, F_SETFD, FD_CLOEXEC);  // A program that an op starts must not keep the socket open.
  for (std::string next = serialize(load()); send_whole(std::move(next));) {
    const std::optional<OpQuestion> question = receive_question();
    if (!question) return;
    next = serialize(answer(*question));
  }
}

void serve_ops(const std::function<decltype (&opdiff_ops)()>& load) {
  setvbuf(stdout, nullptr, _IONBF, 0);  // What is still in a buffer at a crash is lost.
  std::vector<opdiff_op> ops;
  const auto list = [&] {
    OpAnswer answer;
    try {
      ops = listed_ops(load());
    } catch (const std::exception& error) {
      answer.failure = error.what();
    }
    for (const opdiff_op& op : ops) {
      answer.ops.push_back(
          {op.schema, op.summary == nullptr ? "" : op.summary, op.backward != nullptr, words_of(op.upstreams)});
    }
    return answer;
  };
  answer_questions(list, [&](const OpQuestion& question) { return call_op(ops.at(question.op), question); });
}

}  // namespace opdiff
