// An input of a case: its layout in memory, and its values as a function of the logical index.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/numerics/dims.hpp"
#include "harness/numerics/fill.hpp"
#include "harness/numerics/structure.hpp"

namespace opdiff {

/// The elements that a right kernel never reads: at index i of the first axis, those from `lengths[i]` on along the
/// second. The op works them out from its other inputs.
struct Unread {
  std::vector<std::int64_t> lengths;
  double value = 0;  ///< What they hold in place of the fill's values.
};

struct Operand {
  std::string name;
  DType dtype = DType::f32;
  Dims shape;
  Dims strides;             ///< In memory, in elements.
  std::int64_t offset = 0;  ///< Elements between an aligned address and the first element.

  /// The values come from `table` if there is one, else from `file`, else from `fill`.
  std::optional<Fill> fill;     ///< Empty until the op gives its default.
  std::vector<Region> regions;  ///< Each in turn changes what `fill` gives.
  std::uint64_t key = 0;
  std::string file;
  std::function<double(std::int64_t)> read_file;     ///< By position, once `file` is open.
  std::shared_ptr<const std::vector<double>> table;  ///< In row-major order, already rounded to `dtype`.
  /// What `file` or `fill` gives, made ahead, for a dtype that a float holds. It takes half the cache of a table.
  std::shared_ptr<const float[]> floats;

  bool wants_grad = false;
  bool updated = false;
  std::string gradient_of;  ///< For an upstream gradient, its output.
  std::string aliased_by;   ///< The output that the case puts in its memory, if any.
  std::shared_ptr<const Unread> unread;

  /// Whether a stride of 0 gives several elements one place.
  bool is_broadcast() const;
  /// Whether it has a fill, and `fill_value` alone gives its values.
  bool has_plain_fill() const { return fill && fill->kind != Fill::Kind::permutation && regions.empty() && !unread; }
  bool is_upstream() const { return !gradient_of.empty(); }

  /// Row-major strides, but 0 on a broadcast axis: they map an index to the position that `value_at` takes.
  Dims value_strides;

  /// Sets the shape, and the strides that follow from it.
  void set_layout(const Dims& new_shape, const Dims& new_strides);

  double value_at(std::int64_t position) const {
    return floats ? floats[position] : table ? (*table)[position] : generate(position);
  }
  double generate(std::int64_t position) const;
  /// The same for the positions `first`, `first + step` and so on. No ReadObserver is told.
  void values_at(std::int64_t first, std::int64_t step, std::int64_t count, double* values) const;
};

/// The number of elements from the first of a view to its last, gaps included.
std::int64_t span_of(const Dims& shape, const Dims& strides);

/// Whether each axis steps over all those with smaller strides. Axes of size 1 or stride 0 do not count.
bool is_non_overlapping(const Dims& shape, const Dims& strides);

/// The axes by falling stride, without those of size 1 or stride 0.
std::vector<int> axes_by_stride(const Dims& shape, const Dims& strides);

/// The last element of a view that lies at or before `offset` in memory.
Dims element_at_offset(const Dims& shape, const Dims& strides, std::int64_t offset);

/// Told of each element that a reference reads from a generated operand, on the thread that set it.
class ReadObserver {
 public:
  virtual ~ReadObserver() = default;
  virtual void read(const Operand& operand, std::int64_t position) = 0;
};

inline constinit thread_local ReadObserver* current_read_observer = nullptr;

}  // namespace opdiff
