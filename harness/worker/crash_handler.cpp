#include "harness/worker/crash_handler.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "harness/worker/loans.hpp"

namespace opdiff {
namespace {

CrashNote* crash_note = nullptr;
std::atomic<const Loans*> watched = nullptr;

struct FormerLoan {
  const char* first;
  const char* end;
  std::string label;
};
std::vector<FormerLoan>& former_loans = *new std::vector<FormerLoan>;  // A signal may come during exit.

struct sigaction earlier_actions[NSIG];

template <std::size_t Size>
void copy_text(char (&into)[Size], const char* text) {
  std::strncpy(into, text == nullptr ? "" : text, Size - 1);
}

bool was_a_write([[maybe_unused]] const void* context) {
#ifdef __x86_64__
  return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & 2) != 0;
#else
  return false;
#endif
}

void note_address(const char* address, bool wrote) {
  const Loans* loans = watched;
  crash_note->wrote = wrote ? 1 : 0;
  if (loans == nullptr) {
    for (const FormerLoan& loan : former_loans) {
      if (crash_note->step == kIdleStep && loan.first <= address && address < loan.end)
        copy_text(crash_note->buffer, loan.label.c_str());
    }
    return;
  }
  for (const Loan& loan : loans->all()) {
    if (!loan.buffer.surrounds(address)) continue;
    const int width = byte_width(loan.buffer.dtype());
    const std::int64_t bytes = address - loan.buffer.data();
    copy_text(crash_note->buffer, loan.label.c_str());
    crash_note->place = (bytes < 0 ? bytes - width + 1 : bytes) / width;
    crash_note->span = span_of(loan.buffer.shape(), loan.buffer.strides());
    crash_note->dtype = static_cast<std::uint8_t>(loan.buffer.dtype());
  }
}

void note_frames() {
  constexpr int kOwnFrames = 2;  // The handler and the kernel's trampoline.
  void* frames[CrashNote::kMostFrames + kOwnFrames];
  const int count = backtrace(frames, std::size(frames));
  for (int i = kOwnFrames; i < count; ++i) {
    // A return address lies past its call, perhaps in the next function.
    char* address = static_cast<char*>(frames[i]) - (i > kOwnFrames ? 1 : 0);
    Dl_info place{};
    dladdr(address, &place);
    CrashNote::Frame& frame = crash_note->frames[crash_note->frame_count++];
    copy_text(frame.module, place.dli_fname);
    copy_text(frame.symbol, place.dli_sname);
    frame.offset = address - static_cast<char*>(place.dli_fbase);
  }
}

// Unwinding is not safe in a handler. The process is lost anyway, and the alarm ends it if that deadlocks.
[[gnu::flatten]] void on_fatal_signal(int number, siginfo_t* info, void* context) {
  static std::atomic_flag entered;
  while (entered.test_and_set()) pause();  // Other threads often fault at the same time.
  alarm(3);
  if (number == SIGSEGV || number == SIGBUS) note_address(static_cast<char*>(info->si_addr), was_a_write(context));
  note_frames();
  // An interpreter's handler comes next, and prints its own stack.
  sigaction(number, &earlier_actions[number], nullptr);
  if (earlier_actions[number].sa_handler == SIG_IGN) std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void install_crash_handler(CrashNote& note) {
  crash_note = &note;
  void* frame = nullptr;
  backtrace(&frame, 1);            // Its first call loads the unwinder, which allocates.
  static char own_stack[1 << 17];  // For when the stack has overflowed.
  const stack_t stack{.ss_sp = own_stack, .ss_size = sizeof own_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGQUIT}) {
    sigaction(number, &action, &earlier_actions[number]);
  }
}

void watch_loans(const Loans* loans) { watched = loans; }

void remember_loans() {
  const Loans* loans = watched;
  if (loans == nullptr) return;
  former_loans.clear();
  for (const Loan& loan : loans->all()) {
    const Buffer& buffer = loan.buffer;
    const std::int64_t bytes = span_of(buffer.shape(), buffer.strides()) * byte_width(buffer.dtype());
    former_loans.push_back({buffer.data(), buffer.data() + bytes, loan.label});
  }
}

void note_algorithm(const char* algorithm) {
  if (crash_note != nullptr) copy_text(crash_note->algorithm, algorithm);
}

void note_step(const char* step) {
  if (crash_note != nullptr) copy_text(crash_note->step, step);
}

}  // namespace opdiff
