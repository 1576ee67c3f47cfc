#include "harness/system/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace opdiff {
namespace {

std::atomic<int> received = 0;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int number) { received = number; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

int interrupting_signal() { return received; }

void throw_if_interrupted() {
  if (received != 0) throw Interrupted();
}

}  // namespace opdiff
