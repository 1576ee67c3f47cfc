// The backend around a library's plans, and the list of its ops, which each op's file adds itself to.
#pragma once

#include <map>
#include <optional>

#include "ops/common/plan.hpp"

namespace opdiff::common {

/// Define one at namespace scope to offer an op. `Library` is what the backend keeps from `open` to `close`.
template <class Library>
struct Offer {
  using Planner = void (*)(Plan&, const Library&);

  Offer(const char* op, Planner planner) { all().emplace(op, planner); }

  static std::map<std::string, Planner, std::less<>>& all() {
    static std::map<std::string, Planner, std::less<>> planners;
    return planners;
  }

  static void plan(Plan& plan, const Library& library) {
    const auto found = all().find(plan.call().op());
    plugin::supported_if(found != all().end(), "this backend does not offer the op");
    found->second(plan, library);
  }
};

/// `Library` is constructed from the session. Its `enter` is called before each pass.
template <class Library>
class Backend {
 public:
  explicit Backend(opdiff_session& session) : library_(session) {}

  void query(const Call& call) { Offer<Library>::plan(call.state<std::optional<Plan>>().emplace(call), library_); }
  void prepare(const Call& call) { enter(call).prepare(); }
  void run(const Call& call) { enter(call).run_forward(); }
  void backward(const Call& call) { enter(call).run_backward(); }

  /// What opdiff_entry returns. It lists the ops, so that they are known even where the backend cannot open.
  static const opdiff_backend* table(DLDeviceType device_type) {
    static const std::string ops = [] {
      std::string names;
      for (const auto& offered : Offer<Library>::all()) names += (names.empty() ? "" : " ") + offered.first;
      return names;
    }();
    static opdiff_backend table = *plugin::table_for<Backend>(device_type);
    table.ops = ops.c_str();
    return &table;
  }

 private:
  Plan& enter(const Call& call) {
    auto& plan = call.state<std::optional<Plan>>();
    if (!plan) throw std::logic_error("the case was not queried first");
    library_.enter(call);
    return *plan;
  }

  Library library_;
};

}  // namespace opdiff::common
