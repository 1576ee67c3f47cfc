#include "harness/inputs/tensor_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "harness/definition/problem.hpp"
#include "harness/inputs/archive.hpp"
#include "harness/inputs/file_kind.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

struct TensorPlace {
  std::string path;
  std::optional<std::string> name;
};

// Paths and names may both have colons, so the file is the shortest part before one that is a file.
TensorPlace split_place(const std::string& place) {
  std::error_code absent;
  if (std::filesystem::exists(place, absent)) return {place, {}};
  for (std::size_t colon = place.find(':'); colon != std::string::npos; colon = place.find(':', colon + 1)) {
    const std::string path = place.substr(0, colon);
    if (std::filesystem::is_regular_file(path, absent)) return {path, place.substr(colon + 1)};
  }
  return {place, {}};
}

struct OpenTensor {
  OpenTensor(const TensorPlace& place, int descriptor, std::size_t size)
      : mapping(descriptor, size, false), array(read(place)) {}

  NpyArray read(const TensorPlace& place) {
    const std::string_view bytes(mapping.data(), mapping.size());
    switch (const FileKind kind = kind_of_file(place.path, bytes)) {
      case FileKind::safetensors:
        return safetensors_member(bytes, place.name);
      case FileKind::npz:
        return npz_member(place.path, bytes, place.name, inflated);
      case FileKind::npy:
        require(!place.name, "a .npy file has one tensor, with no name");
        [[fallthrough]];
      case FileKind::unknown:
        return NpyArray(bytes);
      default:
        throw Invalid(use_of(kind));
    }
  }

  Mapping mapping;
  std::string inflated;
  NpyArray array;
};

}  // namespace

std::size_t chosen_member(const std::vector<std::string>& names, const std::optional<std::string>& name) {
  require(!names.empty(), "it has no tensor");
  require(name || names.size() == 1, "it has {} tensors, so add a colon and the name of one, such as {}", names.size(),
          in_quotes(names[0]));
  if (!name) return 0;
  const auto found = std::ranges::find(names, *name);
  if (found == names.end()) throw Invalid(unknown_name("tensor", *name, names));
  return found - names.begin();
}

std::shared_ptr<const NpyArray> open_tensor(const std::string& place) {
  try {
    const TensorPlace parts = split_place(place);
    const Descriptor file(
        checked_call(open(parts.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "it cannot be opened"));
    struct stat status {};
    checked_call(fstat(file.number(), &status), "fstat");
    require(S_ISREG(status.st_mode), "it is not a regular file");
    require(status.st_size > 0, "it is empty");
    const auto opened = std::make_shared<OpenTensor>(parts, file.number(), status.st_size);
    return {opened, &opened->array};
  } catch (const std::runtime_error& error) {
    throw Invalid(fmt::format("{}: {}", place, error.what()));
  }
}

}  // namespace opdiff
