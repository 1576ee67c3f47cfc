// A file that takes the place of an older one only once it is whole and on the disk.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace opdiff {

/// Throws std::system_error for `errno` unless the step succeeded.
void check_write(bool succeeded, const std::string& path);

/// Every step throws std::system_error, naming the file. Without `commit`, the old file stays as it was.
class StagedFile {
 public:
  explicit StagedFile(std::string path);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::string_view text);
  /// Puts the text on the disk. It is apart from `commit` so that several files can all be whole before any moves.
  void finish();
  void commit();

 private:
  std::string path_;
  std::string staged_;
  std::FILE* file_;
  bool committed_ = false;
};

}  // namespace opdiff
