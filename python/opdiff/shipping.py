"""How a function that `check` was given gets to a worker."""

import contextlib
import functools
import importlib
import importlib.machinery
import inspect
import io
import operator
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from .kernel import Function


def is_importable(module: str | None) -> bool:
    """Not so for a script, a notebook, or a module that pytest loaded by its path."""
    if module is None or module == "__main__" or module not in sys.modules:
        return False
    package = module.partition(".")[0]
    return not hasattr(sys.modules[module], "__file__") or any(
        finder.find_spec(package, None) for finder in sys.meta_path if "pytest" not in type(finder).__module__
    )


@contextlib.contextmanager
def hidden_modules_by_value(functions: Sequence[Any]) -> Iterator[None]:
    """Any other function goes by name, so that the reproduce line runs its latest code."""
    names = {getattr(each, "__module__", None) for each in functions} & (sys.modules.keys() - {"__main__"})
    hidden = [sys.modules[name] for name in names if name and not is_importable(name)]
    for module in hidden:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in hidden:
            cloudpickle.unregister_pickle_by_value(module)


def applied(decorator: Callable[[Function], Any], function: Function) -> Any:
    return decorator(function)


def member_of(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def torch_member(path: str) -> Any:
    return operator.attrgetter(path)(importlib.import_module("torch"))


def place_of(value: Any, function: Function) -> tuple[str, str] | None:
    """The module and the name of what a decorator made of the function, if a worker can import that."""
    module, name = function.__module__, getattr(function, "__name__", "")
    return (module, name) if is_importable(module) and getattr(sys.modules[module], name, None) is value else None


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """What torch.compile and triton.jit return cannot be pickled, so the worker applies them again. Nor can PyTorch's
    ops, which it finds by name."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and getattr(value, "_torchdynamo_wrapper_id", None) == id(value):
            context = inspect.getclosurevars(value).nonlocals.get("self")
            if type(context).__name__ == "OptimizeContext":
                return applied, (context, vars(value)["_torchdynamo_orig_callable"])
        if type(value).__module__.startswith("triton.runtime") and inspect.isfunction(getattr(value, "fn", None)):
            place = place_of(value, value.fn)
            return (member_of, place) if place else (applied, (sys.modules["triton"].jit, value.fn))
        if isinstance(value, functools._lru_cache_wrapper) and not place_of(value, value.__wrapped__):
            return applied, (functools.lru_cache(**value.cache_parameters()), value.__wrapped__)
        if type(value).__name__ == "CustomOpDef" and (place := place_of(value, value._init_fn)):
            return member_of, place
        if type(value).__module__ == "torch._ops" and type(value).__name__ in ("OpOverload", "OpOverloadPacket"):
            return torch_member, (f"ops.{value}",)
        if isinstance(value, ModuleType):  # Many of PyTorch's are of a subclass, or are only members of another.
            name = vars(value).get("__name__", "")
            if sys.modules.get(name) is value and type(value) is not ModuleType:
                return importlib.import_module, (name,)
            if name.startswith("torch.") and name not in sys.modules:
                return torch_member, (name.removeprefix("torch."),)
        return super().reducer_override(value)


def pickled(value: Any, functions: Sequence[Any]) -> bytes:
    with hidden_modules_by_value(functions), io.BytesIO() as file:
        Pickler(file).dump(value)
        return file.getvalue()


def names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


class Packer(Pickler):
    """Pickles a function without the tensors that it holds, such as a module's weights, and lists those instead."""

    def __init__(self, function: Function, arguments: Any) -> None:
        import torch

        self.file = io.BytesIO()
        super().__init__(self.file)
        self.kinds = torch.Tensor, torch.nn.Module
        self.tensors: dict[int, Any] = {}
        """By id."""
        self.names: dict[int, str] = {}
        """Those that a module has for them."""
        self.globals: dict[tuple[str, str], Any] = {}
        """A worker's own import of a module would draw other random tensors."""
        self.seen: set[int] = set()
        with hidden_modules_by_value([function, getattr(function, "_orig_mod", None)]):
            self.dump((function, arguments))
            while self.globals:
                found, self.globals = self.globals, {}
                self.dump(found)
            self.dump({})

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, self.kinds[0]):
            self.tensors[id(value)] = value
            return id(value)
        if isinstance(value, self.kinds[1]):
            for name, each in (*value.named_parameters(), *value.named_buffers()):
                self.names.setdefault(id(each), name.replace("_orig_mod.", ""))
        elif isinstance(value, FunctionType) and is_importable(value.__globals__.get("__name__")):
            self.note_globals(value)
        return None

    def note_globals(self, function: FunctionType) -> None:
        if id(function) in self.seen:
            return
        self.seen.add(id(function))
        for name in sorted(names_in(function.__code__) & function.__globals__.keys()):
            value = function.__globals__[name]
            if isinstance(value, self.kinds):
                self.globals[function.__globals__["__name__"], name] = value
                self.names.setdefault(id(value), name)
            elif isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
                self.note_globals(value)


def unpacked(packed: bytes, tensors: dict[int, Any]) -> tuple[Function, Any]:
    """The function and the arguments of a Packer, holding these tensors."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return tensors[key]

    unpacker = Unpacker(io.BytesIO(packed))
    function, arguments = unpacker.load()
    while found := unpacker.load():
        for (module, name), value in found.items():
            setattr(importlib.import_module(module), name, value)
    return function, arguments
