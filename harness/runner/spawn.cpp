#include "harness/runner/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "harness/system/system.hpp"
#include "harness/worker/keeper.hpp"

namespace opdiff {
namespace {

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

struct Keeper {
  int socket;
  pid_t pid;
};

void tell_keeper(pid_t news) {
  static const Keeper keeper = [] {
    int ends[2];
    checked_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
    const Descriptor theirs(ends[1]);
    const pid_t pid = spawn_worker({std::string(kKeeperArgument)}, {}, {{STDIN_FILENO, ends[1]}});
    std::atexit([] {  // In a container, nothing else may reap it.
      shutdown(keeper.socket, SHUT_WR);
      waitpid(keeper.pid, nullptr, 0);
    });
    return Keeper{ends[0], pid};
  }();
  send(keeper.socket, &news, sizeof news, MSG_NOSIGNAL);
}

}  // namespace

pid_t spawn_worker(const std::vector<std::string>& arguments, const std::vector<std::string>& variables,
                   const std::map<int, int>& descriptors) {
  std::vector<std::string> command{installation_prefix() + "/lib/opdiff/opdiff-worker"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<std::string> environment = environment_with(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!descriptors.contains(standard)) posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  for (const auto& [theirs, ours] : descriptors) posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a group of its own, it does not get the Ctrl-C that is meant for the runner.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  errno = posix_spawn(&pid, command[0].c_str(), &actions, &attributes, c_strings(command).data(),
                      c_strings(environment).data());
  const bool failed = errno != 0;
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  checked_call(failed ? -1 : 0, "cannot start " + command[0]);
  return pid;
}

void keep_group(pid_t group) { tell_keeper(group); }
void release_group(pid_t group) { tell_keeper(-group); }

}  // namespace opdiff
