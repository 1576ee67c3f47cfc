// faulty:NAME. With no name it runs nothing.
#include <opdiff/planted.h>

#include <map>

#include "ops/cpu/backend.hpp"
#include "ops/faulty/bug.hpp"

namespace opdiff::faulty {
namespace {

std::map<std::string, Bug>& bugs() {
  static std::map<std::string, Bug> all;
  return all;
}

// Call it only once all the ops have registered themselves.
const Bug& completed(Bug& bug) {
  if (!bug.ops.empty()) return bug;
  for (const kernels::Op& op : kernels::registered_ops()) bug.ops.push_back(op.name);
  return bug;
}

const Bug& bug_for(const opdiff_session& session) {
  if (const auto found = bugs().find(session.option); found != bugs().end()) return completed(found->second);
  std::string names;
  for (const auto& [name, bug] : bugs()) names += (names.empty() ? "" : ", ") + name;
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
  /// Most defective drivers know one dtype, so the right ones take a case that mixes them.
  bool affects(const plugin::Call& call) const {
    const bool is_plain = !call.uses("mixed_dtypes") && !call.uses("out_dtype") && !call.uses("aliasing");
    return std::ranges::count(bug_.ops, call.op()) > 0 && (is_plain || bug_.takes_features);
  }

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

const opdiff_planted_bug* opdiff_planted_bugs(int32_t number) {
  using namespace opdiff::faulty;
  if (number >= std::ssize(bugs())) return nullptr;
  const Bug& bug = completed(std::next(bugs().begin(), number)->second);
  static std::string ops;
  static opdiff_planted_bug entry;
  ops.clear();
  for (const std::string& op : bug.ops) ops += op + " ";
  entry = {bug.name.c_str(), bug.defect.c_str(), ops.c_str(), bug.needs_large_tensors, bug.hangs};
  return &entry;
}
