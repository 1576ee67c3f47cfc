#include "harness/runner/worker_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>

#include "harness/system/interrupt.hpp"
#include "harness/system/stopwatch.hpp"

namespace opdiff {
namespace {

constexpr std::size_t kLogKept = 4096;
constexpr int kPollMilliseconds = 50;
// For a dying worker to write its backtrace. Its own alarm comes sooner.
constexpr double kLastWords = 4;

// Above the numbers that the worker gets, so that putting one in place cannot overwrite another.
Descriptor out_of_the_way(long number, const char* what) {
  const Descriptor low(static_cast<int>(checked_call(number, what)));
  return Descriptor(static_cast<int>(checked_call(fcntl(low.number(), F_DUPFD_CLOEXEC, 10), what)));
}

std::vector<std::string> environment_with(const std::vector<std::string>& variables) {
  std::vector<std::string> all;
  for (char** variable = environ; *variable != nullptr; ++variable) all.emplace_back(*variable);
  all.insert(all.end(), variables.begin(), variables.end());
  std::map<std::string, std::string> latest;
  for (const std::string& variable : all) latest[variable.substr(0, variable.find('='))] = variable;
  all.clear();
  for (const auto& [name, variable] : latest) all.push_back(variable);
  return all;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

pid_t spawn(std::vector<std::string> command, std::vector<std::string> environment, int socket, int window, int log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, kSocketDescriptor);
  posix_spawn_file_actions_adddup2(&actions, window, kWindowDescriptor);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);  // Ctrl-C is for the runner alone.
  pid_t pid = 0;
  errno = posix_spawn(&pid, command[0].c_str(), &actions, &attributes, c_strings(command).data(),
                      c_strings(environment).data());
  const bool failed = errno != 0;
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  checked_call(failed ? -1 : 0, "cannot start " + command[0]);
  return pid;
}

// How long a process's first thread has been ready to run, with no core to run on. 0 where the kernel does not say.
double seconds_kept_waiting(pid_t pid) {
  double running = 0;
  double waiting = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/schedstat") >> running >> waiting;
  return waiting / 1e9;
}

}  // namespace

WorkerProcess::WorkerProcess(const std::vector<std::string>& arguments, const std::vector<std::string>& variables) {
  int ends[2];
  checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
  socket_ = Descriptor(ends[0]);
  const Descriptor their_socket = out_of_the_way(ends[1], "socketpair");
  const timeval patience{.tv_sec = 30};  // For a message that stops halfway.
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(ends[0], SOL_SOCKET, option, &patience, sizeof patience);

  checked_call(pipe2(ends, O_CLOEXEC), "pipe");
  output_ = Descriptor(ends[0]);
  const Descriptor their_output = out_of_the_way(ends[1], "pipe");
  fcntl(output_.number(), F_SETFL, O_NONBLOCK);

  const Descriptor window = out_of_the_way(memfd_create("opdiff-window", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd");
  checked_call(ftruncate(window.number(), sizeof(Window)), "ftruncate");
  fcntl(window.number(), F_ADD_SEALS, F_SEAL_SHRINK);  // Or a backend could make the runner's reads fault.
  window_.emplace(window.number(), sizeof(Window), true);

  std::vector<std::string> command{installation_prefix() + "/lib/opdiff/opdiff-worker", std::to_string(getpid())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  pid_ = spawn(command, environment_with(variables), their_socket.number(), window.number(), their_output.number());
}

WorkerProcess::~WorkerProcess() { end(0); }

void WorkerProcess::finish() {
  shutdown(socket_.number(), SHUT_WR);
  end(kLastWords);
}

void WorkerProcess::read_log() {
  constexpr int kMostReads = 64;  // A backend may never stop printing.
  char bytes[kLogKept];
  for (int reads = 0; reads < kMostReads && output_.number() >= 0; ++reads) {
    const ssize_t count = read(output_.number(), bytes, sizeof bytes);
    if (count == 0) output_ = Descriptor();
    if (count <= 0) break;
    log_.append(bytes, count);
    if (log_.size() > kLogKept) log_.erase(0, log_.size() - kLogKept);
  }
}

std::string WorkerProcess::take_log() {
  read_log();
  return std::exchange(log_, "");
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
  waitpid(std::exchange(pid_, 0), &wait_status_, 0);
  return wait_status_;
}

std::string WorkerProcess::receive(double seconds) {
  std::optional<double> kept_before;  // Not read for a prompt answer.
  for (const Stopwatch waited; pid_ != 0;) {
    throw_if_interrupted();
    pollfd watched[]{{socket_.number(), POLLIN, 0}, {output_.number(), POLLIN, 0}};
    poll(watched, 2, kPollMilliseconds);
    if (watched[1].revents != 0) read_log();
    if (watched[0].revents != 0) {
      if (auto message = receive_message(socket_.number())) return *std::move(message);
      break;
    }
    if (has_exited()) break;
    if (!kept_before) kept_before = seconds_kept_waiting(pid_);
    if (waited.seconds() > seconds && waited.seconds() - (seconds_kept_waiting(pid_) - *kept_before) > seconds) {
      kill(pid_, SIGQUIT);
      throw WorkerLost{true, end(kLastWords)};
    }
  }
  throw WorkerLost{false, end(kLastWords)};
}

std::string WorkerProcess::ask(std::string_view request, double seconds) {
  if (!send_message(socket_.number(), request)) throw WorkerLost{false, end(kLastWords)};
  return receive(seconds);
}

}  // namespace opdiff
