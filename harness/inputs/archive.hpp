// Files that hold several tensors by name. Each function throws Invalid with the cause, and reads no pickle.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/inputs/npy.hpp"

namespace opdiff {

/// It points into `bytes`.
NpyArray safetensors_member(std::string_view bytes, const std::optional<std::string>& name);

/// `bytes` are those of the file `path`. The result points into them, or into `inflated` if it was compressed.
NpyArray npz_member(const std::string& path, std::string_view bytes, const std::optional<std::string>& name,
                    std::string& inflated);

/// The place of `name` among `names`, or of the only one if it is not given.
std::size_t chosen_member(const std::vector<std::string>& names, const std::optional<std::string>& name);

}  // namespace opdiff
