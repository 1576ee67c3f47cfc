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

/// Sends a length and the bytes. False if the other end is gone.
bool send_message(int socket, std::string_view bytes);
/// Waits for a whole message. Nothing if the other end is gone.
std::optional<std::string> receive_message(int socket);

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
