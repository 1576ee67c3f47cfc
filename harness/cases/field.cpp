#include "harness/cases/field.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/cases/expression.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

void Field::fail(std::string_view problem) const {
  throw Invalid(path_.empty() ? std::string(problem) : fmt::format("{}: {}", path_, problem));
}

void Field::fail_expecting(std::string_view wanted) const {
  constexpr std::size_t kLongest = 80;
  const std::string found = json_->dump();
  fail(fmt::format("expected {}, but found {}{}", wanted, found.substr(0, kLongest),
                   found.size() > kLongest ? "..." : ""));
}

bool Field::is_list() const { return json_->is_array(); }
bool Field::is_object() const { return json_->is_object(); }
bool Field::is_text() const { return json_->is_string(); }

std::optional<Field> Field::find(const std::string& key) const {
  if (!is_object()) fail_expecting("an object");
  const auto found = json_->find(key);
  if (found == json_->end() || found->is_null()) return std::nullopt;
  return Field(*found, *sizes_, path_.empty() ? key : path_ + "." + key);
}

Field Field::at(const std::string& key) const {
  std::optional<Field> found = find(key);
  if (!found) fail(fmt::format("the key {} is missing", in_quotes(key)));
  return *std::move(found);
}

std::vector<std::string> Field::keys() const {
  if (!is_object()) fail_expecting("an object");
  std::vector<std::string> keys;
  for (const auto& item : json_->items()) keys.push_back(item.key());
  return keys;
}

void Field::allow_only(const std::vector<std::string>& known, std::string_view kind) const {
  std::vector<std::string_view> sorted(known.begin(), known.end());
  std::ranges::sort(sorted);
  for (const std::string& key : keys()) {
    if (!std::ranges::binary_search(sorted, std::string_view(key))) fail(unknown_name(kind, key, known));
  }
}

std::vector<Field> Field::items() const {
  std::vector<Field> items;
  for_each([&](const Field& item) { items.push_back(item); });
  return items;
}

void Field::for_each(const std::function<void(const Field&)>& visit) const {
  if (length() == 0) return;
  Field item = *this;
  for (const nlohmann::json& json : *json_) {
    item.json_ = &json;
    visit(item);
  }
}

std::int64_t Field::length() const {
  if (!is_list()) fail_expecting("a list");
  return std::ssize(*json_);
}

Field Field::front() const { return {json_->at(0), *sizes_, path_}; }

std::vector<Field> Field::one_or_more() const { return is_list() ? items() : std::vector{*this}; }

std::string Field::text() const {
  if (!is_text()) fail_expecting("text in quotes");
  return json_->get<std::string>();
}

std::size_t Field::choice(const std::vector<std::string>& names, std::string_view kind) const {
  const auto found = std::ranges::find(names, lower_case(text()));
  if (found == names.end()) fail(unknown_name(kind, text(), names));
  return found - names.begin();
}

bool Field::flag() const {
  if (json_->is_boolean()) return json_->get<bool>();
  if (*json_ != 0 && *json_ != 1) fail_expecting("true or false");
  return *json_ == 1;
}

std::int64_t Field::integer() const {
  if (is_text()) {
    return explained([&] {
      return evaluate_size(text(), [&](const std::string& name) {
        if (sizes_->contains(name)) return sizes_->at(name);
        std::vector<std::string> known;
        for (const auto& [known_name, size] : *sizes_) known.push_back(known_name);
        throw Invalid(unknown_name("size", name, known));
      });
    });
  }
  if (!json_->is_number() || std::trunc(json_->get<double>()) != json_->get<double>()) fail_expecting("an integer");
  if (std::abs(json_->get<double>()) >= 0x1p63) fail_expecting("an integer within the limit of 63 bits");
  return json_->get<std::int64_t>();
}

std::int64_t Field::size() const {
  const std::int64_t value = integer();
  if (value < 0) fail_expecting("an integer that is not negative");
  return value;
}

Dims Field::sizes() const {
  std::vector<std::int64_t> values;
  for (const Field& item : items()) values.push_back(item.size());
  return explained([&] { return Dims(values); });
}

double Field::real() const {
  if (json_->is_number()) return json_->get<double>();
  if (json_->is_boolean()) return flag() ? 1 : 0;
  if (!is_text()) fail_expecting("a number");
  const std::string word = text();
  char* end = nullptr;
  const double value = std::strtod(word.c_str(), &end);
  return !word.empty() && end == word.c_str() + word.size() ? value : static_cast<double>(integer());
}

DType Field::dtype() const {
  const std::optional<DType> dtype = dtype_named(text());
  if (!dtype) fail(unknown_name("dtype", text(), dtype_names()));
  return *dtype;
}

}  // namespace opdiff
