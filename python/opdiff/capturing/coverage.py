"""How many of a model's calls became cases."""

import math
from collections import Counter
from dataclasses import dataclass, field


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Coverage:
    """A call does arithmetic if it computes new floats from floats, or ranks them."""

    expressed: int = 0
    """The calls that do arithmetic and became cases."""
    missed: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The layers of those that did not, by the call's name and the reason."""
    moved: int = 0
    """The calls that only move floats, such as `cat`, and became cases all the same."""
    ignored: Counter[str] = field(default_factory=Counter)
    """The remaining calls, by name: views, copies, new tensors, comparisons and work on integers."""

    @property
    def arithmetic(self) -> int:
        return self.expressed + sum(map(len, self.missed.values()))

    @property
    def share(self) -> float:
        return self.expressed / self.arithmetic if self.arithmetic else 0

    def lines(self) -> list[str]:
        percent = math.floor(1000 * self.share) / 10  # Never rounded up to all.
        lines = [
            f"{self.expressed:,} of {counted(self.arithmetic, 'call')} that do arithmetic became cases ({percent:g}%)."
        ]
        if self.moved:
            lines.append(f"So did {counted(self.moved, 'call')} that only move or pick values.")
        if self.missed:
            lines.append("Not checked:")
        for (call, reason), layers in sorted(self.missed.items(), key=lambda item: -len(item[1])):
            lines.append(f"  {len(layers):,} of {call}, first in {layers[0]}: {reason}")
        return lines
