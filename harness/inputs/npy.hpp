// NumPy's .npy files.
#pragma once

#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "harness/numerics/dims.hpp"
#include "harness/numerics/dtype.hpp"
#include "harness/system/system.hpp"

namespace opdiff {

/// The contents of a file, in any version, byte order and element order. It points into `bytes`.
class NpyArray {
 public:
  /// Throws Invalid, with the cause, for anything but a whole array of a supported dtype.
  explicit NpyArray(std::string_view bytes);
  /// Elements with no header, little-endian and in row-major order.
  NpyArray(DType dtype, const Dims& shape, std::string_view elements);

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  /// By position in row-major order.
  double value(std::int64_t position) const;

 private:
  void take_elements(std::string_view bytes);

  DType dtype_;
  Dims shape_;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  const char* data_ = nullptr;
};

/// Writes a row-major array, in pieces and in any order. A dtype that NumPy lacks is stored as its npy_dtype.
class NpyWriter {
 public:
  NpyWriter(const std::string& path, DType dtype, const Dims& shape);
  void write(std::int64_t position, double value);
  /// Throws if anything could not be written.
  void finish();

 private:
  std::string path_;
  std::ofstream file_;
  DType dtype_;
  std::int64_t data_start_;
  std::int64_t next_position_ = 0;
};

}  // namespace opdiff
