#include "harness/inputs/npy.hpp"

#include <charconv>

#include "harness/definition/problem.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

std::uint64_t read_word(const char* bytes, int width, bool big_endian) {
  // Each width has a copy of its own, which is then one load and no call.
  const auto load = [bytes](auto part) -> std::uint64_t {
    std::memcpy(&part, bytes, sizeof part);
    return part;
  };
  const std::uint64_t word = width == 4   ? load(std::uint32_t{})
                             : width == 2 ? load(std::uint16_t{})
                             : width == 8 ? load(std::uint64_t{})
                                          : load(std::uint8_t{});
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

DType dtype_of_descr(std::string_view descr) {
  const std::string_view code = descr.substr(std::min<std::size_t>(descr.size(), 1));
  if (code == "V2") return DType::bf16;  // ml_dtypes has no other type of two bytes.
  if (code == "f1") return DType::e5m2;  // Its other types of one byte are all V1.
  require(code != "O", "it holds Python objects, and no pickle is loaded");
  require(code != "V1", "NumPy does not save which narrow dtype it has; use float32, or .safetensors");
  const auto* found = code.size() == 2 ? std::ranges::find(kDTypes, code, &DTypeInfo::npy_code) : kDTypes.end();
  require(found != kDTypes.end(),
          "its dtype {} is none of float64, float32, float16, bfloat16, int64, int32, int8, uint8 and bool",
          in_quotes(descr));
  return found->dtype;
}

}  // namespace

NpyArray::NpyArray(std::string_view bytes) {
  require(bytes.size() >= 12 && bytes.starts_with(kMagic),
          "it is not a .npy, .npz or .safetensors file, or is truncated");
  require(bytes[6] >= 1 && bytes[6] <= 3, "it has the unknown .npy version {}", static_cast<int>(bytes[6]));
  const int length_width = bytes[6] == 1 ? 2 : 4;
  const std::size_t header_size = read_word(&bytes[8], length_width, false);
  bytes.remove_prefix(8 + length_width);
  require(bytes.size() >= header_size, "it is truncated inside its header");
  const std::string_view header = bytes.substr(0, header_size);
  bytes.remove_prefix(header_size);

  std::string_view descr = after_key(header, "descr");
  descr = descr.substr(0, descr.find_first_of("'\""));
  dtype_ = dtype_of_descr(descr);
  big_endian_ = descr[0] == '>';
  fortran_order_ = after_key(header, "fortran_order").starts_with("True");
  shape_ = parse_shape(after_key(header, "shape"));
  take_elements(bytes);
}

NpyArray::NpyArray(DType dtype, const Dims& shape, std::string_view elements) : dtype_(dtype), shape_(shape) {
  take_elements(elements);
}

void NpyArray::take_elements(std::string_view bytes) {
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
