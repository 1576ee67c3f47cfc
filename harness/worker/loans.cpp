#include "harness/worker/loans.hpp"

#include <fmt/core.h>

#include "harness/numerics/packing.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/crash_handler.hpp"
#include "harness/worker/dlpack_types.hpp"

namespace opdiff {
namespace {

// Workspace has no dtype. In any float type, its poison is a NaN, and its guards are so small that adding to them
// shows.
constexpr std::uint64_t kWorkspacePoison = 0xFF;
constexpr std::uint64_t kWorkspaceGuards = 8;

// For the runner, page tables, and what libraries allocate themselves.
constexpr double kSpareBytes = 768 << 20;

}  // namespace

Loan::Loan(Role loan_role, const Operand& layout, Pool& pool, DLDeviceType device_type, std::uint64_t guard)
    : role(loan_role),
      name(layout.name),
      label((role == Role::workspace ? "the workspace " : "") + in_quotes(name)),
      buffer(pool, layout.dtype, layout.shape, layout.strides, layout.offset, guard),
      shape(layout.shape),
      strides(layout.strides),
      tensor{buffer.data(), {device_type, 0}, shape.rank(), to_dlpack(layout.dtype), &shape[0], &strides[0], 0} {}

Loans::Loans(Pool& pool, DLDeviceType device_type, Poison poison)
    : pool_(pool), device_type_(device_type), poison_(poison) {
  watch_loans(this);
}

Loans::~Loans() { watch_loans(nullptr); }

double Loans::bytes_for(DType dtype, const Dims& shape, const Dims& strides) const {
  try {
    return static_cast<double>(Placement(dtype, shape, strides, 0, pool_.device().page_size()).mapped_bytes());
  } catch (const Invalid&) {
    return 0x1p63;
  }
}

void Loans::require_room(double bytes) const {
  if (lent_bytes_ + bytes <= kSmallBytes) return;
  const double available = pool_.device().available_bytes();
  const double spare = std::min(kSpareBytes, lent_bytes_ + bytes);
  if (bytes + spare <= available) return;
  if (pool_.clear()) return require_room(bytes);
  throw OutOfMemory(fmt::format("{} of {} memory, and {} is available", bytes_text(lent_bytes_ + bytes + spare),
                                device_type_ == kDLCPU ? "host" : "GPU", bytes_text(lent_bytes_ + available)));
}

Loan& Loans::lend(Loan::Role role, const Operand& layout) {
  const double bytes = bytes_for(layout.dtype, layout.shape, layout.strides);
  require_room(bytes);
  const int variety = static_cast<int>(loans_.size()) + 1;
  std::uint64_t guard = poison_bits(layout.dtype, variety);
  if (role == Loan::Role::workspace) guard = 1 + variety % kWorkspaceGuards;
  // So that a read of one shows, even where it is multiplied by 0.
  if (role == Loan::Role::input && is_narrow_float(layout.dtype) && !is_packed(layout.dtype))
    guard = encode(layout.dtype, NAN);
  lent_bytes_ += bytes;
  return loans_.emplace_back(role, layout, pool_, device_type_, guard);
}

Loan& Loans::lend_input(const Operand& operand) {
  Loan& loan = lend(Loan::Role::input, operand);
  loan.buffer.write_values(operand);
  return loan;
}

void Loans::anticipate_output(const std::string& name, DType dtype, const Dims& shape) {
  lend_output(name, dtype, shape, dense_strides(dtype, shape)).role = Loan::Role::anticipated;
}

Loan& Loans::lend_output(const std::string& name, DType dtype, const Dims& shape, const Dims& strides) {
  Loan* ready = find(Loan::Role::anticipated, name);
  if (ready != nullptr && ready->buffer.dtype() == dtype && ready->shape == shape && ready->strides == strides) {
    ready->role = Loan::Role::output;
    return *ready;
  }
  Loan& loan = lend(Loan::Role::output, {name, dtype, shape, strides});
  loan.buffer.paint(poison_of(dtype));
  return loan;
}

Loan& Loans::lend_workspace(const std::string& name, std::uint64_t bytes) {
  require_room(static_cast<double>(bytes));  // Before the size is taken as signed.
  Loan& loan = lend(Loan::Role::workspace, {name, DType::boolean, {static_cast<std::int64_t>(bytes)}, {1}});
  loan.buffer.paint(kWorkspacePoison);
  return loan;
}

Loan* Loans::find(Loan::Role role, std::string_view name) {
  const auto found = std::find_if(loans_.rbegin(), loans_.rend(),
                                  [&](const Loan& loan) { return loan.role == role && loan.name == name; });
  return found == loans_.rend() ? nullptr : &*found;
}

}  // namespace opdiff
