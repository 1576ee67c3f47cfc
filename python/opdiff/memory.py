"""How the array libraries say that memory has run out, which is the machine's limit and no fault of a kernel's."""

import re

# CuPy and NumPy raise a MemoryError. The others have only their words: PyTorch's for a GPU and for the host, XLA's,
# ONNX Runtime's, and the statuses of cuBLAS and cuDNN, which allocate for themselves.
WORDS = re.compile(
    r"CUDA out of memory|CUDA error: out of memory|DefaultCPUAllocator: can't allocate memory"
    r"|RESOURCE_EXHAUSTED: .*([Oo]ut of memory|Failed to allocate)|Out of memory (allocating|while trying)"
    r"|Failed to allocate memory for requested buffer"
    r"|CUDA_ERROR_OUT_OF_MEMORY|CU(BLAS|DNN)_STATUS_\w*ALLOC(ATION)?_FAILED"
)


def ran_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or WORDS.search(str(error)) is not None
