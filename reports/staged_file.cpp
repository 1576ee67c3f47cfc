#include "reports/staged_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

namespace opdiff {
namespace {

namespace fs = std::filesystem;

/// The last name in a chain of links, which need not exist. A link in /proc is a descriptor, and ends the chain.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code unreadable;  // Opening it will say why.
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, unreadable); ++links) {
    if (fs::canonical(fs::absolute(path).parent_path()).string().starts_with("/proc/")) break;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(end_of_links(path), absent);
  return fs::is_other(status) || fs::is_symlink(status);
}

StagedFile::StagedFile(std::string path, IfTaken if_taken) : path_(std::move(path)), target_(end_of_links(path_)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  check_write(exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT, path_);
  errno = EISDIR;
  check_write(!S_ISDIR(old.st_mode), path_);
  if (is_stream(path_)) return;
  for (int number = 1; file_ == nullptr; ++number) {
    staged_ = target_ + ".new" + (number == 1 ? "" : std::to_string(number));
    file_ = std::fopen(staged_.c_str(), if_taken == IfTaken::overwrite ? "we" : "wxe");
    check_write(file_ != nullptr || errno == EEXIST, path_);
  }
  if (exists && !is_stream(staged_)) fchmod(fileno(file_), old.st_mode & ACCESSPERMS);
}

StagedFile::~StagedFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!staged_.empty()) std::remove(staged_.c_str());
}

void StagedFile::write(std::string_view text) {
  if (file_ == nullptr) file_ = std::fopen(path_.c_str(), "ae");  // A pipe's reader takes a close for the end.
  check_write(file_ != nullptr && std::fwrite(text.data(), 1, text.size(), file_) == text.size(), path_);
}

void StagedFile::finish() {
  if (file_ == nullptr) return;
  check_write(std::fflush(file_) == 0 && (staged_.empty() || fsync(fileno(file_)) == 0), path_);
  check_write(std::fclose(std::exchange(file_, nullptr)) == 0, path_);
}

void StagedFile::commit() {
  finish();
  if (staged_.empty()) return;
  check_write(std::rename(staged_.c_str(), target_.c_str()) == 0, path_);
  staged_.clear();
}

void check_write(bool succeeded, const std::string& path) {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

}  // namespace opdiff
