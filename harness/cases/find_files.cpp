#include "harness/cases/find_files.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/definition/problem.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

namespace fs = std::filesystem;

struct FolderSearch {
  std::vector<std::string>& notes;
  std::set<fs::path> visited;  // A link may lead back up.
  std::vector<fs::path> files;

  void visit(const fs::path& folder) {
    if (!visited.insert(fs::canonical(folder)).second) return;
    const std::set<fs::path> entries{fs::directory_iterator(folder), fs::directory_iterator()};
    for (const fs::path& path : entries) {
      std::error_code broken;
      const fs::file_status status = fs::status(path, broken);
      if (path.filename().string().starts_with('.')) {  // Editors, notebooks and macOS leave these.
        if (fs::is_directory(status)) notes.push_back(fmt::format("The hidden folder {} is skipped.", path.string()));
      } else if (fs::is_directory(status)) {
        visit(path);
      } else if (lower_case(path.extension().string()) == ".json") {
        require(!fs::is_other(status), "{}: this is not a plain file", path.string());
        files.push_back(path);
      } else {
        require(!broken || path.has_extension(), "{}: this link leads nowhere", path.string());
      }
    }
  }
};

std::vector<fs::path> case_files_in(const fs::path& folder, std::vector<std::string>& notes) {
  FolderSearch search{notes};
  search.visit(folder);
  require(!search.files.empty(), "{}: this folder has no .json file", folder.string());
  return search.files;
}

}  // namespace

std::vector<std::string> find_case_files(const std::vector<std::string>& paths, std::vector<std::string>& notes) {
  std::vector<std::string> files;
  std::set<fs::path> seen;
  for (const fs::path path : paths) {
    for (const fs::path& file : fs::is_directory(path) ? case_files_in(path, notes) : std::vector{path}) {
      std::error_code error;  // A file that is not there is reported when it is read.
      const fs::path real = fs::canonical(file, error);
      if (seen.insert(error ? file : real).second) files.push_back(file);
    }
  }
  return files;
}

}  // namespace opdiff
