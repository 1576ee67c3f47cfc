// The kinds of file that users have, so that one in the wrong place gets a message that names the right one.
#pragma once

#include <string>
#include <string_view>

namespace opdiff {

enum class FileKind { unknown, npy, npz, safetensors, pickle, onnx, trace, onednn_log, model_config, report };

/// `bytes` are its first, or all of them.
FileKind kind_of_file(const std::string& path, std::string_view bytes);

/// As in "this is an ONNX model; make a suite of it with ...". Empty for an unknown kind.
std::string use_of(FileKind kind);

/// For a file that is of no use where it was given. Throws Invalid, with its use, if it is of one of these kinds.
void refuse_known_kind(const std::string& path);

}  // namespace opdiff
