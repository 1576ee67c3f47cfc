// cuDNN's statuses as exceptions, and its names for our dtypes.
#pragma once

#include <cudnn.h>

#include <opdiff/plugin.hpp>

namespace opdiff::cudnn {

/// A part of cuDNN is missing, or does not suit the driver or the runtime. That says nothing of a case.
struct BrokenInstallation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws with `what` was being done and cuDNN's own reason. The NOT_SUPPORTED family is Unsupported, but for the
/// members that mean a BrokenInstallation. Any other status is an error.
void check(cudnnStatus_t status, const char* what);

cudnnDataType_t data_type(DLDataType dtype);

inline bool is_16_bit(cudnnDataType_t type) { return type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16; }
inline cudnnDataType_t compute_type(cudnnDataType_t type) { return is_16_bit(type) ? CUDNN_DATA_FLOAT : type; }

/// The scaling factors in result = alpha * op(...) + beta * result. They are doubles for f64 and floats for the rest.
/// A beta of zero means that the result is not read, which matters since it arrives as NaNs.
const void* one(cudnnDataType_t type);
const void* zero(cudnnDataType_t type);

/// Any other scaling factor.
class Factor {
 public:
  explicit Factor(double value) : wide_(value), narrow_(static_cast<float>(value)) {}
  const void* for_type(cudnnDataType_t type) const {
    return type == CUDNN_DATA_DOUBLE ? static_cast<const void*>(&wide_) : &narrow_;
  }

 private:
  double wide_;
  float narrow_;
};

}  // namespace opdiff::cudnn
