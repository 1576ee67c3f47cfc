// A file that takes the place of an older one only once it is whole and on the disk.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace opdiff {

/// Throws std::system_error for `errno` unless the step succeeded.
void check_write(bool succeeded, const std::string& path);

/// Whether a path is a pipe, a device or an open descriptor, such as /dev/stdout, rather than a file in a folder.
bool is_stream(const std::string& path);

/// Every step throws std::system_error, naming the file. Without `commit`, the old file stays as it was.
/// A link is followed, and the file keeps its permissions. A stream is written to directly, from the first `write` on.
class StagedFile {
 public:
  /// What to do where the name for the unfinished file, PATH.new, is taken.
  enum class IfTaken {
    use_another,
    overwrite  ///< For a folder that is opdiff's alone, where that is what a killed run left.
  };

  explicit StagedFile(std::string path, IfTaken if_taken = IfTaken::use_another);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::string_view text);
  /// Puts the text on the disk. It is apart from `commit` so that several files can all be whole before any moves.
  void finish();
  void commit();

 private:
  std::string path_;
  std::string target_;  // Where the links lead.
  std::string staged_;  // Empty for a stream, and once it has moved.
  std::FILE* file_ = nullptr;
};

}  // namespace opdiff
