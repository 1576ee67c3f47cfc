#include "reports/staged_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace opdiff {

// The staged name is fixed, so that what a killed run left behind is overwritten by the next.
StagedFile::StagedFile(std::string path)
    : path_(std::move(path)), staged_(path_ + ".new"), file_(std::fopen(staged_.c_str(), "we")) {
  check(file_ != nullptr);
}

StagedFile::~StagedFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!committed_) std::remove(staged_.c_str());
}

void StagedFile::write(std::string_view text) { check(std::fwrite(text.data(), 1, text.size(), file_) == text.size()); }

void StagedFile::finish() {
  check(std::fflush(file_) == 0 && fsync(fileno(file_)) == 0);
  check(std::fclose(std::exchange(file_, nullptr)) == 0);
}

void StagedFile::commit() {
  if (file_ != nullptr) finish();
  check(std::rename(staged_.c_str(), path_.c_str()) == 0);
  committed_ = true;
}

void StagedFile::check(bool succeeded) const {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path_);
}

}  // namespace opdiff
