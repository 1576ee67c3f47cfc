// cuDNN's statuses as exceptions, and its names for our dtypes.
#pragma once

#include <cudnn.h>

#include <opdiff/plugin.hpp>

namespace opdiff::cudnn {

/// Throws with `what` was being done and cuDNN's own reason: Unsupported for the NOT_SUPPORTED family, else an error.
void check(cudnnStatus_t status, const char* what);

cudnnDataType_t data_type(DLDataType dtype);

inline bool is_16_bit(cudnnDataType_t type) { return type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16; }

/// The scaling factors in result = alpha * op(...) + beta * result. They are doubles for f64 and floats for the rest.
/// A beta of zero means that the result is not read, which matters since it arrives as NaNs.
const void* one(cudnnDataType_t type);
const void* zero(cudnnDataType_t type);

}  // namespace opdiff::cudnn
