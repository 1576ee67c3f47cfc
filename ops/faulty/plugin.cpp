// faulty:NAME. With no name it describes each bug, as "ops|size|defect", and runs nothing.
#include <map>

#include "ops/cpu/backend.hpp"
#include "ops/faulty/bug.hpp"

namespace opdiff::faulty {
namespace {

std::map<std::string, Bug>& bugs() {
  static std::map<std::string, Bug> all;
  return all;
}

const Bug& bug_for(opdiff_session& session) {
  // Only now have all the ops registered themselves.
  for (auto& [name, bug] : bugs()) {
    if (!bug.ops.empty()) continue;
    for (const kernels::Op& op : kernels::registered_ops()) bug.ops.push_back(op.name);
  }
  if (const auto found = bugs().find(session.option); found != bugs().end()) return found->second;
  std::string names;
  for (const auto& [name, bug] : bugs()) {
    names += (names.empty() ? "" : ", ") + name;
    std::string ops;
    for (const std::string& op : bug.ops) ops += op + " ";
    session.describe(&session, ("bug " + name).c_str(),
                     (ops + (bug.needs_large_tensors ? "|large|" : "|small|") + bug.defect).c_str());
  }
  throw plugin::Invalid("write faulty:NAME, with one of " + names);
}

class Faulty : public cpu::Backend {
 public:
  explicit Faulty(opdiff_session& session) : Backend(session), bug_(bug_for(session)) {}

  void query(const plugin::Call& call) const {
    if (bug_.validates || !affects(call)) Backend::query(call);
  }
  void run(const plugin::Call& call) const {
    affects(call) && bug_.forward != nullptr ? bug_.forward(Context(call, *this, false)) : Backend::run(call);
  }
  void backward(const plugin::Call& call) const {
    affects(call) && bug_.backward != nullptr ? bug_.backward(Context(call, *this, false)) : Backend::backward(call);
  }
  void gemm(const Context& context, const Gemm& product) const override {
    const bool defective = affects(context) && bug_.gemm != nullptr && !context.planning();
    defective ? bug_.gemm(context, product) : Backend::gemm(context, product);
  }

 private:
  bool affects(const plugin::Call& call) const { return std::ranges::count(bug_.ops, call.op()) > 0; }

  const Bug& bug_;
};

}  // namespace

Planted::Planted(Bug bug) {
  const std::string name = bug.name;
  bugs()[name] = std::move(bug);
}

void right_forward(const Context& context) { context.backend().run(context); }
void right_backward(const Context& context) { context.backend().backward(context); }
void right_gemm(const Context& context, const Gemm& product) {
  static_cast<const cpu::Backend&>(context.backend()).cpu::Backend::gemm(context, product);
}

}  // namespace opdiff::faulty

const opdiff_backend* opdiff_entry() { return opdiff::plugin::table_for<opdiff::faulty::Faulty>(kDLCPU); }
