#include "ops/cudnn/finite.hpp"

#include <span>

namespace opdiff::cudnn {
namespace {

constexpr std::int64_t kPieceBytes = 1 << 22;
// Memory between two elements may be unmapped, unless they are less than a page apart.
constexpr std::int64_t kPageBytes = 4096;

struct Axis {
  std::int64_t size, stride;
};
using Axes = std::span<const Axis>;

/// The elements from the first to the last, gaps included.
std::int64_t extent(Axes axes) {
  std::int64_t last = 0;
  for (const Axis& axis : axes) last += (axis.size - 1) * axis.stride;
  return last + 1;
}

/// Copies a tensor to the host in pieces. `Bits` is as wide as an element, and axes go by falling stride.
template <class Bits>
class Scan {
 public:
  Scan(const Library& library, const common::Call& call, Bits exponent, Bits spared)
      : library_(library), call_(call), exponent_(exponent), spared_(spared) {}

  bool finite(const Bits* device, Axes axes) {
    if (is_one_piece(axes)) {
      piece_.resize(extent(axes));
      library_.read(call_, piece_.data(), device, piece_.size() * sizeof(Bits));
      return finite_on_host(piece_.data(), axes);
    }
    const auto [size, stride] = axes.front();
    std::vector<Axis> part(axes.begin(), axes.end());
    part.front().size = std::clamp<std::int64_t>(kPiece / stride, 1, size);
    const std::int64_t rows = is_one_piece(part) ? part.front().size : 1;
    for (std::int64_t row = 0; row < size; row += rows) {
      part.front().size = std::min(rows, size - row);
      if (!finite(device + row * stride, rows == 1 ? axes.subspan(1) : Axes(part))) return false;
    }
    return true;
  }

 private:
  static constexpr std::int64_t kPiece = kPieceBytes / sizeof(Bits);
  static constexpr std::int64_t kPage = kPageBytes / sizeof(Bits);

  static bool is_one_piece(Axes axes) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].stride - extent(axes.subspan(axis + 1)) >= kPage) return false;
    }
    return extent(axes) <= kPiece;
  }

  bool passes(Bits bits) const { return (bits & exponent_) != exponent_ || bits == spared_; }

  bool finite_on_host(const Bits* host, Axes axes) const {
    const auto [size, stride] = axes.empty() ? Axis{1, 1} : axes.front();
    bool all = true;
    if (axes.size() > 1) {
      for (std::int64_t row = 0; row < size; ++row) all &= finite_on_host(host + row * stride, axes.subspan(1));
    } else {
      for (std::int64_t index = 0; index < size; ++index) all &= passes(host[index * stride]);
    }
    return all;
  }

  const Library& library_;
  const common::Call& call_;
  Bits exponent_;
  Bits spared_;
  std::vector<Bits> piece_;
};

/// By falling stride, with neighbours that have no gap between them joined.
std::vector<Axis> axes_of(const Operand& operand) {
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.shape[axis] > 1 && operand.strides[axis] > 0)
      axes.push_back({operand.shape[axis], operand.strides[axis]});
  }
  std::ranges::sort(axes, std::greater(), &Axis::stride);
  std::vector<Axis> joined;
  for (const Axis& axis : axes) {
    if (!joined.empty() && joined.back().stride == axis.size * axis.stride) {
      joined.back() = {joined.back().size * axis.size, axis.stride};
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

bool scan_finds_none(const Operand& operand, const Library& library, const common::Call& call, bool is_mask) {
  // A NaN or an infinity has every bit of its exponent set.
  const auto scan = [&]<class Bits>(Bits exponent) {
    const auto minus_infinity = static_cast<Bits>(exponent | Bits{1} << (8 * sizeof(Bits) - 1));
    return Scan<Bits>(library, call, exponent, is_mask ? minus_infinity : 0)
        .finite(static_cast<const Bits*>(operand.address()), axes_of(operand));
  };
  if (operand.empty()) return true;
  const cudnnDataType_t type = data_type(operand.dtype);
  if (type == CUDNN_DATA_DOUBLE) return scan(std::uint64_t{0x7ff} << 52);
  if (type == CUDNN_DATA_FLOAT) return scan(std::uint32_t{0xff} << 23);
  return scan(static_cast<std::uint16_t>(type == CUDNN_DATA_HALF ? 0x1f << 10 : 0xff << 7));
}

}  // namespace

bool is_finite(const Operand& operand, const Library& library, const common::Call& call) {
  return scan_finds_none(operand, library, call, false);
}

bool is_finite_or_masked(const Operand& operand, const Library& library, const common::Call& call) {
  return scan_finds_none(operand, library, call, true);
}

}  // namespace opdiff::cudnn
