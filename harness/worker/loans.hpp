// The memory that is lent to a backend for one run.
#pragma once

#include <opdiff/opdiff.h>

#include <list>

#include "harness/worker/unwritten.hpp"

namespace opdiff {

struct Loan {
  enum class Role { input, output, workspace, anticipated };

  Loan(Role loan_role, const Operand& layout, Pool& pool, DLDeviceType device_type, std::uint64_t guard);

  Role role;
  std::string name;
  std::string label;  ///< For messages.
  Buffer buffer;
  Dims shape;  ///< The backend gets pointers to these copies, not to the buffer's own.
  Dims strides;
  DLTensor tensor;
  Findings strays;  ///< These two are what the scans after a run found.
  Findings unwritten;
};

class Loans {
 public:
  /// Up to here, asking the system what is left costs more than the case does.
  static constexpr double kSmallBytes = 32 << 20;

  Loans(Pool& pool, DLDeviceType device_type, Poison poison);
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans();

  /// What a tensor of this layout takes on the device.
  double bytes_for(DType dtype, const Dims& shape, const Dims& strides) const;
  /// Throws OutOfMemory, with the total that the case needs, unless this much more fits.
  void require_room(double bytes) const;

  Loan& lend_input(const Operand& operand);
  /// Prepares a contiguous output, which lend_output then takes if it is asked for just that.
  void anticipate_output(const std::string& name, DType dtype, const Dims& shape);
  Loan& lend_output(const std::string& name, DType dtype, const Dims& shape, const Dims& strides);
  Loan& lend_workspace(const std::string& name, std::uint64_t bytes);

  /// What an output holds until it is written.
  std::uint64_t poison_of(DType dtype) const { return unwritten_bits(dtype, poison_); }

  /// The latest of that role and name, or null.
  Loan* find(Loan::Role role, std::string_view name);
  std::list<Loan>& all() { return loans_; }
  const std::list<Loan>& all() const { return loans_; }

 private:
  Loan& lend(Loan::Role role, const Operand& layout);

  Pool& pool_;
  DLDeviceType device_type_;
  Poison poison_;
  std::list<Loan> loans_;
  double lent_bytes_ = 0;
};

}  // namespace opdiff
