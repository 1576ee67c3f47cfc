#include "harness/worker/stand_in.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "harness/system/system.hpp"
#include "harness/worker/link.hpp"

namespace opdiff {
namespace {

volatile std::sig_atomic_t forked_worker = 0;

bool connect_to_parent(int link, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(address.sun_path + 1, sizeof address.sun_path - 1);  // An abstract name.
  return connect(link, reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
}

// The descriptors, with the length of the words, and then those.
bool send_request(int link, const std::string& words) {
  const int descriptors[]{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, kSocketDescriptor, kWindowDescriptor};
  auto length = static_cast<int>(words.size());
  iovec first{&length, sizeof length};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptors)]{};
  const msghdr message{.msg_iov = &first, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof descriptors);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);
  return sendmsg(link, &message, MSG_NOSIGNAL) > 0 && send(link, words.data(), words.size(), MSG_NOSIGNAL) == length;
}

std::optional<int> receive_number(int link) {
  int number = 0;
  return recv(link, &number, sizeof number, MSG_WAITALL) == sizeof number ? std::optional(number) : std::nullopt;
}

}  // namespace

void stand_in_for(const std::string& module, const std::vector<std::string>& arguments) {
  const char* given = std::getenv("OPDIFF_WARM_PARENT");
  if (given == nullptr) return;
  const Descriptor link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connect_to_parent(link.number(), given)) return;
  unsetenv("OPDIFF_WARM_PARENT");
  std::string words =
      module + '\0' + std::filesystem::current_path().string() + '\0' + std::to_string(arguments.size());
  for (const std::string& argument : arguments) words += '\0' + argument;
  for (char** variable = environ; *variable != nullptr; ++variable) words += '\0' + std::string(*variable);
  const std::optional<int> pid = send_request(link.number(), words) ? receive_number(link.number()) : std::nullopt;
  if (!pid) return;

  forked_worker = *pid;
  std::signal(SIGQUIT, [](int number) { kill(forked_worker, number); });
  const int status = receive_number(link.number()).value_or(SIGKILL);
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace opdiff
