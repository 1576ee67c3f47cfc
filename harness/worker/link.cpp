#include "harness/worker/link.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace opdiff {
namespace {

// Larger than any request, so a length past it is a backend's stray write to the socket.
constexpr std::uint32_t kLongestMessage = 1U << 30;

template <class Transfer>
bool transfer_all(char* bytes, std::size_t size, Transfer transfer) {
  while (size > 0) {
    const ssize_t done = transfer(bytes, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    bytes += done;
    size -= done;
  }
  return true;
}

}  // namespace

bool send_message(int socket, std::string_view bytes) {
  const auto length = static_cast<std::uint32_t>(bytes.size());
  std::string framed(reinterpret_cast<const char*>(&length), sizeof length);
  framed += bytes;
  return transfer_all(framed.data(), framed.size(),
                      [&](char* from, std::size_t size) { return send(socket, from, size, MSG_NOSIGNAL); });
}

std::optional<std::string> receive_message(int socket) {
  const auto receive = [&](char* into, std::size_t size) { return recv(socket, into, size, 0); };
  std::uint32_t length = 0;
  if (!transfer_all(reinterpret_cast<char*>(&length), sizeof length, receive) || length > kLongestMessage) return {};
  std::string bytes(length, '\0');
  if (!transfer_all(bytes.data(), length, receive)) return {};
  return bytes;
}

}  // namespace opdiff
