"""What the runner asks of the op `graph`. harness/user_ops/graph.cpp is the other side."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from ..errors import Invalid
from ..execution import UPSTREAM
from ..questions import Answer, Question, Taken
from ..recording import answers
from ..recording.model import SHORT_NAMES
from . import edits
from .chains import Chain
from .evaluation import Evaluation
from .links import LINKS
from .text import Graph, parse


def require_inputs(graph: Graph, names: list[str]) -> None:
    if missing := [name for name in graph.inputs() if name not in names]:
        raise Invalid(f"a node uses {missing[0]}, which is no input and no node's result")
    if idle := [name for name in names if name not in graph.inputs()]:
        raise Invalid(f"no node uses the input {idle[0]}")


def drawn(question: Question) -> Answer:
    """An array's two values are the ends of its uniform fill."""
    chain = Chain.drawn(question.attrs["seed"], LINKS)
    graph = chain.graph()
    ranges = {name: (chain.values[name], chain.ranges[name]) for name in graph.inputs()}
    for place, name in enumerate(graph.outputs):
        ranges[f"{UPSTREAM}_{name}" if place else UPSTREAM] = chain.values[name], (-1, 1)
    arrays = [(name, "f32", list(x.shape), np.array(ends, float).tobytes(), b"") for name, (x, ends) in ranges.items()]
    return Answer(arrays=arrays, note="\n".join(graph.lines()))


def input_of(name: str, values: Mapping[str, Tensor], is_new: bool) -> Taken:
    x = values[name]
    return name, SHORT_NAMES[x.dtype], list(x.shape), x.double().numpy().tobytes() if is_new else b"", b""


def edited(graph: Graph, evaluation: Evaluation, question: Question) -> Answer:
    """With the new graph's inputs, and the values of those that are new."""
    values = evaluation.values({array[0]: answers.tensor_of(array) for array in question.arrays})
    first, end = question.attrs["first"], question.attrs["end"]
    if question.step == "cut":
        smaller = edits.part_of(graph, graph.nodes[:first] + graph.nodes[end:], values)
    else:
        smaller = {"bypass": edits.bypassed, "hide": edits.hidden}[question.step](graph, graph.nodes[first])
    if not smaller.outputs or not smaller.inputs():
        return Answer("nothing is left of it")
    arrays = [input_of(name, values, name not in graph.inputs()) for name in smaller.inputs()]
    return Answer(arrays=arrays, note="\n".join(smaller.lines()))


def answer(question: Question) -> Answer:
    if question.step == "draw":
        return drawn(question)
    graph = parse(question.attrs["nodes"])
    names = [name for name, *_ in question.arrays if not name.startswith(UPSTREAM)]
    require_inputs(graph, names)
    evaluation = Evaluation(graph, question.dtype)
    if question.step not in ("shapes", "bounds"):
        return edited(graph, evaluation, question)
    step = answers.shapes if question.step == "shapes" else answers.bounds
    found = step(lambda inputs: evaluation.results(**inputs), question._replace(parameters=names), ())
    if question.is_guess and any(0 in shape for _, _, shape, *_ in (*question.arrays, *found.arrays)):
        return Answer("ONNX and PyTorch differ on empty tensors, so a drawn graph has none")
    return found
