// Quicker code for decoding a quantized matrix.
#pragma once

#include <numeric>

#include "ops/cpu/vector_code.hpp"
#include "ops/kernels/products/decode.hpp"

namespace opdiff::kernels {

/// A row of codes is looked up in a table, and its scales are read once for each block.
template <>
struct OwnLine<Decode<float>> {
  bool run(const Decode<float>& body, const Offsets<3>& first, const Offsets<3>& strides, Index count) {
    constexpr Index kWorthATable = 32;
    if (strides != Offsets<3>{1, 0, 1} || body.codes.column_stride != 1 || count < kWorthATable) return false;
    if (values.empty()) tabulate(body.codes.elements);
    const Index row = body.first_row + first[1];
    const Index i = body.block_rows.divide(row);
    const auto* bytes = static_cast<const std::uint8_t*>(body.codes.elements.data);
    const int packed = body.codes.elements.dtype.bits == 4 ? 1 : 0;
    const float global = body.global.at<float>(0, 0, 1);
    for (Index done = 0; done < count;) {
      const Index column = body.first_column + first[2] + done;
      const Index j = body.block_depth.divide(column);
      const Index length = lesser(count - done, body.block_depth.value() - (column - j * body.block_depth.value()));
      const float zero = body.zero.at<float>(i, j, 0);
      const float scale = body.scale.at<float>(i, j, 1);
      float* to = body.to + first[0] + done;
      for (Index k = 0, offset = body.codes.first + row * body.codes.row_stride + column; k < length; ++k, ++offset) {
        to[k] = (values[bytes[offset >> packed] >> (offset & packed) * 4] - zero) * scale * global;
      }
      done += length;
    }
    return true;
  }

  void tabulate(Elements codes) {
    std::vector<std::uint8_t> bytes(256);
    std::iota(bytes.begin(), bytes.end(), 0);
    codes.data = bytes.data();
    for (const Index byte : bytes) values.push_back(codes.load(byte * 8 / codes.dtype.bits));
  }

  std::vector<float> values;  ///< Of each byte, or in 4 bits of its low nibble.
};

}  // namespace opdiff::kernels
