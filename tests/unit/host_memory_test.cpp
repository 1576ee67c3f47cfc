#include "harness/device/host_memory.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/support/catch.hpp"

TEST_CASE("the memory that is left is the least of the machine's and each enclosing cgroup's") {
  const auto root = std::filesystem::temp_directory_path() / ("opdiff-memory-" + std::to_string(getpid()));
  const auto write = [&](const char* path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  CHECK(opdiff::available_host_bytes(root) == 8000 * 1024);

  write("proc/self/cgroup", "4:memory:/docker/abc\n0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/job/memory.current", "3000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 2500\ninactive_file 500\n");
  CHECK(opdiff::available_host_bytes(root) == 2500);

  // A version 1 container sees its own group at the top of the mount.
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "100\n");
  CHECK(opdiff::available_host_bytes(root) == 900);
  std::filesystem::remove_all(root);
}
