// A case's attrs, as the C interface shows them.
#pragma once

#include <opdiff/opdiff.h>

#include <deque>

#include "harness/definition/attr.hpp"

namespace opdiff {

/// It points into the attrs that it is given.
class AttrView {
 public:
  explicit AttrView(const Attrs& attrs) {
    for (const auto& [name, attr] : attrs) {
      std::vector<double>& reals = reals_.emplace_back(attr.reals);
      reals.insert(reals.end(), attr.integers.begin(), attr.integers.end());
      attrs_.push_back({sizeof(opdiff_attr), name.c_str(), static_cast<opdiff_attr_kind>(attr.kind),
                        attr.is_list ? 1 : 0, std::ssize(reals), attr.integers.data(), reals.data(),
                        attr.kind == Attr::Kind::text ? attr.text.c_str() : nullptr});
      list_.push_back(&attrs_.back());
    }
  }

  const std::vector<const opdiff_attr*>& list() const { return list_; }

  void show_in(opdiff_call& call) const {
    call.attr_count = std::ssize(list_);
    call.attrs = list_.data();
    call.attr = [](opdiff_call* asked, const char* name) -> const opdiff_attr* {
      for (std::int64_t i = 0; name != nullptr && i < asked->attr_count; ++i) {
        if (std::string_view(name) == asked->attrs[i]->name) return asked->attrs[i];
      }
      return nullptr;
    };
  }

 private:
  std::deque<std::vector<double>> reals_;
  std::deque<opdiff_attr> attrs_;
  std::vector<const opdiff_attr*> list_;
};

}  // namespace opdiff
