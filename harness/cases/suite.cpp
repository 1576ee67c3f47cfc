#include "harness/cases/suite.hpp"

#include <filesystem>
#include <set>
#include <unordered_map>

#include "harness/cases/case_file.hpp"
#include "harness/cases/find_files.hpp"
#include "harness/cases/sweep.hpp"
#include "harness/cases/user_op.hpp"
#include "harness/inputs/file_kind.hpp"
#include "harness/system/system.hpp"
#include "harness/system/text.hpp"

namespace opdiff {

struct CaseOrigin {
  std::string file;
  WrittenCase written;
  std::optional<std::uint64_t> seed;
  std::string name;
  std::int64_t count = 0;
  std::optional<Sweep> sweep;  // Kept only where several cases share it: JSON takes ten times the room of its text.

  Json expand(std::int64_t index) const { return sweep ? sweep->expand(index) : parse().expand(index); }
  Sweep parse() const { return Sweep(Json::parse(written.text, nullptr, true, true)); }
  std::string place() const { return fmt::format("{}: line {}", file, written.line); }
};

namespace {

namespace fs = std::filesystem;

template <class Read>
auto located(const std::function<std::string()>& place, Read read) {
  try {
    return read();
  } catch (const Invalid& error) {
    throw Invalid(fmt::format("{}: {}", place(), error.what()));
  }
}

std::vector<WrittenCase> written_cases(const std::string& file) try {
  return split_cases(read_case_file(file));
} catch (const Invalid&) {
  refuse_known_kind(file);
  throw;
}

std::vector<std::shared_ptr<CaseOrigin>> read_origins(const Selection& selection, std::vector<std::string>& notes) {
  std::vector<std::shared_ptr<CaseOrigin>> origins;
  SweepSize total;
  for (const std::string& file : find_case_files(selection.paths, notes)) {
    for (WrittenCase& written : located([&] { return file; }, [&] { return written_cases(file); })) {
      auto origin = std::make_shared<CaseOrigin>(CaseOrigin{file, std::move(written), selection.seed});
      Sweep sweep = located([&] { return origin->place(); }, [&] { return origin->parse(); });
      origin->name = sweep.name();
      origin->count = sweep.count();
      located([&] { return fmt::format("{}: case {}", origin->place(), in_quotes(origin->name)); },
              [&] { total.add(sweep.size()); });
      if (origin->count > 1) origin->sweep = std::move(sweep);
      origins.push_back(std::move(origin));
    }
  }
  return origins;
}

// The op of a shipped case, if a user's op has taken its name. Otherwise "".
std::string hidden_op_of(const Json& json, const std::string& file) {
  const auto op = json.find("op");
  if (op == json.end() || !op->is_string() || !hides_built_in(op->get<std::string>())) return "";
  const std::string folder = fs::weakly_canonical(fs::path(installation_prefix()) / "share/opdiff/cases");
  return fs::weakly_canonical(file).string().starts_with(folder + "/") ? op->get<std::string>() : "";
}

// Applies a selection, and keeps track of the flags that no case answers to.
class Selector {
 public:
  explicit Selector(const Selection& selection) {
    for (const std::string& filter : selection.filters) wishes_.push_back({kFilter, filter});
    for (const std::string& tag : selection.tags) wishes_.push_back({kTag, tag});
    for (const std::string& op : selection.ops) wishes_.push_back({kOp, op_named(op).name});
  }

  bool selects(const Case& test, const std::string& written_name) {
    std::array<bool, kFlags.size()> asked{};
    std::array<bool, kFlags.size()> met{};
    for (Wish& wish : wishes_) {
      wish.holds = holds(wish, test, written_name);
      wish.matched |= wish.holds;
      asked[wish.flag] = true;
      met[wish.flag] |= wish.holds;
    }
    for (Wish& wish : wishes_) wish.selected |= wish.holds && asked == met;
    return asked == met;
  }

  // An op's name cannot be misspelt, and one job may name the same ops for any suite.
  void tell(Omissions& omissions) const {
    for (const Wish& wish : wishes_) {
      const std::string words = fmt::format("{} {}", kFlags[wish.flag], in_quotes(wish.value));
      if (!wish.selected) omissions.notes.push_back(words + " selects no case.");
      if (!wish.matched && wish.flag != kOp) omissions.unmatched.push_back(words);
    }
  }

 private:
  enum Flag { kFilter, kTag, kOp };
  static constexpr std::array kFlags{"--filter", "--tag", "--op"};

  struct Wish {
    Flag flag;
    std::string value;
    bool holds = false;     // For the latest case.
    bool matched = false;   // For any case.
    bool selected = false;  // For any that the other flags let through too.
  };

  static bool holds(const Wish& wish, const Case& test, const std::string& written_name) {
    if (wish.flag == kFilter) return matches_glob(wish.value, test.name) || matches_glob(wish.value, written_name);
    return wish.flag == kTag ? std::ranges::count(test.tags, wish.value) > 0 : wish.value == test.op->name;
  }

  std::vector<Wish> wishes_;
};

}  // namespace

const std::string& SuiteEntry::file() const { return origin->file; }
Json SuiteEntry::json() const { return origin->expand(index); }
std::unique_ptr<Case> SuiteEntry::build() const { return build_case(json(), origin->file, origin->seed); }

Suite load_suite(const Selection& selection, Omissions* omissions) {
  Selector selector(selection);
  Suite suite;
  std::unordered_map<std::string, const CaseOrigin*> names;
  std::vector<std::string> unheard;
  std::set<std::string> hidden;
  const auto origins = read_origins(selection, omissions != nullptr ? omissions->notes : unheard);
  for (const auto& origin : origins) {
    for (std::int64_t index = 0; index < origin->count; ++index) {
      std::string name = origin->name;
      const auto place = [&] { return fmt::format("{}: case \"{}\"", origin->place(), name); };
      const auto test = located(place, [&]() -> std::unique_ptr<Case> {
        const Json json = origin->expand(index);
        if (std::string op = hidden_op_of(json, origin->file); !op.empty()) {
          hidden.insert(std::move(op));
          return nullptr;
        }
        name = json["name"].get<std::string>();
        const auto [first, is_new] = names.emplace(name, origin.get());
        if (!is_new) throw Invalid("the name is repeated; its first use is at " + first->second->place());
        return build_case(json, origin->file, origin->seed);
      });
      if (!test) continue;
      if (selector.selects(*test, origin->name)) {
        suite.push_back(
            {name, test->op, test->work(), !test->recorded.empty(), origin, index, test->hash(), test->timeout});
      } else if (omissions != nullptr) {
        omissions->unselected.insert(name);
      }
    }
  }
  if (omissions == nullptr) return suite;
  selector.tell(*omissions);
  for (const std::string& op : hidden) {
    omissions->notes.push_back(fmt::format("The shipped cases of {} are left out, since --ops defines that name.", op));
  }
  return suite;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  std::size_t p = 0;
  std::size_t after_star = 0;
  std::size_t resume = 0;
  for (std::size_t t = 0; t < text.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++t;
      // A character is all of its UTF-8 bytes.
      while (pattern[p] == '?' && t < text.size() && (text[t] & 0xC0) == 0x80) ++t;
      ++p;
    } else if (after_star != 0) {
      p = after_star;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::string shipped_suite(std::string_view name) {
  return fs::weakly_canonical(fs::path(installation_prefix()) / "share/opdiff/cases" / name);
}

}  // namespace opdiff
