"""`opdiff.capture`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..versions import FOR_FRAMEWORKS, require_recent
from .coverage import Coverage


@contextlib.contextmanager
def capture(
    folder: str | os.PathLike[str], *, shapes_only: bool = False, outputs: bool = False, whole: Any = None
) -> Iterator[Coverage]:
    """Writes the PyTorch calls that this thread makes in the block to `folder`, as a suite.

    `shapes_only` keeps no tensor's values, and merges the calls that are then alike. `outputs` also keeps what each
    call gave, for the `recorded` backend. What it yields is complete once the block has ended. If the block raises an
    exception, nothing is written.

    `whole` is a module, a class of modules, or a list of these. Each call of one then becomes a single case, in which
    a compiler may fuse its ops, and no other call does.
    """
    from ..graphs.modules import WholeModules
    from .suite import SuiteWriter
    from .torch_modes import Functions, Kernels
    from .torch_recorder import Recorder

    require_recent("torch", FOR_FRAMEWORKS)
    if outputs and whole is not None:
        raise ValueError("outputs cannot go with whole, since the model's own ops are not fused")
    writer = SuiteWriter(Path(folder).absolute(), shapes_only, outputs)
    recorder = Recorder(writer) if whole is None else WholeModules(whole, writer)
    try:
        if isinstance(recorder, WholeModules):
            with recorder.recording():
                yield writer.coverage
        else:
            with contextlib.closing(recorder), Functions(recorder), Kernels(recorder):
                yield writer.coverage
    except BaseException:
        writer.abandon()
        raise
    print(recorder.finish(), file=sys.stderr)
