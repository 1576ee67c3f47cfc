#include "harness/cases/sweep.hpp"

#include <sstream>

#include "harness/cases/field.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

void assign(Json& root, const std::string& key, const Json& value) {
  Json* place = &root;
  int depth = 0;
  std::istringstream steps(key);
  for (std::string step; std::getline(steps, step, '.');) {
    const bool numbered = !step.empty() && step.size() < 9 && step.find_first_not_of("0123456789") == std::string::npos;
    // An input written as a bare shape takes keys as its long form does.
    if (depth++ == 2 && key.starts_with("inputs.") && place->is_array() && !numbered) *place = {{"shape", *place}};
    if (place->is_array() && numbered && std::stoul(step) < place->size()) {
      place = &(*place)[std::stoul(step)];
    } else {
      require(depth <= kMaxRank + 4 && (place->is_object() || place->is_null()), "sweep: {} names nothing in the case",
              in_quotes(key));
      place = &(*place)[step];
    }
  }
  *place = value;
}

std::string label(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());  // So 32.0 names the same case as 32.
  if (!value.is_structured()) return value.dump();
  std::string text;
  for (const auto& item : value.items()) {
    text += (text.empty() ? "" : ",") + (value.is_object() ? item.key() + ":" : "") + label(item.value());
  }
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

// A misspelt size would run the same case many times, and pass for the cases that were meant.
void check_size_is_used(const Field& sweep, const std::string& key, const Json& written) {
  if (!key.starts_with("sizes.")) return;
  const std::string size = key.substr(key.find('.') + 1);
  std::vector<std::string> known;
  const auto collect = [&](const auto& self, const Json& json) -> void {
    if (json.is_structured()) {
      for (const Json& item : json) self(self, item);
    } else if (json.is_string()) {
      std::string text = json.get<std::string>();
      std::ranges::replace_if(
          text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
      std::istringstream words(text);
      for (std::string word; words >> word;) known.push_back(word);
    }
  };
  for (const char* part : {"inputs", "attrs", "sweep", "seed"}) collect(collect, written.value(part, Json()));
  if (std::ranges::find(known, size) == known.end()) {
    sweep.fail(fmt::format("nothing uses the size {}", in_quotes(size)));
  }
}

}  // namespace

Sweep::Sweep(Json written) : base_(std::move(written)) {
  const Sizes none;
  const Field root(base_, none);
  if (!root.find("name")) root.allow_only({"name", "op", "inputs", "dtype", "attrs", "backward", "sizes", "sweep"});
  name_ = root.at("name").text();
  require(!name_.empty(), "the name is empty");
  const Json sweep = root.find("sweep") ? base_["sweep"] : Json::object();
  for (const Json& product : sweep.is_array() ? sweep : Json::array({sweep})) {
    const Field field(product, none, "sweep");
    std::int64_t count = 1;
    for (const std::string& key : field.keys()) {
      if (key.empty() || key == "name" || key == "sweep") field.fail(in_quotes(key) + " cannot be swept");
      if (!product[key].is_array() || product[key].empty()) field.at(key).fail_expecting("a list of values");
      check_size_is_used(field, key, base_);
      count = std::min(count * std::ssize(product[key]), kMostCases + 1);
    }
    products_.emplace_back(product, count);
    count_ += count;
  }
  require(count_ > 0, "sweep: the list is empty");
  base_.erase("sweep");
}

Json Sweep::expand(std::int64_t index) const {
  auto product = products_.begin();
  for (; index >= product->second; ++product) index -= product->second;
  Json json = base_;
  std::string labels;
  std::int64_t period = product->second;
  // Keys come in alphabetical order, so "inputs" is set before "inputs.input.layout".
  for (const auto& item : product->first.items()) {
    period /= std::ssize(item.value());
    const Json& value = item.value()[index / period];
    index %= period;
    assign(json, item.key(), value);
    labels += fmt::format("{}{}={}", labels.empty() ? "" : ",", item.key(), label(value));
  }
  json["name"] = labels.empty() ? name_ : fmt::format("{}[{}]", name_, labels);
  return json;
}

}  // namespace opdiff
