// The part of a plug-in that cpu and cuda share: it finds an op's drivers and runs them.
#pragma once

#include "ops/kernels/core/context.hpp"
#include "ops/kernels/core/gemm.hpp"

namespace opdiff::kernels {

struct Limits {
  Index staging;   ///< The elements in one packing or staging buffer. Drivers cut larger work into tiles.
  bool half_gemm;  ///< Whether `gemm` takes 16-bit operands.
  /// For testing: a GPU treats small work as it would huge work, with 64-bit offsets and several launches.
  bool as_if_huge = false;
};

class Backend {
 public:
  Backend(opdiff_session& session, Limits limits);
  virtual ~Backend() = default;

  void query(const plugin::Call& call) const;
  void run(const plugin::Call& call) const;
  void backward(const plugin::Call& call) const;

  const Limits& limits() const { return limits_; }
  /// Also called while planning, when it may declare allowances but must not compute.
  virtual void gemm(const Context& context, const Gemm& product) const = 0;

 protected:
  /// For a backend that is this one but for some op.
  void replace(const Op& op);

 private:
  const Op& find(std::string_view name) const;
  void drive(const plugin::Call& call, Driver Op::*pass, bool planning) const;

  Limits limits_;
  std::vector<Op> ops_;
};

}  // namespace opdiff::kernels
