"""Tells the runner which modules and files a worker opens, so that old results cannot stand in for new code."""

import contextlib
import functools
import importlib.util
import os
import sys
from typing import Any

CODE, DATA, WRITTEN = range(3)  # FileUse::Kind
MACHINE_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/")
noted: set[tuple[str, int]] = set()


@functools.cache
def name_of_folder(folder: str) -> str | None:
    """Its place under the nearest entry of sys.path, which is the same wherever the code is installed."""
    roots = (os.path.join(os.path.abspath(entry), "") for entry in sys.path if isinstance(entry, str))
    return min((folder.removeprefix(root) for root in roots if folder.startswith(root)), key=len, default=None)


def note(file: str, writes: bool) -> None:
    from . import _harness

    path = os.path.abspath(file)
    if "/__pycache__/" in path:
        if writes:
            return
        path = importlib.util.source_from_cache(path)
    kind = WRITTEN if writes else CODE if path.endswith(".py") else DATA
    if (path, kind) in noted or not (writes or os.path.isfile(path)):
        return
    noted.add((path, kind))
    folder, base = os.path.split(path)
    place = name_of_folder(folder + "/")
    if kind == DATA and place is None and (path.startswith(MACHINE_FOLDERS) or "/." in folder):
        return  # The machine's own state, or a cache such as ~/.triton.
    _harness.note_file(kind, os.fsencode(path), b"" if place is None else os.fsencode(place + base))


def on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        with contextlib.suppress(OSError, TypeError, ValueError):  # A bad path is for `open` itself to report.
            note(os.fsdecode(arguments[0]), arguments[2] & os.O_ACCMODE != os.O_RDONLY)


@functools.cache
def watch() -> None:
    """From now on, and for the modules that are loaded already."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")  # An attribute could wake a lazy module.
        if isinstance(file, str) and file.endswith(".py"):
            note(file, writes=False)
    sys.addaudithook(on_event)
