"""The names of what a PyTorch function takes and returns."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any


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
