// The files that a process has loaded or read. A worker tells the runner of them ahead of each answer.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opdiff {

struct FileUse {
  enum class Kind { code, data, written };

  Kind kind = Kind::code;
  std::string path;  ///< If it is relative, then to the folder that the worker started in.
  std::string name;  ///< As LoadedFile::name.
  /// The file's time of modification when it was read. 0 if that is not known, and -1 if it has been replaced since.
  std::int64_t modified = 0;
};

/// In nanoseconds; 0 if there is no such file.
std::int64_t modification_time(const std::string& path);

/// For what an interpreter opens. Libraries are found without help. Any thread may call it.
void note_file_use(FileUse::Kind kind, std::string path, std::string name);

/// Those since the last call.
std::vector<FileUse> take_file_uses();

/// A worker's way to send the runner a message. False if that is gone.
bool send_answer(std::string_view bytes);
/// Throws if the bytes are no such list.
std::vector<FileUse> parse_file_uses(std::string_view bytes);

}  // namespace opdiff
