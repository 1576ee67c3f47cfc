// Owners of the operating system's handles.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

namespace opdiff {

/// Passes on the result of a system call, or throws std::system_error for one below 0.
long checked_call(long result, const std::string& what);

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// The start of a file, mapped shared.
class Mapping {
 public:
  Mapping(int descriptor, std::size_t size, bool writable);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  char* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  char* data_;
  std::size_t size_;
};

/// The folder above the running program's: it has lib/opdiff and share/opdiff, built or installed.
std::string installation_prefix();

}  // namespace opdiff
