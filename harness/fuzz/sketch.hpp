// A case in a form that is easy to edit: a layout, and given values, survive a change of shape.
#pragma once

#include "harness/cases/suite.hpp"
#include "harness/fuzz/random_case.hpp"

namespace opdiff {

enum class Layout { contiguous, channels_last, transposed };

/// More values than this are not written into a case.
inline constexpr std::int64_t kMostListedValues = 1 << 18;

struct SketchInput {
  struct Axis {
    std::int64_t size = 1;
    int depth = 0;         ///< The axis with the lowest is innermost in memory.
    std::int64_t gap = 0;  ///< By how much its stride passes what the axes within it span.
    bool broadcast = false;
  };

  std::string name;
  DType dtype = DType::f32;
  std::vector<Axis> axes;
  std::int64_t offset = 0;
  std::optional<Fill> fill;                           ///< With neither this nor `values`, the op's default.
  std::shared_ptr<const std::vector<double>> values;  ///< In row-major order.
  std::shared_ptr<const Operand> stored;  ///< In place of `values`, a large input that is still as its file has it.
  std::string file;                       ///< That file, as a case names it from any folder.
  std::vector<Region> regions;
  bool wants_grad = false;
  std::string aliased_by;

  int rank() const { return static_cast<int>(axes.size()); }
  Dims shape() const;
  Dims strides() const;
  void set_layout(const Dims& shape, const Dims& strides);
  /// Changes only the order of the axes in memory.
  void arrange(Layout layout);
  /// The same without gaps and broadcasts.
  SketchInput packed() const;
  /// The name that a case file has for its strides, if it has one.
  std::optional<Layout> named_layout() const;

  /// Given values are kept from index `first` on, and repeat if the axis grows. Too many give way to the op's
  /// default fill.
  void resize(int axis, std::int64_t size, std::int64_t first = 0);
  void drop_axis(int axis);
};

struct Sketch {
  const Op* op = nullptr;
  DType dtype = DType::f32;
  std::vector<SketchInput> inputs;
  std::vector<SketchInput> upstreams;  ///< Their shapes follow the outputs', in `settle`.
  Attrs attrs;                         ///< With the defaults.
  std::uint64_t seed = 0;
  /// For a case that must be rejected, the reference's reason, as `without_numbers` leaves it.
  std::string rejection;
  Allowances allowed = 0;
  bool worst_case = false;
  std::optional<double> timeout;
  double work = 0;  ///< As Case::work, after `settle`.

  bool backward() const;
  /// The inputs, and then the upstream gradients if there is a backward pass.
  int operand_count() const { return static_cast<int>(inputs.size() + (backward() ? upstreams.size() : 0)); }
  SketchInput& operand(int index) {
    return index < std::ssize(inputs) ? inputs[index] : upstreams[index - inputs.size()];
  }
  const SketchInput& operand(int index) const {
    return index < std::ssize(inputs) ? inputs[index] : upstreams[index - inputs.size()];
  }
  const InputSpec& spec_of(const SketchInput& input) const { return op->spec_of(input.name); }
  bool is_default(const std::string& attr) const;
  /// The elements of its inputs, where an empty axis counts as 1.
  double volume() const;
};

/// What stays of a message when the sizes in it change.
std::string without_numbers(std::string_view message);

Sketch sketch_of(const SuiteEntry& entry);
/// The case that `random_case` draws.
Sketch random_sketch(const Op& op, std::int64_t number, const RandomCaseOptions& options);

/// Brings `upstreams` and `work` up to date. Returns why it is no case, or nothing if it is one.
std::optional<Invalid> try_to_settle(Sketch& sketch);
inline bool settle(Sketch& sketch) { return !try_to_settle(sketch); }
/// Needs a settled sketch.
std::unique_ptr<Case> case_of(const Sketch& sketch, const std::string& name = "");
std::string attr_text(const Attr& attr);

struct NamedSketch {
  Sketch sketch;
  std::string name;
  std::string note;
};
void write_sketches(const std::string& path, const std::vector<NamedSketch>& sketches);

}  // namespace opdiff
