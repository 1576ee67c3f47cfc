// `--ops FILE`: ops whose shapes and reference come from a user's file, through a worker of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opdiff {

/// Whether a person wrote the cases, or a search makes them up and must learn which the reference takes.
enum class Cases { written, shrunk, drawn };

/// Registers the files' ops, and `graph`. `timeout` replaces each case's own. Throws Invalid for a file that cannot be
/// loaded.
void load_user_ops(const std::vector<std::string>& paths, std::optional<double> timeout = {},
                   Cases cases = Cases::written);

}  // namespace opdiff
