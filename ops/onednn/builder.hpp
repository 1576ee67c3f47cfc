// Adds oneDNN primitives to a plan, with the reorders between the host's tensors and the layouts that they want.
#pragma once

#include "ops/onednn/library.hpp"

namespace opdiff::onednn {

using common::Operand;
using common::Plan;
using common::Sizes;
using Algorithm = dnnl::algorithm;
using Format = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

/// The variants. The layout that a primitive is given chooses its code.
inline constexpr const char* kPlain = "plain";
inline constexpr const char* kChannelsLast = "channels_last";
inline constexpr const char* kTransposed = "transposed";
inline constexpr const char* kBlocked = "blocked";

struct Tensor {
  Operand memory;
  Desc desc;
};

/// Throws Unsupported for a dtype that oneDNN lacks.
Type type_of(DLDataType dtype);

/// Contiguous, in the type that oneDNN computes in.
inline Desc in_f32(const Sizes& shape) { return {shape, Type::f32, common::contiguous(shape)}; }

class Builder {
 public:
  /// By DNNL_ARG_ constant.
  using Arguments = std::map<int, Tensor>;

  Builder(Plan& plan, const Library& library);

  /// Offers the variants and returns true if the host has yet to name one: there is then nothing to plan.
  bool offer(std::initializer_list<const char*> variants) const;
  /// The same for a primitive that takes any rank: only 3 to 5 axes have more than one layout.
  bool offer_layouts(const Sizes& shape) const;
  bool variant_is(const char* name) const { return plan_.call().variant() == name; }

  /// The dense strides of a tensor with a batch and channels, in this variant.
  Sizes dense(const Sizes& shape) const;
  /// This variant's layout, for a primitive that does not choose one itself.
  Desc data(const Sizes& shape) const;
  /// An output of that kind. Unless the variant is blocked, the primitive writes straight into it.
  Tensor activation(const std::string& name, const Sizes& shape) const;

  dnnl::prop_kind propagation() const;

  /// oneDNN has no scalars, so these give one an axis.
  Desc desc(const Sizes& shape, const Sizes& strides) const;
  static Tensor tensor(const Operand& operand);
  Desc desc(const Sizes& shape, Format format) const { return {shape, type_, format}; }
  Tensor temporary(const std::string& purpose, const Desc& desc);
  /// The elements in another shape, by way of a copy unless they are contiguous.
  Tensor reshaped(const Operand& operand, const Sizes& shape);

  /// Adds a primitive, which the report names by `result` and its implementation.
  void add(const std::string& result, const dnnl::primitive_desc_base& primitive, const Arguments& reads,
           const Arguments& writes);
  void reorder(const Tensor& from, const Tensor& to);

 private:
  void execute(const std::string& purpose, const dnnl::primitive_desc_base& primitive, Arguments arguments);

  Plan& plan_;
  const Library& library_;
  Type type_;
};

}  // namespace opdiff::onednn
