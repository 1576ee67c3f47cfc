#include "harness/user_ops/graph.hpp"

#include <sstream>

#include "harness/cases/user_op.hpp"
#include "harness/user_ops/definition.hpp"
#include "harness/user_ops/reference.hpp"
#include "harness/worker/python.hpp"

namespace opdiff {
namespace {

constexpr double kGraphSeconds = 600;

class GraphWorker {
 public:
  std::optional<double> timeout;
  Cases cases = Cases::written;

  UserOp& op() {
    start();
    return *op_;
  }
  OpAnswer ask(const OpQuestion& question) {
    start();
    return file_->ask(question, kGraphSeconds).answer;
  }

 private:
  void start() {
    const std::scoped_lock lock(mutex_);
    if (op_) return;
    file_ = std::make_shared<OpsFile>(std::string(kGraphLibrary), timeout);
    op_ = std::make_unique<UserOp>(file_, 0, timeout, cases);
  }

  std::mutex mutex_;
  std::shared_ptr<OpsFile> file_;
  std::unique_ptr<UserOp> op_;
};

GraphWorker& graph_worker() {
  static GraphWorker worker;
  return worker;
}

void draw_chain(Draw& draw) try {
  const OpAnswer chain = graph_worker().ask({.step = "draw", .attrs = {{"seed", draw.between(0, 1LL << 52)}}});
  require(chain.failure.empty(), "{}", chain.failure);
  draw.attr(kGraphNodes, Attr::of_lines(chain.note));
  for (const Array& input : chain.arrays) {
    draw.input(input.name, input.shape, Fill::uniform(input.values.at(0), input.values.at(1)));
  }
} catch (const Invalid& error) {  // Another draw would fail too.
  throw std::runtime_error(error.what());
}

}  // namespace

void register_graph_op(std::optional<double> timeout, Cases cases) {
  graph_worker().timeout = timeout;
  graph_worker().cases = cases;
  register_user_op({.name = kGraphOp,
                    .inputs = {input::any("")},
                    .attrs = {{.name = kGraphNodes, .kind = Attr::Kind::text, .takes_list = true}},
                    .draw = draw_chain},
                   [](Case& test) { graph_worker().op().define(test); });
}

bool is_graph(const Op& op) { return op.inputs.size() == 1 && op.inputs[0].name.empty(); }

std::vector<const Op*> single_ops() {
  std::vector<const Op*> ops = all_ops();
  std::erase_if(ops, [](const Op* op) { return is_graph(*op); });
  return ops;
}

std::vector<std::string> operators_of(const Attr& nodes) {
  std::vector<std::string> operators;
  std::istringstream lines(nodes.text);
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find('#'));
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    std::string& name = operators.emplace_back(line.substr(equals + 1, line.find('(', equals) - equals - 1));
    std::erase(name, ' ');
  }
  return operators;
}

std::optional<EditedGraph> edited_graph(const Case& test, const GraphEdit& edit) {
  OpQuestion question{.step = edit.kind, .dtype = test.problem.dtype, .attrs = test.problem.attrs};
  question.attrs.insert({{"first", edit.first}, {"end", edit.end}});
  for (const Operand& operand : test.problem.operands) {
    if (!operand.is_upstream()) question.arrays.push_back(read_operand(operand));
  }
  OpAnswer answer = graph_worker().ask(question);
  if (!answer.failure.empty()) return std::nullopt;
  return EditedGraph{Attr::of_lines(std::move(answer.note)), std::move(answer.arrays)};
}

}  // namespace opdiff
