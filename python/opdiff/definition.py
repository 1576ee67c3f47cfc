"""A Python function as the reference of an op that opdiff does not have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .kernel import AnyFunction, Function, listed


@dataclass(frozen=True)
class Shaped:
    """A tensor without its values: what `shapes` gets for an input, and may give for an output."""

    shape: tuple[int, ...]
    dtype: str

    @property
    def ndim(self) -> int:
        return len(self.shape)


@dataclass(frozen=True)
class Definition:
    schema: str
    shapes: Function | None
    """None for a PyTorch reference."""
    reference: Function
    backward: Function | None
    upstreams: tuple[str, ...]


defined: list[Definition] = []


def defines(
    schema: str,
    *,
    shapes: Function | None = None,
    backward: Function | None = None,
    upstreams: str | Sequence[str] = (),
) -> Callable[[AnyFunction], AnyFunction]:
    """Makes a function the reference of a new op, when its file is given to `--ops`.

    With only a schema, it is a PyTorch function, from which opdiff gets the shapes, the gradients and the bounds.
    With `shapes`, it is a NumPy function. That is called in float64 and in float32, and should compute in that dtype.

    schema: the op's name, inputs and attrs, as in "scale(Tensor input, float alpha=1)".
    shapes: raises Invalid, or gives the output's shape; for several outputs, a dict of shapes or Shaped.
    backward: gives the gradients. It may also take `grad_output` and the outputs.
    upstreams: the outputs besides the first that have an upstream gradient, which is `grad_output_<name>`.
    """
    if shapes is None and (backward is not None or upstreams):
        raise TypeError("a NumPy reference needs `shapes`, and a PyTorch one takes no `backward` or `upstreams`")

    def register(function: AnyFunction) -> AnyFunction:
        defined.append(Definition(schema, shapes, function, backward, listed(upstreams)))
        return function

    return register
