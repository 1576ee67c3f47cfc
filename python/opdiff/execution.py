"""One kernel on one case, step by step."""

from collections.abc import Mapping, Sequence
from typing import Any

from .arrays import Arrays, Pullback
from .binding import Binding, grouped
from .call import Call
from .errors import Unsupported, supported_if
from .kernel import Kernel, listed
from .naming import numbered, result_names
from .program import signatures

UPSTREAM = "grad_output"
RESULTS = ("output", "values", "indices")


def by_name(returned: Any, names: Sequence[str]) -> dict[str, Any]:
    """What a function returned, where a tuple's items are for `names` in order, and None is no result."""
    if not isinstance(returned, Mapping):
        values = returned if isinstance(returned, (tuple, list)) else [returned]
        if len(values) > len(names):
            raise TypeError(f"the function returned {len(values)} results; return a dict, to name them")
        returned = dict(zip(names, values, strict=False))
    return {name: value for name, value in returned.items() if value is not None}


class Execution:
    def __init__(self, kernel: Kernel, arrays: Arrays, call: Call) -> None:
        self.kernel, self.arrays, self.call = kernel, arrays, call
        self.names = [name for name in call.inputs() if name not in call.upstreams.values()]
        self.signature = signatures()[call.op]
        self.forward = Binding(kernel.function, self.signature)
        self.inputs: dict[str, Any] = {}
        self.results: dict[str, Any] = {}
        self.pullback: Pullback | None = None

    def query(self) -> None:
        kernel, call = self.kernel, self.call
        for feature in call.features:
            supported_if(feature in kernel.features, f"the backend has not opted in to the feature {feature}")
        supported_if(not kernel.dtypes or call.dtype in kernel.dtypes, f"it takes only {', '.join(kernel.dtypes)}")
        if kernel.contiguous and not all(loan.is_contiguous for loan in call.inputs().values()):
            raise Unsupported("it takes only contiguous inputs")
        self.forward.require_all(self._values(dict.fromkeys(self.names)))
        if kernel.variants and not call.variant:
            call.offer_variants(kernel.variants(call))
        call.declare(*kernel.declares)
        if self.signature.is_built_in:
            known = (*self.signature.inputs, UPSTREAM)
            if unknown := grouped(dict.fromkeys(kernel.overwrites), known).keys() - known:
                raise TypeError(f"it overwrites {min(unknown)!r}, which is none of the op's: {', '.join(known)}")
        call.overwrites(*kernel.overwrites)

    def prepare(self) -> None:
        self.inputs = {name: self.arrays.wrap(loan) for name, loan in self.call.inputs().items()}
        if self.kernel.admit:
            self.kernel.admit(self.call.op, self._values(self.inputs))

    def run(self) -> None:
        if self.call.gradients and self.kernel.backward == "auto":
            wanted = [self.inputs[name] for name in self.call.gradients]
            self.results, self.pullback = self.arrays.differentiate(self._results, wanted, self.call.upstreams)
        else:
            self.results = self._results()
        for name, value in self.results.items():
            self.call.store(name, value)

    def backward(self) -> None:
        if not self.call.gradients:
            return
        if self.pullback is not None:
            upstreams = {output: self.inputs[name] for output, name in self.call.upstreams.items()}
            gradients = dict(zip(self.call.gradients, self.pullback(upstreams), strict=True))
        elif callable(self.kernel.backward):
            extras = (*self.call.upstreams.values(), *RESULTS, *self._result_names(2))
            binding = Binding(self.kernel.backward, self.signature, extras)
            returned = binding({**self.call.outputs, **self.results, **self._values(self.inputs)})
            order = self.signature.inputs if set(self.names) <= set(self.signature.inputs) else self.names
            if not self.signature.is_built_in and len(listed(returned)) <= len(self.names):
                order = self.names  # It has left out the inputs that the case leaves out.
            gradients = {name.removeprefix("grad_"): value for name, value in by_name(returned, order).items()}
        else:
            raise Unsupported("the kernel has no backward pass")
        for name, value in gradients.items():
            if name in self.call.gradients:
                self.call.store(f"grad_{name}", value)

    def _values(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return grouped(inputs, self.signature.inputs) | self.call.attrs

    def _result_names(self, count: int) -> tuple[str, ...]:
        return result_names(self.call.op if self.signature.is_built_in else "", count)

    def _results(self, *leaves: Any) -> dict[str, Any]:
        inputs = {name: self.inputs[name] for name in self.names} | dict(zip(self.call.gradients, leaves, strict=False))
        for name in inputs.keys() & {*self.call.updated, *self.call.aliases.values(), *self.kernel.overwrites}:
            inputs[name] = self.arrays.changeable(inputs[name])
        returned = self.forward(self._values(inputs))
        if self.signature.numbered:
            results = numbered(returned, inputs)
        else:
            results = by_name(returned, self._result_names(len(listed(returned))))
        # An updated input need not be returned, but its upstream gradient needs a result to start from.
        return {name: inputs[name] for name in self.call.updated if name in self.call.upstreams} | results
