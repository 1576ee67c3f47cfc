"""A PyTorch call's arguments, as a case has them."""

from collections.abc import Mapping, Sequence
from typing import Any

import ml_dtypes
import torch
from torch import Tensor

from ..naming import nested
from . import torch_layers  # noqa: F401  It enters its conversions.
from .step import Array, Step, applies_if
from .suite import Json, SuiteWriter, constant, layout
from .torch_calls import Converted, Number, Transposed, is_real
from .torch_kinds import NO_ARITHMETIC

ALIGNMENT = 256  # Bytes, as the worker has it.


def tensors_in(value: Any) -> list[Tensor]:
    return [each for _, each in nested(value) if isinstance(each, Tensor)]


def does_arithmetic(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    tensors = tensors_in([args, kwargs])
    if name == "copy":
        return all(map(is_real, tensors)) and len({each.dtype for each in tensors}) > 1
    if name in NO_ARITHMETIC or not (name == "_int_mm" or any(is_real(each) or each.is_quantized for each in tensors)):
        return False
    if name == "_to_copy":
        dtype = kwargs.get("dtype", args[1] if len(args) > 1 else None)
        return isinstance(dtype, torch.dtype) and dtype != args[0].dtype and bool(dtype.is_floating_point)
    if name in ("index_put", "_index_put_impl"):
        return bool(kwargs.get("accumulate", len(args) > 3 and args[3]))
    return True


def as_array(tensor: Tensor) -> Array:
    tensor = tensor.detach().cpu().resolve_neg()
    tensor = tensor.float() if is_real(tensor) and tensor.element_size() == 1 else tensor
    is_bf16 = tensor.dtype == torch.bfloat16
    array: Array = tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if is_bf16 else tensor.numpy()
    return array


def given_tensor(input: Any) -> Any:
    """The call's own argument."""
    return input.matrix if isinstance(input, Transposed) else input.tensor if isinstance(input, Converted) else input


def described(input: Any, writer: SuiteWriter) -> Json:
    if isinstance(input, Number):
        return constant(input.dtype, input.value)
    tensor = input.matrix.T if isinstance(input, Transposed) else given_tensor(input)
    applies_if(isinstance(tensor, Tensor), "a number in place of a tensor")
    applies_if(tensor.layout == torch.strided and not tensor.is_nested, "a sparse or nested tensor")
    dtype = input.dtype if isinstance(input, Converted) else tensor.dtype
    offset = int(tensor.storage_offset()) % (ALIGNMENT // tensor.element_size())
    form = layout(dtype, tensor.shape, tensor.stride(), offset)
    if writer.shapes_only:
        return form
    applies_if(not tensor.is_meta, "a tensor with no values")
    return writer.tensor(as_array(tensor if dtype == tensor.dtype else tensor.to(dtype)), form)


def inputs_of(step: Step, writer: SuiteWriter) -> dict[str, Json]:
    applies_if(any(is_real(given_tensor(each)) for each in step.inputs.values()), "integer arithmetic")
    return {name: described(each, writer) for name, each in step.inputs.items()}


def plain_attrs(step: Step) -> Json:
    """A size may be a tensor, or a list of them."""

    def plain(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [plain(each) for each in value]
        return value.tolist() if hasattr(value, "tolist") else value

    return {name: plain(value) for name, value in step.attrs.items()}
