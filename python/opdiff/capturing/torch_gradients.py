"""Watches a backward pass for the gradient that reaches one call, and for those that leave it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

Edge = tuple[Any, int]


def backward_pass() -> int:
    """A number for the pass that is running, or -1."""
    return torch._C._current_graph_task_id()


def edge_of(tensor: Tensor) -> Edge:
    """Where its gradient goes. A leaf stands for the node that sums its gradients."""
    return (id(tensor), 0) if tensor.grad_fn is None else (tensor.grad_fn, tensor.output_nr)


def carrier_of(output: Tensor) -> Tensor:
    """A view that is later changed in place gets no gradient of its own, but its base does."""
    base = output._base
    is_whole = base is not None and base.numel() == output.numel() and base.is_contiguous() and output.is_contiguous()
    return base if base is not None and is_whole else output


class GradientWatch:
    """Made before the call, which may change its inputs in place. Only the first pass to reach the call counts."""

    def __init__(self, inputs: Mapping[str, Tensor], is_one_node: bool) -> None:
        edges = {name: edge_of(each) for name, each in inputs.items()}
        self.ends = set(edges.values())
        # Where one tensor is two inputs, nothing says which gradient is whose.
        self.names = {edge: name for name, edge in edges.items() if [*edges.values()].count(edge) == 1}
        self.is_one_node = is_one_node
        self.task = -1

    def is_ready(self, output: Tensor) -> bool:
        """Autograd gives an output its history only after the kernel has returned."""
        return output.grad_fn is not None and edge_of(output) not in self.ends

    def hooks(
        self,
        output: Tensor,
        on_upstream: Callable[[Tensor], None],
        on_gradient: Callable[[str, Tensor], None] | None,
    ) -> Iterator[RemovableHandle]:
        (root, place), shape = edge_of(carrier_of(output)), output.shape
        if isinstance(root, int):
            return

        def before(gradients: tuple[Tensor | None, ...]) -> None:
            upstream = gradients[place]
            if self.task < 0 and upstream is not None:
                # The case has no upstream gradient for a further output, so its gradients would be others.
                self.task = backward_pass() if sum(each is not None for each in gradients) == 1 else 1 << 62
                on_upstream(upstream if upstream.shape == shape else upstream.reshape(shape))

        yield root.register_prehook(before)
        if on_gradient is not None:
            for name, exits in self.exits(root).items():
                yield from self.summing(name, exits, on_gradient)

    def exits(self, root: Any) -> dict[str, list[Edge]]:
        """By input, the call's own nodes that send it a gradient, each with the place of that among its results."""
        found: dict[str, list[Edge]] = {}
        waiting, seen = [root], {root}
        while waiting:
            node = waiting.pop()
            for place, (target, number) in enumerate(node.next_functions):
                edge = (id(target.variable), 0) if hasattr(target, "variable") else (target, number)
                if edge in self.names:
                    found.setdefault(self.names[edge], []).append((node, place))
                elif not self.is_one_node and target is not None and edge not in self.ends and target not in seen:
                    waiting.append(target)
                    seen.add(target)
        return found

    def summing(
        self, name: str, exits: list[Edge], on_gradient: Callable[[str, Tensor], None]
    ) -> Iterator[RemovableHandle]:
        parts: list[Tensor] = []
        count = len(exits)

        def hook_for(place: int) -> Callable[..., None]:
            def after(gradients: tuple[Tensor | None, ...], _upstreams: Any) -> None:
                if self.task == backward_pass() and (part := gradients[place]) is not None:
                    parts.append(part.detach().clone() if count > 1 else part)
                    if len(parts) == count:
                        on_gradient(name, sum(parts[1:], parts[0]))
                        parts.clear()

            return after

        for node, place in exits:
            yield node.register_hook(hook_for(place))
