// A value in a case's JSON, read as the type that is wanted. Every complaint names its key and quotes it.
#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>

#include "harness/numerics/dims.hpp"
#include "harness/numerics/dtype.hpp"

namespace opdiff {

using Sizes = std::map<std::string, std::int64_t>;

class Field {
 public:
  Field(const nlohmann::json& json, const Sizes& sizes, std::string path = "")
      : json_(&json), sizes_(&sizes), path_(std::move(path)) {}

  /// Throws Invalid.
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

  bool is_list() const;
  bool is_object() const;
  bool is_text() const;

  /// A key whose value is null counts as absent.
  std::optional<Field> find(const std::string& key) const;
  Field at(const std::string& key) const;
  std::vector<std::string> keys() const;
  void allow_only(const std::vector<std::string>& known, std::string_view kind = "key") const;
  std::vector<Field> items() const;
  /// The same without a copy of each, for a long list.
  void for_each(const std::function<void(const Field&)>& visit) const;
  std::int64_t length() const;
  Field front() const;
  /// Its items, or itself if it is not a list.
  std::vector<Field> one_or_more() const;

  std::string text() const;
  /// The place of its text among `names`, in any letter case.
  std::size_t choice(const std::vector<std::string>& names, std::string_view kind) const;
  bool flag() const;
  /// Also reads 32.0, and arithmetic on the named sizes.
  std::int64_t integer() const;
  std::int64_t size() const;
  Dims sizes() const;
  /// Also reads "nan", "-nan", "inf" and "-inf".
  double real() const;
  DType dtype() const;

  /// Runs `read`, and puts this key before the message of an Invalid that it throws.
  template <class Read>
  auto explained(Read read) const {
    try {
      return read();
    } catch (const Invalid& error) {
      fail(error.what());
    }
  }

 private:
  const nlohmann::json* json_;
  const Sizes* sizes_;
  std::string path_;
};

}  // namespace opdiff
