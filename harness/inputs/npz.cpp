// A .npz file: a zip archive of .npy files.
#include <minizip/unzip.h>

#include "harness/definition/problem.hpp"
#include "harness/inputs/archive.hpp"

namespace opdiff {
namespace {

constexpr std::uint64_t kLargestInflated = 1U << 30;
constexpr std::string_view kNpySuffix = ".npy";

void check_zip(int status) { require(status == UNZ_OK, "it is truncated or damaged"); }

}  // namespace

NpyArray npz_member(const std::string& path, std::string_view bytes, const std::optional<std::string>& name,
                    std::string& inflated) {
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
  require(archive != nullptr, "it is truncated or damaged, or has no tensor");
  std::vector<std::string> names;
  std::vector<unz64_file_pos> places;
  unz_file_info64 about{};
  for (int status = unzGoToFirstFile(archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive.get())) {
    check_zip(status);
    check_zip(unzGetCurrentFileInfo64(archive.get(), &about, nullptr, 0, nullptr, 0, nullptr, 0));
    std::string member(about.size_filename, '\0');
    check_zip(unzGetCurrentFileInfo64(archive.get(), nullptr, member.data(), member.size(), nullptr, 0, nullptr, 0));
    if (!member.ends_with(kNpySuffix)) continue;
    names.push_back(member.substr(0, member.size() - kNpySuffix.size()));
    check_zip(unzGetFilePos64(archive.get(), &places.emplace_back()));
  }

  check_zip(unzGoToFilePos64(archive.get(), &places[chosen_member(names, name)]));
  check_zip(unzGetCurrentFileInfo64(archive.get(), &about, nullptr, 0, nullptr, 0, nullptr, 0));
  check_zip(unzOpenCurrentFile(archive.get()));
  if (about.compression_method == 0) {
    const std::size_t start = std::min<std::size_t>(unzGetCurrentFileZStreamPos64(archive.get()), bytes.size());
    return NpyArray(bytes.substr(start, about.uncompressed_size));
  }
  require(about.uncompressed_size <= kLargestInflated,
          "the tensor is past the limit of 1 GiB for a compressed one; save it with numpy.savez");
  inflated.resize(about.uncompressed_size);
  require(unzReadCurrentFile(archive.get(), inflated.data(), inflated.size()) == std::ssize(inflated),
          "it is truncated or damaged");
  check_zip(unzCloseCurrentFile(archive.get()));  // It compares the checksum.
  return NpyArray(inflated);
}

}  // namespace opdiff
