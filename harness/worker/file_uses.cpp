#include "harness/worker/file_uses.hpp"

#include <link.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <utility>

#include "harness/worker/link.hpp"
#include "harness/worker/wire.hpp"

namespace opdiff {

auto members(FileUse& m) { return std::tie(m.kind, m.path, m.name, m.modified); }

namespace {

std::mutex uses_mutex;
std::vector<FileUse> unsent_uses;

struct LibraryScan {
  unsigned long long known_loads;
  unsigned long long loads = 0;
  std::vector<std::string> paths;
};

int visit_library(dl_phdr_info* library, std::size_t /*size*/, void* context) {
  auto& scan = *static_cast<LibraryScan*>(context);
  scan.loads = library->dlpi_adds;
  if (scan.loads == scan.known_loads) return 1;
  scan.paths.emplace_back(library->dlpi_name);
  return 0;
}

/// The real paths of the mapped files whose names now lead elsewhere.
std::set<std::string> replaced_files() {
  constexpr std::string_view kMark = " (deleted)";
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t start = line.find('/');
    if (!line.ends_with(kMark) || start == std::string::npos) continue;
    paths.insert(line.substr(start, line.size() - kMark.size() - start));
  }
  return paths;
}

// Each goes by the path that it was opened by, so that a link which is pointed elsewhere counts as a change.
void add_new_libraries(std::vector<FileUse>& uses) {
  static unsigned long long known_loads = 0;
  static std::set<std::string> known;
  LibraryScan scan{known_loads};
  dl_iterate_phdr(visit_library, &scan);
  if (scan.paths.empty()) return;
  // What is compiled as the cases come often has one name for many contents.
  const bool at_start = std::exchange(known_loads, scan.loads) == 0;
  const std::set<std::string> replaced = replaced_files();
  for (const std::string& given : scan.paths) {
    if (!known.insert(given).second) continue;
    std::error_code gone;
    const std::filesystem::path path =
        given.empty() ? std::filesystem::canonical("/proc/self/exe", gone).string() : given;
    uses.push_back({FileUse::Kind::code, path, at_start ? path.filename() : "",
                    !replaced.empty() && replaced.contains(std::filesystem::canonical(path, gone)) ? -1 : 0});
  }
}

}  // namespace

std::int64_t modification_time(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec : 0;
}

void note_file_use(FileUse::Kind kind, std::string path, std::string name) {
  const std::int64_t modified = modification_time(path);
  const std::scoped_lock lock(uses_mutex);
  unsent_uses.push_back({kind, std::move(path), std::move(name), modified});
}

std::vector<FileUse> take_file_uses() {
  std::vector<FileUse> uses;
  add_new_libraries(uses);
  const std::scoped_lock lock(uses_mutex);
  std::ranges::move(std::exchange(unsent_uses, {}), std::back_inserter(uses));
  return uses;
}

bool send_answer(std::string_view bytes) {
  const std::vector<FileUse> uses = take_file_uses();
  if (!uses.empty()) send_message(kSocketDescriptor, wire::write(uses), Envelope::Kind::file_uses);
  return send_message(kSocketDescriptor, bytes);
}

std::vector<FileUse> parse_file_uses(std::string_view bytes) { return wire::read<std::vector<FileUse>>(bytes); }

}  // namespace opdiff
