"""The names of what a PyTorch function takes and returns."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

# The built-in ops whose several results are not `values` and `indices`.
IN_ORDER = {
    "add_rms_norm": ("output", "sum"),
    **dict.fromkeys(("scaled_dot_product_attention", "varlen_attention", "paged_attention"), ("output", "lse")),
}


def as_word(name: str) -> str:
    """With only the characters that a schema takes."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def input_name(name: str) -> str:
    """A word that cannot be taken for a result's name or a gradient's."""
    word = as_word(name)
    return f"in_{word}" if word.startswith(("grad_", "output")) else word


def result_names(op: str, count: int) -> tuple[str, ...]:
    """What the items of a tuple stand for, where the op's reference does not number them."""
    return IN_ORDER.get(op, ("values", "indices") if count > 1 else ("output",))


def nested(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Everything in its lists, tuples and dicts, with the places and keys that lead there."""
    if isinstance(value, (Mapping, tuple, list)):
        for key, each in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from nested(each, (*path, key))
    else:
        yield path, value


def numbered(returned: Any, inputs: Collection[str]) -> dict[str, Any]:
    """A tuple's items are output, output_1 and so on, and a dict's have its keys. None is no result."""
    named = {}
    for path, value in nested(returned):
        name = "_".join(map(str, path))
        if not isinstance(returned, Mapping):
            name = "output" if name in ("", "0") else f"output_{name}"
        elif name in inputs or name.startswith("grad_"):
            name = f"output_{name}"
        if name in named:
            raise TypeError(f"two of its results would be called {name}")
        if value is not None:
            named[name] = value
    return named
