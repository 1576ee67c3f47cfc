#include "reports/fingerprint.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

namespace opdiff {
namespace {

// A framework's libraries take gigabytes. Past this size, the linker's hash of one is used where it has left one.
constexpr std::uintmax_t kHashedWhole = 4 << 20;

template <class Record>
bool read_at(std::istream& file, std::uint64_t offset, Record& record) {
  return !file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&record), sizeof record).fail();
}

/// Empty if the file has none.
std::string build_id(std::istream& file) {
  constexpr std::uint32_t kLongestId = 64;
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  Elf64_Ehdr head{};
  if (!read_at(file, 0, head) || std::memcmp(head.e_ident, ELFMAG, SELFMAG) != 0) return "";
  Elf64_Phdr segment{};
  for (int i = 0; i < head.e_phnum && read_at(file, head.e_phoff + i * sizeof segment, segment); ++i) {
    Elf64_Nhdr note{};
    for (std::uint64_t at = 0;
         segment.p_type == PT_NOTE && at < segment.p_filesz && read_at(file, segment.p_offset + at, note);
         at += sizeof note + padded(note.n_namesz) + padded(note.n_descsz)) {
      if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > kLongestId) continue;
      std::string id(note.n_descsz, '\0');
      file.ignore(static_cast<std::streamsize>(padded(note.n_namesz))).read(id.data(), note.n_descsz);
      return id;
    }
  }
  return "";
}

}  // namespace

std::string fingerprint_of(const std::string& path) {
  std::error_code not_plain;
  const std::uintmax_t size = std::filesystem::file_size(path, not_plain);
  if (not_plain) return "";
  std::ifstream file(path, std::ios::binary);
  if (!file) return "";
  const std::hash<std::string_view> hash_of;
  std::size_t hash = size;
  if (const std::string id = size > kHashedWhole ? build_id(file) : ""; !id.empty()) {
    return fmt::format("{:016x}", hash * 31 + hash_of(id));
  }
  file.clear();
  file.seekg(0);
  for (std::string block(1 << 16, '\0'); file.read(block.data(), std::ssize(block)).gcount() > 0;) {
    hash = hash * 31 + hash_of(std::string_view(block.data(), file.gcount()));
  }
  return fmt::format("{:016x}", hash);
}

std::string changed_file(const LoadedFiles& earlier, const LoadedFiles& later, bool may_be_gone) {
  std::map<std::string_view, std::set<std::string_view>> by_name;
  for (const auto& [path, file] : later) {
    if (!file.name.empty()) by_name[file.name].insert(file.fingerprint);
  }
  const auto is_same = [&](const std::string& path, const LoadedFile& file) {
    if (file.fingerprint == kWrittenByBackend) return true;
    if (const auto same = later.find(path); same != later.end()) {
      return same->second.fingerprint == file.fingerprint || same->second.fingerprint == kWrittenByBackend;
    }
    if (const auto named = by_name.find(file.name); named != by_name.end()) {
      return named->second.contains(file.fingerprint);
    }
    const std::string on_disk = fingerprint_of(path);
    return on_disk.empty() ? may_be_gone : on_disk == file.fingerprint;
  };
  for (const auto& [path, file] : earlier) {
    if (!is_same(path, file)) return path;
  }
  return "";
}

}  // namespace opdiff
