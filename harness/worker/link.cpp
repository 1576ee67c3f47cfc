#include "harness/worker/link.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace opdiff {
namespace {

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

std::string enveloped(std::string_view bytes, Envelope::Kind kind) {
  const Envelope envelope{kind, static_cast<std::uint32_t>(bytes.size())};
  return std::string(reinterpret_cast<const char*>(&envelope), sizeof envelope).append(bytes);
}

bool send_message(int socket, std::string_view bytes, Envelope::Kind kind) {
  std::string whole = enveloped(bytes, kind);
  return transfer_all(whole.data(), whole.size(),
                      [&](char* from, std::size_t size) { return send(socket, from, size, MSG_NOSIGNAL); });
}

std::optional<std::string> receive_message(int socket) {
  const auto receive = [&](char* into, std::size_t size) { return recv(socket, into, size, 0); };
  Envelope envelope;
  if (!transfer_all(reinterpret_cast<char*>(&envelope), sizeof envelope, receive) || !envelope.is_valid()) return {};
  std::string bytes(envelope.length, '\0');
  if (!transfer_all(bytes.data(), bytes.size(), receive)) return {};
  return bytes;
}

}  // namespace opdiff
