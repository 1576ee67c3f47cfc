// The files that an input or a recording may lie in.
#pragma once

#include <memory>
#include <string>

#include "harness/inputs/npy.hpp"

namespace opdiff {

/// `place` is a .npy file, or a .npz or .safetensors file with a colon and a tensor's name. The name may be left out if
/// there is one tensor. The file is mapped, so its size costs no memory unless it is compressed.
/// Throws Invalid, with the place and the cause.
std::shared_ptr<const NpyArray> open_tensor(const std::string& place);

}  // namespace opdiff
