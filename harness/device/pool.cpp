#include "harness/device/pool.hpp"

namespace opdiff {
namespace {

// A NaN in every float type, and no buffer's guard.
constexpr std::uint64_t kIdlePattern = 0xFFF7FFF7FFF7FFF7U;

std::int64_t bytes_of(const Reservation& reservation) {
  return reservation.extents().front().end - reservation.extents().front().start;
}

Job job_on(const Reservation& reservation, Job::Kind kind) {
  Job job{kind, DType::i64, reservation.start() + reservation.extents().front().start};
  job.count = bytes_of(reservation) / byte_width(job.dtype);
  job.pattern = kIdlePattern;
  return job;
}

}  // namespace

std::unique_ptr<Reservation> Pool::take(const Placement& placement) {
  const auto kept = std::ranges::find_if(idle_, [&](const Idle& idle) { return idle.reservation->suits(placement); });
  if (kept != idle_.end()) {
    auto reservation = std::move(kept->reservation);
    idle_.erase(kept);
    return reservation;
  }
  try {
    return std::make_unique<Reservation>(device_, placement);
  } catch (const OutOfMemory&) {
    if (!clear()) throw;
  }
  return std::make_unique<Reservation>(device_, placement);
}

void Pool::give_back(std::unique_ptr<Reservation> reservation) {
  if (reservation->extents().size() != 1 || bytes_of(*reservation) > most_bytes_ / 4) return;
  idle_.push_front({std::move(reservation)});
  std::int64_t bytes = 0;
  idle_.remove_if([&](const Idle& idle) { return (bytes += bytes_of(*idle.reservation)) > most_bytes_; });
}

bool Pool::clear() {
  const bool held_any = !idle_.empty();
  idle_.clear();
  return held_any;
}

void Pool::paint_idle() {
  for (Idle& idle : idle_) {
    if (!idle.painted) device_.start(job_on(*idle.reservation, Job::Kind::paint), nullptr);
    idle.painted = true;
  }
}

void Pool::find_strays(Findings& found) const {
  for (const Idle& idle : idle_) {
    if (idle.painted) device_.start(job_on(*idle.reservation, Job::Kind::find_strays), &found);
  }
}

}  // namespace opdiff
