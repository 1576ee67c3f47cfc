"""Shows the bugs of torch.compile in docs/findings.md with PyTorch alone."""

import ctypes
import mmap

import torch
from confirming import confirm
from torch.nn import functional


def before_unmapped_memory(*shape):
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    count = torch.Size(shape).numel()
    x = torch.frombuffer(memory, dtype=torch.float32, count=count, offset=mmap.PAGESIZE - 4 * count)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(x.data_ptr() + 4 * count), ctypes.c_size_t(mmap.PAGESIZE), 0)
    return x.view(shape)


def pad_reads_past_its_input():
    x = before_unmapped_memory(2, 32)
    right = functional.pad(x, (3, 0))
    return torch.compile(lambda x: functional.pad(x, (3, 0)))(x), right


def affine_grid_one_pixel_wide():
    def grid(theta):
        return functional.affine_grid(theta, [1, 1, 2, 1], align_corners=False)

    return [each(torch.ones(1, 2, 3, requires_grad=True)).detach() for each in (torch.compile(grid), grid)]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("PyTorch", torch.__version__, flush=True)
    confirm(pad_reads_past_its_input, affine_grid_one_pixel_wide)
