// Takes the place of cuda_device.so, with the host's memory, so that the choice of GPUs can be tested without any.
#include "harness/device/device.hpp"

extern "C" opdiff::Device* opdiff_open_cuda_device() { return opdiff::open_host_device().release(); }
