#include "harness/runner/worker_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "harness/runner/loaded_files.hpp"
#include "harness/runner/patience.hpp"
#include "harness/runner/python_stack.hpp"
#include "harness/runner/spawn.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stopwatch.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kLogKept = 4096;
// Python prints every thread's stack and every extension's name as it dies, most of which is then dropped.
constexpr std::size_t kLogRead = 1 << 16;
constexpr int kPollMilliseconds = 50;
// For a dying worker to write its backtrace. Its own alarm comes sooner.
constexpr double kLastWords = 4;

// Above the numbers that the worker gets, so that putting one in place cannot overwrite another.
Descriptor out_of_the_way(long number, const char* what) {
  const Descriptor low(static_cast<int>(checked_call(number, what)));
  return Descriptor(static_cast<int>(checked_call(fcntl(low.number(), F_DUPFD_CLOEXEC, 10), what)));
}

}  // namespace

WorkerProcess::WorkerProcess(const std::vector<std::string>& arguments, const std::vector<std::string>& variables) {
  int ends[2];
  checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
  socket_ = Descriptor(ends[0]);
  const Descriptor their_socket = out_of_the_way(ends[1], "socketpair");

  checked_call(pipe2(ends, O_CLOEXEC), "pipe");
  output_ = Descriptor(ends[0]);
  const Descriptor their_output = out_of_the_way(ends[1], "pipe");
  fcntl(output_.number(), F_SETFL, O_NONBLOCK);

  const Descriptor window = out_of_the_way(memfd_create("opdiff-window", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd");
  checked_call(ftruncate(window.number(), sizeof(Window)), "ftruncate");
  fcntl(window.number(), F_ADD_SEALS, F_SEAL_SHRINK);  // Or a backend could make the runner's reads fault.
  window_.emplace(window.number(), sizeof(Window), true);

  std::vector<std::string> command{std::to_string(getpid())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  pid_ = spawn_worker(command, variables,
                      {{STDOUT_FILENO, their_output.number()},
                       {STDERR_FILENO, their_output.number()},
                       {kSocketDescriptor, their_socket.number()},
                       {kWindowDescriptor, window.number()}});
  keep_group(pid_);
}

WorkerProcess::~WorkerProcess() { end(0); }

void WorkerProcess::finish(double seconds) {
  shutdown(socket_.number(), SHUT_WR);
  for (Patience patience(pid_, seconds); pid_ != 0 && !has_exited(); usleep(500)) {
    throw_if_interrupted();
    read_log();
    if (patience.has_run_out()) give_up(seconds);
  }
  if (end(0) != 0) throw WorkerLost{false, wait_status_};
}

void WorkerProcess::read_log() {
  constexpr int kMostReads = 64;  // A backend may never stop printing.
  char bytes[kLogKept];
  for (int reads = 0; reads < kMostReads && output_.number() >= 0; ++reads) {
    const ssize_t count = read(output_.number(), bytes, sizeof bytes);
    if (count == 0) output_ = Descriptor();
    if (count <= 0) break;
    log_.append(bytes, count);
    if (log_.size() > 2 * kLogRead) log_.erase(0, log_.size() - kLogRead);
  }
}

std::string WorkerProcess::take_log() {
  read_log();
  const std::string log = with_short_python_stack(std::exchange(log_, ""));
  return log.substr(log.size() - std::min(log.size(), kLogKept));
}

bool WorkerProcess::has_exited() const {
  siginfo_t info{};
  // It is not reaped yet, so that its number cannot pass to another group before that is killed.
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int WorkerProcess::end(double patience) {
  if (pid_ == 0) return wait_status_;
  for (const Stopwatch waited; waited.seconds() < patience && !has_exited(); usleep(500)) read_log();
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // It may have left the group.
  release_group(pid_);
  waitpid(std::exchange(pid_, 0), &wait_status_, 0);
  return wait_status_;
}

void WorkerProcess::give_up(double limit) {
  kill(pid_, SIGQUIT);
  kill(pid_, SIGCONT);  // It may have stopped itself.
  throw WorkerLost{true, end(kLastWords), limit};
}

std::optional<std::string> WorkerProcess::take_answer() try {
  for (Envelope envelope; received_.size() >= sizeof envelope;) {
    std::memcpy(&envelope, received_.data(), sizeof envelope);
    if (!envelope.is_valid()) throw std::runtime_error("a stray write");
    if (received_.size() < sizeof envelope + envelope.length) break;
    std::string bytes = received_.substr(sizeof envelope, envelope.length);
    received_.erase(0, sizeof envelope + envelope.length);
    if (envelope.kind == Envelope::Kind::message) return bytes;
    record_file_uses(parse_file_uses(bytes));
  }
  return std::nullopt;
} catch (const std::runtime_error&) {
  throw WorkerLost{.wait_status = end(0), .garbled = true};
}

std::optional<std::string> WorkerProcess::exchange(std::string_view unsent, const std::function<bool()>& has_run_out) {
  const auto is_open = [](ssize_t done) { return done > 0 || (done < 0 && (errno == EAGAIN || errno == EINTR)); };
  while (pid_ != 0) {
    throw_if_interrupted();
    if (!unsent.empty()) {
      const ssize_t sent = send(socket_.number(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (!is_open(sent)) break;
      unsent.remove_prefix(std::max<ssize_t>(sent, 0));
    }
    pollfd watched[]{{socket_.number(), static_cast<short>(POLLIN | (unsent.empty() ? 0 : POLLOUT)), 0},
                     {output_.number(), POLLIN, 0}};
    poll(watched, 2, kPollMilliseconds);
    if (watched[1].revents != 0) read_log();
    if ((watched[0].revents & ~POLLOUT) != 0) {
      char bytes[1 << 16];
      const ssize_t count = recv(socket_.number(), bytes, sizeof bytes, MSG_DONTWAIT);
      if (!is_open(count)) break;
      received_.append(bytes, std::max<ssize_t>(count, 0));
      if (auto answer = take_answer()) return answer;
    } else if (has_exited()) {
      break;
    }
    if (has_run_out()) return std::nullopt;
  }
  throw WorkerLost{false, end(kLastWords)};
}

std::string WorkerProcess::greeting(const std::string& name, std::optional<double> timeout) {
  StartPatience patience(pid_, name, timeout);
  if (auto answer = exchange("", [&] { return patience.has_run_out(); })) return *std::move(answer);
  give_up(patience.seconds());
}

std::string WorkerProcess::ask(std::string_view request, double seconds) {
  Patience patience(pid_, seconds);
  if (auto answer = exchange(enveloped(request), [&] { return patience.has_run_out(); })) return *std::move(answer);
  give_up(seconds);
}

}  // namespace opdiff
