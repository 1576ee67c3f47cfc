#include "harness/system/system.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace opdiff {

long checked_call(long result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Mapping::Mapping(int descriptor, std::size_t size, bool writable)
    : data_(
          static_cast<char*>(mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0))),
      size_(size) {
  checked_call(data_ == MAP_FAILED ? -1 : 0, "mmap");
}

Mapping::~Mapping() { munmap(data_, size_); }

std::string installation_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace opdiff
