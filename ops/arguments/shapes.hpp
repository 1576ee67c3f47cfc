// The checks of an op's arguments are made of these. Everything in this folder throws Invalid for what PyTorch refuses.
#pragma once

#include <opdiff/plugin.hpp>

namespace opdiff::arguments {

using plugin::Call;
using plugin::element_count;
using plugin::require;
using plugin::Sizes;
using Index = std::int64_t;

Sizes shape_of(const Call& call, const std::string& input);
/// The sizes from axis `first` up to, but without, `end`. A negative axis counts from the last.
Sizes sizes_between(const Sizes& shape, Index first, Index end);
inline Sizes sizes_from(const Sizes& shape, Index first) { return sizes_between(shape, first, std::ssize(shape)); }
Sizes join(Sizes front, const Sizes& back);
Sizes broadcast(const Sizes& a, const Sizes& b);
/// A `dim` argument as an axis in [0, rank). A scalar counts as having one axis.
Index wrap_axis(Index dim, Index rank);
/// A flag that may be absent.
bool is_set(const Call& call, const char* name);
DLDataType dtype_named(std::string_view name);

}  // namespace opdiff::arguments
