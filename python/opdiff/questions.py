"""The messages of harness/worker/ops_protocol.hpp, as python/native/ops.cpp passes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

Given = tuple[str, str, list[int], bytearray]
"""A name, a dtype, a shape, and the elements as doubles."""
Taken = tuple[str, str, list[int], bytes, bytes]
"""The same, and the elements' bounds if they have any."""


class Question(NamedTuple):
    step: str
    op: int
    dtype: str
    arrays: list[Given]
    attrs: dict[str, Any]
    parameters: list[str]
    is_guess: int
    gradients: list[str]
    allowed: int
    worst_case: int
    runs: int


class Answer(NamedTuple):
    failure: str = ""
    invalid: bool = False
    arrays: Sequence[Taken] = ()
    ops: Sequence[tuple[str, str, bool, str, bool]] = ()
    upstreams: Sequence[str] = ()
    constants: Sequence[str] = ()
    note: str = ""
    bearing: int = 0
    has_open_choices: bool = False
