#include "harness/runner/loaded_files.hpp"

#include <chrono>
#include <filesystem>
#include <mutex>
#include <utility>

#include "reports/fingerprint.hpp"

namespace opdiff {
namespace {

const std::int64_t kProcessStart =
    std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();

struct Ledger {
  struct Times {
    std::int64_t first = 0;
    std::int64_t hashed = 0;
  };

  std::mutex mutex;
  LoadedFiles all;
  LoadedFiles fresh;
  std::map<std::string, Times> modified;

  void set(const std::string& path, const FileUse& use, std::string_view fingerprint) {
    fresh[path] = all[path] = {use.name, std::string(fingerprint)};
  }

  void record(const std::string& path, const FileUse& use) {
    const std::int64_t now = modification_time(path);
    const auto known = all.find(path);
    if (now == 0 || (known != all.end() && known->second.fingerprint == kWrittenByBackend)) return;
    if (use.kind == FileUse::Kind::written) return set(path, use, kWrittenByBackend);
    const bool is_code = use.kind == FileUse::Kind::code;
    if (is_code && use.modified != 0 && use.modified != now) return set(path, use, kChangedDuringRun);

    Times& times = modified.try_emplace(path, Times{now}).first->second;
    if (std::exchange(times.hashed, now) == now) return;
    const std::string fingerprint = fingerprint_of(path);
    if (fingerprint.empty()) return;
    if (known == all.end()) return set(path, use, fingerprint);
    if (!is_code || known->second.fingerprint == fingerprint) return;
    // A backend may compile its code anew each time that it starts.
    set(path, use, times.first > kProcessStart ? kWrittenByBackend : kChangedDuringRun);
  }
};

Ledger& the_ledger() {
  static Ledger ledger;
  return ledger;
}

/// Relative for a file under the current folder, since two machines may have their checkouts in different places.
std::string portable_path(const std::string& path) {
  static const std::string here = [] {
    std::error_code deleted;
    return std::filesystem::current_path(deleted).string() + '/';
  }();
  if (path.starts_with("./")) return portable_path(path.substr(2));
  return here.size() > 1 && path.starts_with(here) ? portable_path(path.substr(here.size())) : path;
}

}  // namespace

void record_file_uses(const std::vector<FileUse>& uses) {
  Ledger& ledger = the_ledger();
  const std::scoped_lock lock(ledger.mutex);
  for (const FileUse& use : uses) ledger.record(portable_path(use.path), use);
}

void adopt_loaded_files(LoadedFiles files) {
  const std::scoped_lock lock(the_ledger().mutex);
  the_ledger().all.merge(files);
}

LoadedFiles loaded_files() {
  const std::scoped_lock lock(the_ledger().mutex);
  return the_ledger().all;
}

LoadedFiles take_newly_loaded() {
  const std::scoped_lock lock(the_ledger().mutex);
  return std::exchange(the_ledger().fresh, {});
}

}  // namespace opdiff
