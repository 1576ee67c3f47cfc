"""One call of a model, in opdiff's terms."""

import math
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


class NotExpressed(Exception):
    """No case can say what the call does. The text says what it has, as in "uneven padding"."""


NO_SUCH_OP = "an op that opdiff does not have"
NO_SUCH_DTYPE = "a dtype that opdiff does not have"


def applies_if(holds: object, otherwise: str) -> None:
    if not holds:
        raise NotExpressed(otherwise)


@dataclass
class Step:
    """Its tensors are those of the library that it comes from."""

    op: str
    inputs: dict[str, Any]
    outputs: dict[str, Any] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)


def without_infinities(value: Any) -> Any:
    """As a case file has it: JSON has no number for an infinity or a NaN."""
    if isinstance(value, dict):
        return {name: without_infinities(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [without_infinities(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
