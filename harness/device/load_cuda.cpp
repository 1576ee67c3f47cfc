#include <dlfcn.h>

#include "harness/device/device.hpp"

namespace opdiff {

std::unique_ptr<Device> open_cuda_device(const std::string& library_folder) {
  void* library = dlopen((library_folder + "/cuda_device.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* open = library == nullptr ? nullptr : dlsym(library, "opdiff_open_cuda_device");
  if (open == nullptr) throw std::runtime_error(std::string("this opdiff was built without CUDA: ") + dlerror());
  return std::unique_ptr<Device>(reinterpret_cast<Device* (*)()>(open)());
}

}  // namespace opdiff
