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
    shapes: Function
    reference: Function
    backward: Function | None
    upstreams: tuple[str, ...]


defined: list[Definition] = []


def defines(
    schema: str, *, shapes: Function, backward: Function | None = None, upstreams: str | Sequence[str] = ()
) -> Callable[[AnyFunction], AnyFunction]:
    """Makes a NumPy function the reference of a new op, when its file is given to `--ops`.

    It is called in float64 and in float32, and should compute in its inputs' dtype.

    schema: the op's name, inputs and attrs, as in "scale(Tensor input, float alpha=1)".
    shapes: raises Invalid, or gives the output's shape; for several outputs, a dict of shapes or Shaped.
    backward: gives the gradients. It may also take `grad_output` and the outputs.
    upstreams: the outputs besides the first that have an upstream gradient, which is `grad_output_<name>`.
    """

    def register(function: AnyFunction) -> AnyFunction:
        defined.append(Definition(schema, shapes, function, backward, listed(upstreams)))
        return function

    return register
