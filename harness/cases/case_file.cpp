#include "harness/cases/case_file.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "harness/cases/case.hpp"
#include "harness/cases/field.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kDeepestNesting = 64;

// Refuses what the JSON library lets through, and notes where each case lies.
class Splitter : public nlohmann::json_sax<Json> {
 public:
  explicit Splitter(const std::string& text) : text_(text), stream_(text) {
    Json::sax_parse(stream_, this, Json::input_format_t::json, true, true);
    outline.append(text_, copied_);
  }

  std::vector<WrittenCase> cases;
  std::string outline;  // The file with each case emptied.

  bool start_object(std::size_t) override {
    enter();
    if (in_case()) {
      outline.append(text_, copied_, position() - copied_);
      copied_ = position() - 1;
      cases.push_back({"", line()});
    }
    return true;
  }
  bool end_object() override {
    if (in_case()) {
      cases.back().text = text_.substr(copied_, position() - copied_);
      copied_ = position() - 1;
    }
    return end_array();
  }
  bool start_array(std::size_t) override { return enter(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    if (open_.size() == 1) top_key_ = name;
    if (!open_.back().insert(name).second) fail(fmt::format("the key {} is repeated", in_quotes(name)));
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const std::string_view what = error.what();
    // Python's json.dump writes these. The parser has stopped on their first letter.
    const std::string_view rest = std::string_view(text_).substr(std::max<std::size_t>(position(), 1) - 1);
    if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
      fail(R"(JSON has no NaN or Infinity; write "nan", "inf" or "-inf", with the quotes)");
    }
    fail(fmt::format("{} (a case file is UTF-8 JSON, with straight double quotes and no trailing commas)",
                     what.substr(std::min(what.find("] ") + 2, what.size()), 300)));
  }
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(std::int64_t) override { return true; }
  bool number_unsigned(std::uint64_t) override { return true; }
  bool number_float(double, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(Json::binary_t&) override { return true; }

 private:
  bool in_case() const { return open_.size() == 3 && top_key_ == "cases"; }
  std::size_t position() { return stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in); }

  int line() {
    const std::size_t end = std::max(position(), counted_ + 1) - 1;  // Without the character that was just read.
    line_ += static_cast<int>(std::count(text_.begin() + counted_, text_.begin() + end, '\n'));
    counted_ = end;
    return line_;
  }

  bool enter() {
    if (open_.size() == kDeepestNesting) fail(fmt::format("the nesting is past the limit of {}", kDeepestNesting));
    open_.emplace_back();
    return true;
  }

  [[noreturn]] void fail(const std::string& problem) { throw Invalid(fmt::format("line {}: {}", line(), problem)); }

  const std::string& text_;
  std::istringstream stream_;
  std::vector<std::set<std::string>> open_;  // The keys of each enclosing object or list.
  std::string top_key_;
  std::size_t copied_ = 0;
  std::size_t counted_ = 0;
  int line_ = 1;
};

}  // namespace

std::vector<WrittenCase> split_cases(const std::string& text) {
  // The library takes a NUL for the end of the text, and would drop what follows.
  require(text.find('\0') == std::string::npos, "it has NUL bytes, as UTF-16 does; save it as UTF-8");
  Splitter splitter(text);
  const Json outline = Json::parse(splitter.outline, nullptr, true, true);
  const Sizes none;
  const Field root(outline, none);
  if (!root.is_object()) root.fail_expecting(R"({"version": 1, "cases": [...]})");
  if (const auto version = root.find("version"); version && version->integer() != 1) {
    version->fail_expecting("1, the only version that this opdiff reads");
  }
  root.allow_only({"version", "cases", "note", "$schema"});
  for (const Field& item : root.at("cases").items()) {
    if (!item.is_object()) item.fail_expecting("an object for each case");
  }
  return std::move(splitter.cases);
}

std::string read_case_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "it cannot be opened: {}", std::strerror(errno));
  std::string text;
  for (std::array<char, 1 << 16> block; file.read(block.data(), block.size()).gcount() > 0;) {
    text.append(block.data(), file.gcount());
    require(text.size() <= kLargestCaseFile, "it is past the limit of 64 MiB");
  }
  return text;
}

}  // namespace opdiff
