"""`opdiff capture`, to which the program hands its whole command line."""

import argparse
import gzip
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from ..errors import Invalid, Unsupported
from ..loan import FLOATS, dtype_name
from ..versions import FOR_FRAMEWORKS, require_recent
from .suite import SuiteWriter

BAD_INPUT = 2
IN_PYTHON = "load the model in Python, and run it inside `with opdiff.capture(DIR):`"


def named_size(word: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"\s*(.+?)\s*=\s*(\d{1,9})\s*", word)):
        raise argparse.ArgumentTypeError(f'expected a name and a whole number, as in batch=2, but found "{word}"')
    return found[1], int(found[2])


def whole_number(word: str) -> int:
    if not word.isdecimal():
        raise argparse.ArgumentTypeError(f'expected a whole number from 0 up, but found "{word}"')
    return int(word)


def folder(word: str) -> Path:
    if not word:
        raise argparse.ArgumentTypeError("the value is empty")
    return Path(word)


def parser() -> argparse.ArgumentParser:
    about = (
        f"Makes a suite from an ONNX model, a PyTorch profiler trace or oneDNN's verbose log. For PyTorch, {IN_PYTHON}."
    )
    flags = argparse.ArgumentParser("opdiff capture", description=about, allow_abbrev=False)
    flags.add_argument("file", type=Path, metavar="FILE")
    flags.add_argument("--out", type=folder, required=True, metavar="DIR", help="The suite's folder.")
    flags.add_argument("--shapes-only", action="store_true", help="Keeps no values, and merges repeats.")
    onnx = flags.add_argument_group("for an ONNX model")
    given = "A .npy, .npz or .safetensors file. May be repeated. Inputs that are not given are drawn."
    onnx.add_argument("--input", action="append", default=[], metavar="[NAME=]FILE", help=given)
    size = "A free size of the drawn inputs. May be repeated."
    onnx.add_argument("--size", action="append", default=[], type=named_size, metavar="NAME=N", help=size)
    onnx.add_argument("--seed", type=whole_number, metavar="N", help="The seed of the drawn inputs.")
    onnx.add_argument(
        "--dtype",
        type=lambda word: dtype_name(word.lower()) or word,
        choices=FLOATS,
        help="Replaces the model's floats.",
    )
    onnx.add_argument("--outputs", action="store_true", help="Keeps ONNX Runtime's outputs, for `recorded`.")
    whole = "One case of all these nodes: a name with * for any text, or FIRST..LAST. May be repeated."
    onnx.add_argument("--whole", action="append", default=[], metavar="NODES", help=whole)
    return flags


def capture_onnx(arguments: argparse.Namespace) -> str:
    from .onnx_capture import capture_nodes
    from .onnx_inputs import model_inputs
    from .onnx_model import every_value, load_model

    for module in ("onnx", "onnxruntime"):
        require_recent(module, FOR_FRAMEWORKS)
    if arguments.dtype and arguments.outputs:
        raise Invalid("--outputs cannot go with --dtype, since the model is run in its own dtypes")
    if arguments.whole and (arguments.dtype or arguments.outputs):
        raise Invalid("--whole keeps the nodes as the model has them, so it cannot go with --dtype or --outputs")
    model = load_model(arguments.file)
    inputs = model_inputs(model, arguments.input, dict(arguments.size), arguments.seed or 0)
    for name, array in inputs.items():
        print(f"Input {name}: {array.dtype} {list(array.shape)}", flush=True)
    values = every_value(model, inputs)
    writer = SuiteWriter(arguments.out, arguments.shapes_only, arguments.outputs)
    if arguments.whole:
        from ..graphs.stretches import capture_stretches

        capture_stretches(model.proto, values, arguments.whole, writer)
    else:
        capture_nodes(model, values, writer, arguments.dtype)
    return writer.finish(names_end_in_op=False)


def text_of(path: Path) -> str:
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Invalid(f"{path}: {error}") from None
    # PowerShell redirects to UTF-16.
    return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")


def capture_text(arguments: argparse.Namespace) -> str:
    path, text = arguments.file, text_of(arguments.file)
    if '"traceEvents"' in text:
        from .profiler_trace import capture_trace as read
    elif re.search("(onednn|dnnl)_verbose,", text):
        from .onednn_log import capture_log as read
    elif '"cases"' in text:
        raise Invalid(f"{path}: this is a case file already; use `opdiff run`")
    else:
        raise Invalid(f"{path}: this is not an ONNX model, a PyTorch profiler trace or a log of ONEDNN_VERBOSE=1")
    for flag in ("input", "size", "seed", "dtype", "outputs", "whole"):
        if getattr(arguments, flag):
            raise Invalid(f"--{flag} is for an ONNX model, and {path} has only shapes")
    writer = SuiteWriter(arguments.out, shapes_only=True)
    try:
        read(text, writer)
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
    return writer.finish()


def capture_file(arguments: argparse.Namespace) -> str:
    path = arguments.file
    if path.is_dir() or path.suffix.lower() in (".pt", ".pth", ".pt2", ".bin", ".ckpt", ".pkl", ".safetensors", ".py"):
        raise Invalid(f"{path}: name an ONNX file, a trace or a log. For a PyTorch model, {IN_PYTHON}")
    if path.suffix.lower() in (".npy", ".npz"):
        raise Invalid(f"{path}: this holds tensors and no model; give it with --input")
    if path.is_file():
        with path.open("rb") as file:
            # A model starts with the number of its format's version.
            if path.suffix.lower() == ".onnx" or file.read(1) == b"\x08":
                return capture_onnx(arguments)
    return capture_text(arguments)


def run(words: Sequence[str]) -> int:
    arguments = parser().parse_args(words)
    try:
        print(capture_file(arguments))
    except ModuleNotFoundError as error:
        print(f"opdiff: this needs {error.name}, which {sys.executable} lacks", file=sys.stderr)
        return BAD_INPUT
    except (Invalid, Unsupported, OSError, MemoryError) as error:
        print(f"opdiff: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130
    return 0


def main() -> None:
    """The first word is the folder that the worker found the package in."""
    sys.exit(run(sys.argv[2:]))
