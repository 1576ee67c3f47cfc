#include "harness/cases/sweep.hpp"

#include <set>
#include <sstream>

#include "harness/cases/field.hpp"
#include "harness/cases/pairwise.hpp"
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

// The words in the strings that may be arithmetic on sizes.
std::set<std::string> words_of(const Json& written) {
  std::set<std::string> found;
  const auto collect = [&](const auto& self, const Json& json) -> void {
    if (json.is_structured()) {
      for (const Json& item : json) self(self, item);
    } else if (json.is_string()) {
      std::string text = json.get<std::string>();
      std::ranges::replace_if(
          text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
      std::istringstream words(text);
      for (std::string word; words >> word;) found.insert(word);
    }
  };
  for (const char* part : {"inputs", "attrs", "sweep", "pairwise", "seed"}) {
    if (written.contains(part)) collect(collect, written[part]);
  }
  return found;
}

void check_path(const Field& sweep, const std::string& path, const std::set<std::string>& words) {
  if (path.empty() || path == "name" || path == "sweep" || path == "pairwise") {
    sweep.fail(in_quotes(path) + " cannot be swept");
  }
  // A misspelt size would run the same case many times, and pass for the cases that were meant.
  const std::string size = path.substr(path.find('.') + 1);
  if (path.starts_with("sizes.") && !words.contains(size)) {
    sweep.fail(fmt::format("nothing uses the size {}", in_quotes(size)));
  }
}

std::vector<Sweep::Key> read_keys(const Json& product, const char* part, const std::set<std::string>& words) {
  const Sizes none;
  const Field field(product, none, part);
  std::vector<Sweep::Key> keys;
  for (const std::string& name : field.keys()) {
    const Json& choices = product[name];
    if (!choices.is_structured() || choices.empty()) {
      Field(choices, none, fmt::format("{}.{}", part, name)).fail_expecting("a list of values, or named choices");
    }
    Sweep::Key& key = keys.emplace_back(Sweep::Key{name});
    for (const auto& choice : choices.items()) {
      if (choices.is_array()) {
        key.choices.push_back({label(choice.value()), Json::object({{name, choice.value()}})});
      } else if (choice.value().is_object()) {
        key.choices.push_back({choice.key(), choice.value()});
      } else {
        field.at(name).fail_expecting("a list of values, or named choices that are each an object of keys to set");
      }
      for (const auto& setting : key.choices.back().settings.items()) check_path(field, setting.key(), words);
    }
  }
  return keys;
}

std::vector<std::vector<std::size_t>> rows_for(const std::vector<Sweep::Key>& keys) {
  constexpr std::size_t kMostKeys = 12;
  constexpr std::size_t kMostChoices = 32;
  std::vector<std::size_t> counts;
  for (const Sweep::Key& key : keys) {
    counts.push_back(key.choices.size());
    require(counts.size() <= kMostKeys && counts.back() <= kMostChoices,
            "pairwise: it is past the limit of {} keys with {} choices each", kMostKeys, kMostChoices);
  }
  return pairwise_rows(counts);
}

// As JSON's text, which is no measure of memory but grows as the time to read it does.
double text_bytes(const Json& json) {
  return static_cast<double>(json.dump(-1, ' ', false, Json::error_handler_t::replace).size());
}

// What these keys add to a case, on average.
SweepSize mean_share(const std::vector<Sweep::Key>& keys) {
  SweepSize share;
  for (const Sweep::Key& key : keys) {
    const auto count = static_cast<double>(key.choices.size());
    for (const Sweep::Choice& choice : key.choices) {
      share.name_bytes += static_cast<double>(key.name.size() + choice.label.size() + 2) / count;
      share.text_bytes += text_bytes(choice.settings) / count;
    }
  }
  return share;
}

}  // namespace

void SweepSize::add(const SweepSize& more) {
  cases += more.cases;
  name_bytes += more.name_bytes;
  text_bytes += more.text_bytes;
  require(cases <= kMostCases, "the run is past the limit of 1,000,000 cases after sweeps");
  require(name_bytes <= 0x1p28, "the run's names are past the limit of 256 MiB in all after sweeps");
  require(text_bytes <= 0x1p30, "the run's cases are past the limit of 1 GiB of JSON in all after sweeps");
}

Sweep::Sweep(Json written) : base_(std::move(written)) {
  const Sizes none;
  const Field root(base_, none);
  if (!root.find("name")) {
    root.allow_only({"name", "op", "inputs", "dtype", "attrs", "backward", "sizes", "sweep", "pairwise"});
  }
  name_ = root.at("name").text();
  require(!name_.empty(), "the name is empty");
  const bool varies = root.find("sweep") || root.find("pairwise");
  const std::set<std::string> words = varies ? words_of(base_) : std::set<std::string>();
  if (root.find("pairwise")) paired_ = read_keys(base_["pairwise"], "pairwise", words);
  rows_ = rows_for(paired_);
  Json sweep = root.find("sweep") ? std::move(base_["sweep"]) : Json::object();
  if (!sweep.is_array()) sweep = Json::array({sweep});
  require(!sweep.empty(), "sweep: the list is empty");
  for (const char* part : {"sweep", "pairwise"}) base_.erase(part);

  SweepSize common = mean_share(paired_);
  common.name_bytes += static_cast<double>(name_.size());
  if (varies) common.text_bytes += text_bytes(base_);
  for (const Json& written_product : sweep) {
    const Product& product = products_.emplace_back(Product{read_keys(written_product, "sweep", words), size_.cases});
    std::int64_t count = std::ssize(rows_);
    for (const Key& key : product.keys) count = std::min(count * std::ssize(key.choices), kMostCases + 1);
    const SweepSize own = mean_share(product.keys);
    size_.cases += count;
    size_.name_bytes += static_cast<double>(count) * (common.name_bytes + own.name_bytes);
    size_.text_bytes += static_cast<double>(count) * (common.text_bytes + own.text_bytes);
  }
}

Json Sweep::expand(std::int64_t index) const {
  const Product& product = *std::prev(std::ranges::upper_bound(products_, index, {}, &Product::first));
  auto rest = static_cast<std::size_t>(index - product.first);
  std::map<std::string_view, const Choice*> chosen;
  const auto choose = [&](const Key& key, std::size_t choice) {
    require(chosen.emplace(key.name, &key.choices[choice]).second, R"({} is in both "sweep" and "pairwise")",
            in_quotes(key.name));
  };
  for (auto key = product.keys.rbegin(); key != product.keys.rend(); rest /= (key++)->choices.size()) {
    choose(*key, rest % key->choices.size());
  }
  for (std::size_t key = 0; key < paired_.size(); ++key) choose(paired_[key], rows_[rest][key]);

  std::string labels;
  std::map<std::string, const Json*> settings;
  for (const auto& [name, choice] : chosen) {
    labels += fmt::format("{}{}={}", labels.empty() ? "" : ",", name, choice->label);
    for (const auto& [path, value] : choice->settings.get_ref<const Json::object_t&>()) {
      require(settings.emplace(path, &value).second, "sweep: two keys set {}", in_quotes(path));
    }
  }
  Json json = base_;
  // In alphabetical order, so "inputs" is set before "inputs.input.layout".
  for (const auto& [path, value] : settings) assign(json, path, *value);
  json["name"] = labels.empty() ? name_ : fmt::format("{}[{}]", name_, labels);
  return json;
}

}  // namespace opdiff
