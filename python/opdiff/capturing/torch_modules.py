"""Which module is running, and what it is called."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils.hooks import RemovableHandle

OUTSIDE = "top"


class Modules:
    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.running: tuple[nn.Module, ...] = ()
        """The outermost is first."""
        self.outermost: dict[int, nn.Module] = {}

    def hooks(self) -> Iterator[RemovableHandle]:
        yield register_module_forward_pre_hook(self.enter)
        yield register_module_forward_hook(self.leave, always_call=True)

    def enter(self, module: nn.Module, _args: Any) -> None:
        if threading.get_ident() == self.thread:
            self.running += (module,)
            self.outermost[id(self.running[0])] = self.running[0]

    def leave(self, module: nn.Module, _args: Any, _output: Any) -> None:
        if threading.get_ident() == self.thread and self.running and self.running[-1] is module:
            self.running = self.running[:-1]

    def namer(self) -> Callable[[tuple[nn.Module, ...]], str]:
        """Names are those of `named_modules` in the largest model. Any other model's start with its class.

        They are given last, since a part may run before its whole, as an encoder does in `generate`. A module that its
        caller has not registered goes by the caller's name.
        """
        names: dict[int, str] = {}
        roots: Counter[str] = Counter()
        for root in sorted(self.outermost.values(), key=lambda each: -len(list(each.modules()))):
            if id(root) in names:
                continue
            title = type(root).__name__
            prefix = "" if not roots else f"{title}_{roots[title] + 1}." if roots[title] else f"{title}."
            roots[title] += 1
            for name, module in root.named_modules():
                own = name.replace("_orig_mod.", "")  # `torch.compile` wraps a module.
                names.setdefault(id(module), prefix + own if own else prefix[:-1] or title)
        return lambda running: next((names[id(each)] for each in reversed(running) if id(each) in names), OUTSIDE)
