#include "reports/staged_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace opdiff {

// The staged name is fixed, so that what a killed run left behind is overwritten by the next.
StagedFile::StagedFile(std::string path)
    : path_(std::move(path)), staged_(path_ + ".new"), file_(std::fopen(staged_.c_str(), "we")) {
  check_write(file_ != nullptr, path_);
}

StagedFile::~StagedFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!committed_) std::remove(staged_.c_str());
}

void StagedFile::write(std::string_view text) {
  check_write(std::fwrite(text.data(), 1, text.size(), file_) == text.size(), path_);
}

void StagedFile::finish() {
  check_write(std::fflush(file_) == 0 && fsync(fileno(file_)) == 0, path_);
  check_write(std::fclose(std::exchange(file_, nullptr)) == 0, path_);
}

void StagedFile::commit() {
  if (file_ != nullptr) finish();
  check_write(std::rename(staged_.c_str(), path_.c_str()) == 0, path_);
  committed_ = true;
}

void check_write(bool succeeded, const std::string& path) {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

}  // namespace opdiff
