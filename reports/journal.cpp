// The file is a header line, then for each pair a line a result and the line `null`. Whatever follows the last `null`
// was cut off by the end of the process, and is dropped.
#include "reports/journal.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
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

bool read_whole_line(std::istream& file, std::string& line) { return std::getline(file, line) && !file.eof(); }

}  // namespace

Journal::Journal(const std::string& folder, std::string_view identity)
    : path_(fmt::format("{}/{}", folder, kJournalName)),
      header_(fmt::format(R"({{"journal":1,"run":"{}"}})", identity)),
      file_(std::fopen(path_.c_str(), "ae")) {
  check_write(file_ != nullptr, path_);
  // Some cluster file systems have no locks, which is no reason to refuse a run.
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error("another run is writing to the report folder " + folder);
  }
}

std::string Journal::start() {
  std::string kept;
  if (std::filesystem::file_size(path_) > header_.size() + 1) {
    kept = path_ + ".old";
    std::filesystem::copy_file(path_, kept, std::filesystem::copy_options::overwrite_existing);
  }
  cut_to(0);
  return kept;
}

std::vector<std::vector<Result>> Journal::resume() {
  std::vector<std::vector<Result>> pairs;
  std::vector<Result> pending;
  std::int64_t whole = 0;
  std::ifstream file(path_);
  check_write(file.is_open(), path_);
  std::string header;
  read_whole_line(file, header);
  for (std::string line; read_whole_line(file, line);) {
    if (line == kEndOfPair && !pending.empty()) {
      pairs.push_back(std::exchange(pending, {}));
      whole = file.tellg();
      continue;
    }
    try {
      pending.push_back(parse_result(line));
    } catch (const std::exception&) {
      break;  // A crash of the machine can leave a damaged tail. Those pairs run again.
    }
  }
  if (!pairs.empty() && header != header_) {
    throw std::runtime_error(
        "cannot resume " + path_ +
        ": its run had other cases, options, backends or libraries; leave out --resume to start anew");
  }
  cut_to(whole);
  return pairs;
}

void Journal::append(const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results) text += result_json(result) + '\n';
  const std::lock_guard lock(mutex_);
  write(fmt::format("{}{}\n", text, kEndOfPair));
  if (Clock::now() - synced_ < kSyncEvery) return;
  check_write(fdatasync(fileno(file_.get())) == 0, path_);
  synced_ = Clock::now();
}

void Journal::remove() { check_write(std::remove(path_.c_str()) == 0, path_); }

void Journal::cut_to(std::int64_t size) {
  check_write(ftruncate(fileno(file_.get()), size) == 0, path_);
  if (size == 0) write(header_ + '\n');
}

void Journal::write(std::string_view text) {
  check_write(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() && std::fflush(file_.get()) == 0,
              path_);
}

}  // namespace opdiff
