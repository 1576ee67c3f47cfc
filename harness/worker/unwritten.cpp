#include "harness/worker/unwritten.hpp"

namespace opdiff {
namespace {

// Calls `visit(step)` for each of `count` elements, from the position `first` on, that holds the poison.
template <class Visit>
void visit_poisoned(Device& device, const Buffer& output, Poison poison, std::int64_t first, std::int64_t count,
                    Visit visit) {
  const int width = byte_width(output.dtype());
  const std::uint64_t bits = unwritten_bits(output.dtype(), poison) & (~std::uint64_t{0} >> (64 - 8 * width));
  std::vector<std::uint64_t> words(std::min(count, Job::kMostDense));
  for (std::int64_t done = 0; done < count; done += Job::kMostDense) {
    const std::int64_t length = std::min(count - done, Job::kMostDense);
    output.read({first + done, length}, nullptr, words.data());
    device.synchronize();
    for (std::int64_t slot = 0; slot < length; ++slot) {
      if (load_bits(words.data(), width, slot) == bits) visit(done + slot);
    }
  }
}

}  // namespace

std::uint64_t unwritten_bits(DType dtype, Poison poison) {
  const std::uint64_t bits = poison_bits(dtype, 0);
  return poison == Poison::second && poison_may_be_right(dtype) ? ~bits : bits;
}

Suspects::Suspects(Device& device, const Buffer& output, const Findings& found)
    : first_(found.lowest), held_(found.highest - found.lowest + 1) {
  visit_poisoned(device, output, Poison::first, first_, std::ssize(held_),
                 [&](std::int64_t step) { held_[step] = true; });
}

Findings Suspects::confirmed_by(Device& device, const Buffer& output) const {
  Findings unwritten;
  visit_poisoned(device, output, Poison::second, first_, std::ssize(held_), [&](std::int64_t step) {
    if (held_[step]) unwritten.note(first_ + step);
  });
  return unwritten;
}

}  // namespace opdiff
