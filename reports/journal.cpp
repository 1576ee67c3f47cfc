// The file is a header line, then for each pair a line a result and the line `null`. Among those may be a line of the
// files that were loaded. Whatever follows the last `null` was cut off by the end of the process, and is dropped.
#include "reports/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "reports/json.hpp"
#include "reports/read.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {
namespace {

constexpr std::string_view kEndOfPair = "null";
/// A write survives the process at once. This is how much a machine that loses power may have to run again.
constexpr std::chrono::seconds kSyncEvery(5);

bool read_whole_line(std::FILE* file, std::string& line) {
  line.clear();
  for (int next = 0; (next = getc_unlocked(file)) != EOF; line += static_cast<char>(next)) {
    if (next == '\n') return true;
  }
  return false;
}

std::string header_of(std::string_view identity) { return fmt::format(R"({{"journal":1,"run":"{}"}})", identity); }

bool has_a_name(std::FILE* file) {
  struct stat status {};
  return fstat(fileno(file), &status) == 0 && status.st_nlink > 0;
}

/// This kind of lock ends with its process. One from `flock` would live on in a worker that was being started when the
/// run was killed. Some cluster file systems have no locks, which is no reason to refuse a run.
bool take_lock(std::FILE* file) {
  const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(fileno(file), F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace

Journal::Journal(const std::string& folder) : path_(fmt::format("{}/{}", folder, kJournalName)) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot make the report folder " + folder);
  is_placeholder_ = !std::filesystem::exists(path_);
  file_.reset(std::fopen(path_.c_str(), "a+e"));
  check_write(file_ != nullptr, path_);
  // A file without a name is that of a run which ended just now.
  if (!take_lock(file_.get()) || !has_a_name(file_.get())) {
    throw std::runtime_error("another run is writing to the report folder " + folder);
  }
}

Journal::~Journal() {
  if (is_placeholder_) std::remove(path_.c_str());
}

std::string Journal::start(std::string_view identity) {
  std::string kept;
  if (std::filesystem::file_size(path_) > header_of(identity).size() + 1) {
    kept = path_ + ".old";
    StagedFile copy(kept, StagedFile::IfTaken::overwrite);
    for (std::string line; read_whole_line(file_.get(), line);) copy.write(line + '\n');
    copy.commit();
  }
  cut_to(0, identity);
  return kept;
}

Journal::Progress Journal::resume(std::string_view identity,
                                  const std::function<std::string(const LoadedFiles&)>& changed_file) {
  Progress progress;
  std::vector<Result> pending;
  LoadedFiles pending_files;
  std::int64_t whole = 0;
  std::FILE* file = file_.get();
  std::string header;
  read_whole_line(file, header);
  for (std::string line; read_whole_line(file, line);) {
    try {
      if (line == kEndOfPair && !pending.empty()) {
        progress.pairs.push_back(std::exchange(pending, {}));
        for (auto& [path, loaded] : std::exchange(pending_files, {})) progress.loaded[path] = std::move(loaded);
        whole = std::ftell(file);
      } else if (line.starts_with('[')) {
        pending_files = parse_loaded(line);
      } else {
        pending.push_back(parse_result(line));
      }
    } catch (const std::exception&) {
      break;  // A crash of the machine can leave a damaged tail. Those pairs run again.
    }
  }
  const auto refuse = [&](const std::string& reason) {
    throw std::runtime_error(fmt::format("cannot resume {}: {}; leave out --resume to start anew", path_, reason));
  };
  if (!progress.pairs.empty() && header != header_of(identity)) {
    refuse("its run had other cases, options, backends or libraries");
  }
  if (const std::string changed = changed_file(progress.loaded); !changed.empty()) refuse(changed + " has changed");
  cut_to(whole, identity);
  return progress;
}

void Journal::append(const std::vector<Result>& results, const std::function<LoadedFiles()>& newly_loaded) {
  std::string text;
  for (const Result& result : results) text += result_json(result) + '\n';
  const std::lock_guard lock(mutex_);  // Or another job's results could be written ahead of the files that they used.
  if (const LoadedFiles files = newly_loaded(); !files.empty()) text += loaded_json(files) + '\n';
  write(fmt::format("{}{}\n", text, kEndOfPair));
  if (Clock::now() - synced_ < kSyncEvery) return;
  check_write(fdatasync(fileno(file_.get())) == 0, path_);
  synced_ = Clock::now();
}

void Journal::remove() { check_write(std::remove(path_.c_str()) == 0, path_); }

void Journal::cut_to(std::int64_t size, std::string_view identity) {
  is_placeholder_ = false;
  check_write(!std::ferror(file_.get()) && ftruncate(fileno(file_.get()), size) == 0, path_);
  std::fseek(file_.get(), 0, SEEK_END);  // A stream needs this between reading and writing.
  if (size == 0) write(header_of(identity) + '\n');
}

void Journal::write(std::string_view text) {
  check_write(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() && std::fflush(file_.get()) == 0,
              path_);
}

}  // namespace opdiff
