#include "harness/cases/suite.hpp"

#include <filesystem>
#include <set>
#include <unordered_map>

#include "harness/cases/case_file.hpp"
#include "harness/cases/sweep.hpp"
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

std::vector<fs::path> case_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    // Editors and macOS leave hidden files beside the real ones.
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && !entry.is_directory() && lower_case(entry.path().extension().string()) == ".json") {
      files.push_back(entry.path());
    }
  }
  require(!files.empty(), "{}: this folder has no .json file", folder.string());
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> case_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  std::set<fs::path> seen;
  for (const fs::path path : paths) {
    for (const fs::path& file : fs::is_directory(path) ? case_files_in(path) : std::vector{path}) {
      std::error_code error;  // A file that is not there is reported when it is read.
      const fs::path real = fs::canonical(file, error);
      if (seen.insert(error ? file : real).second) files.push_back(file);
    }
  }
  return files;
}

std::vector<std::shared_ptr<CaseOrigin>> read_origins(const Selection& selection) {
  std::vector<std::shared_ptr<CaseOrigin>> origins;
  SweepSize total;
  for (const std::string& file : case_files(selection.paths)) {
    for (WrittenCase& written : located([&] { return file; }, [&] { return split_cases(read_case_file(file)); })) {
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

bool is_selected(const Selection& selection, const Case& test, const std::string& written_name) {
  const auto any_or_none = [](const std::vector<std::string>& wishes, const auto& holds) {
    return wishes.empty() || std::ranges::any_of(wishes, holds);
  };
  const auto matches = [&](const std::string& filter) {
    return matches_glob(filter, test.name) || matches_glob(filter, written_name);
  };
  return any_or_none(selection.filters, matches) &&
         any_or_none(selection.tags, [&](const std::string& tag) { return std::ranges::count(test.tags, tag) > 0; }) &&
         any_or_none(selection.ops, [&](const std::string& op) { return op == test.op->name; });
}

}  // namespace

const std::string& SuiteEntry::file() const { return origin->file; }
Json SuiteEntry::json() const { return origin->expand(index); }
std::unique_ptr<Case> SuiteEntry::build() const { return build_case(json(), origin->file, origin->seed); }

Suite load_suite(const Selection& selection, std::set<std::string>* unselected) {
  for (const std::string& op : selection.ops) op_named(op);
  Suite suite;
  std::unordered_map<std::string, const CaseOrigin*> names;
  const auto origins = read_origins(selection);
  for (const auto& origin : origins) {
    for (std::int64_t index = 0; index < origin->count; ++index) {
      std::string name = origin->name;
      const auto place = [&] { return fmt::format("{}: case \"{}\"", origin->place(), name); };
      const auto test = located(place, [&] {
        const Json json = origin->expand(index);
        name = json["name"].get<std::string>();
        const auto [first, is_new] = names.emplace(name, origin.get());
        if (!is_new) throw Invalid("the name is repeated; its first use is at " + first->second->place());
        return build_case(json, origin->file, origin->seed);
      });
      if (is_selected(selection, *test, origin->name)) {
        suite.push_back({name, test->op, test->work(), !test->recorded.empty(), origin, index, test->hash()});
      } else if (unselected != nullptr) {
        unselected->insert(name);
      }
    }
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
