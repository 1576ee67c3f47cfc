#include "harness/inputs/npy.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>

#include "harness/definition/problem.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

std::uint64_t read_word(const char* bytes, int width, bool big_endian) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, width);
  return big_endian ? __builtin_bswap64(word) >> (64 - 8 * width) : word;
}

// What follows a key's colon in the header, which is a Python dict.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of("'\" :", std::min(header.find(key), header.size()) + key.size());
  require(start != std::string_view::npos, "its header has no \"{}\"", key);
  return header.substr(start);
}

Dims parse_shape(std::string_view text) {
  require(text.starts_with('(') && text.find(')') != std::string_view::npos, "its header's shape is not a tuple");
  text = text.substr(1, text.find(')') - 1);
  Dims shape;
  constexpr std::string_view kBetween = ", L";  // Python 2 wrote 3L.
  while (text.find_first_not_of(kBetween) != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of(kBetween));
    std::int64_t size = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    require(error == std::errc() && size >= 0, "its header's shape has the size {}", in_quotes(text));
    shape.push_back(size);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

}  // namespace

NpyArray::NpyArray(std::string_view bytes) {
  require(bytes.size() >= 12 && bytes.starts_with(kMagic), "it is not a .npy file, or is truncated");
  require(bytes[6] >= 1 && bytes[6] <= 3, "it has the unknown .npy version {}", static_cast<int>(bytes[6]));
  const int length_width = bytes[6] == 1 ? 2 : 4;
  const std::size_t header_size = read_word(&bytes[8], length_width, false);
  bytes.remove_prefix(8 + length_width);
  require(bytes.size() >= header_size, "it is truncated inside its header");
  const std::string_view header = bytes.substr(0, header_size);
  bytes.remove_prefix(header_size);

  std::string_view descr = after_key(header, "descr");
  descr = descr.substr(0, descr.find_first_of("'\""));
  const auto* code =
      descr.size() == 3 ? std::ranges::find(kDTypes, descr.substr(1), &DTypeInfo::npy_code) : kDTypes.end();
  require(
      code != kDTypes.end(),
      "its dtype {} is none of float64, float32, float16, int64, int32, int8, uint8 and bool (save bf16 as float32)",
      in_quotes(descr));
  dtype_ = code->dtype;
  big_endian_ = descr[0] == '>';
  fortran_order_ = after_key(header, "fortran_order").starts_with("True");
  shape_ = parse_shape(after_key(header, "shape"));
  data_ = bytes.data();

  const std::int64_t needed = checked_product(element_count(shape_), byte_width(dtype_));
  require(std::ssize(bytes) == needed, "it is {}: {} {} takes {} bytes, and it has {}",
          std::ssize(bytes) < needed ? "truncated" : "too long", name_of(dtype_), to_string(shape_), needed,
          bytes.size());
}

double NpyArray::value(std::int64_t position) const {
  if (fortran_order_) {
    const Dims index = unravel(position, shape_);
    position = 0;
    for (int axis = shape_.rank() - 1; axis >= 0; --axis) position = position * shape_[axis] + index[axis];
  }
  const int width = byte_width(dtype_);
  return decode(dtype_, read_word(data_ + position * width, width, big_endian_));
}

std::shared_ptr<const NpyArray> open_npy(const std::string& path) {
  struct Opened {
    Opened(int descriptor, std::size_t size) : mapping(descriptor, size, false), array({mapping.data(), size}) {}
    Mapping mapping;
    NpyArray array;
  };
  try {
    const Descriptor file(checked_call(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "it cannot be opened"));
    struct stat status {};
    checked_call(fstat(file.number(), &status), "fstat");
    require(S_ISREG(status.st_mode), "it is not a regular file");
    require(status.st_size > 0, "it is empty");
    const auto opened = std::make_shared<Opened>(file.number(), status.st_size);
    return {opened, &opened->array};
  } catch (const std::runtime_error& error) {
    throw Invalid(fmt::format("{}: {}", path, error.what()));
  }
}

NpyWriter::NpyWriter(const std::string& path, DType dtype, const Dims& shape)
    : path_(path), file_(path, std::ios::binary), dtype_(npy_dtype(dtype)) {
  checked_call(file_ ? 0 : -1, "cannot write " + path_);
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{},", size);
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", info_of(dtype_).npy_code, sizes);
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');  // The data starts at a multiple of 64.
  header += '\n';
  file_ << kMagic << '\1' << '\0' << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256)
        << header;
  data_start_ = std::ssize(header) + 10;
}

void NpyWriter::write(std::int64_t position, double value) {
  const int width = byte_width(dtype_);
  if (position != next_position_) file_.seekp(data_start_ + position * width);
  next_position_ = position + 1;
  const std::uint64_t bits = encode(dtype_, value);
  file_.write(reinterpret_cast<const char*>(&bits), width);
}

void NpyWriter::finish() {
  file_.close();
  checked_call(file_ ? 0 : -1, "cannot write " + path_);
}

}  // namespace opdiff
