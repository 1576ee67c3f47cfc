// What joins a worker to the runner: a socket for messages, and a window of shared memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opdiff {

/// The descriptors that a worker starts with. Its standard output and error go to the runner too.
inline constexpr int kSocketDescriptor = 3;
inline constexpr int kWindowDescriptor = 4;

/// What precedes a message's bytes. Anything else on the socket is a backend's stray write.
struct Envelope {
  enum class Kind : std::uint32_t { message = 0xA7D1FF01, file_uses = 0xA7D1FF02 };
  Kind kind = Kind::message;
  std::uint32_t length = 0;

  bool is_valid() const { return kind == Kind::message || kind == Kind::file_uses; }
};

std::string enveloped(std::string_view bytes, Envelope::Kind kind = Envelope::Kind::message);

/// False if the other end is gone.
bool send_message(int socket, std::string_view bytes, Envelope::Kind kind = Envelope::Kind::message);
/// Waits for a whole message. Nothing if the other end is gone.
std::optional<std::string> receive_message(int socket);

/// In place of a step's name, while a worker waits for what its last cases left running.
inline constexpr std::string_view kIdleStep = "idle";

/// A dying worker's last words. It may have damaged them, so the runner trusts no length or terminator here.
struct CrashNote {
  static constexpr int kMostFrames = 32;
  struct Frame {
    char module[256];
    char symbol[512];
    std::uint64_t offset;
  };

  char step[16];        ///< The backend's function that was running, or "".
  char algorithm[512];  ///< What the backend had named by then.
  char buffer[128];     ///< The buffer whose reservation held the faulting address, or "".
  std::int64_t place;   ///< That address, in elements from the buffer's first.
  std::int64_t span;
  std::uint8_t dtype;
  std::uint8_t wrote;
  int frame_count;
  Frame frames[kMostFrames];
};

struct Window {
  static constexpr std::int64_t kElements = 1 << 16;

  CrashNote note;
  std::int64_t positions[kElements];
  std::uint64_t elements[kElements];  ///< Packed, in the output's own dtype.
};

}  // namespace opdiff
