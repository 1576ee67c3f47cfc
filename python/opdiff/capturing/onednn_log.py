"""Cases from what oneDNN prints under ONEDNN_VERBOSE=1, in the formats of its versions 2 and 3."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import Invalid
from ..loan import FLOATS
from .step import NO_SUCH_DTYPE, NO_SUCH_OP, NotExpressed, Step, applies_if
from .suite import Json, SuiteWriter, layout

EXECUTED = re.compile(r"(?:onednn|dnnl)_verbose,(?:v\d+,)?(?:[\d.e+]+,)?(primitive,|graph,)?exec(?::external)?,(.*)")
MEMORY = re.compile(r"(\w+?)[_:](f64|f32|f16|bf16|undef|[su]\d+|f\d_\w+):\w*:\w*:(\w*)(?::([\dx]+))?")
ELTWISE = {name: name for name in ("exp", "log", "sqrt", "tanh", "relu")} | {"logistic": "sigmoid", "swish": "silu"}
UNEVEN = "padding that is uneven"


@dataclass
class Primitive:
    kind: str
    memories: list[tuple[str, str, str, str]]
    """Each has a role, a dtype, a tag for its layout, and perhaps strides."""
    options: dict[str, str]
    problem: str

    @property
    def algorithm(self) -> str:
        return self.options.get("alg", "").removesuffix("_use_dst_for_bwd")

    @property
    def sizes(self) -> dict[str, int]:
        """From a problem such as mb2_ic8oc8_ih9oh5."""
        return {name: int(number) for name, number in re.findall(r"([a-z]+)(-?\d+)", self.problem)}

    @property
    def shapes(self) -> list[list[int]]:
        """From a problem such as 4x16:16x8."""
        return [[int(size) for size in shape.split("x")] for shape in self.problem.split()[0].split(":")]

    def along(self, letter: str) -> list[int]:
        return [self.sizes[letter + axis] for axis in "dhw" if letter + axis in self.sizes]

    @property
    def image(self) -> list[int]:
        return [self.sizes["mb"], self.sizes["ic"], *self.along("i")]

    def tensor(self, role: str, shape: Sequence[int], number: int = 0) -> Json | None:
        """In a blocked layout, which no case can have, it is contiguous."""
        roles = ("src", "data") if role == "src" else (role,)
        found = [each for each in self.memories if each[0].removeprefix("diff_") in roles and each[1] != "undef"]
        if number >= len(found):
            return None
        _, dtype, tag, listed = found[number]
        applies_if(dtype in FLOATS, NO_SUCH_DTYPE)
        strides = [int(each) for each in listed.split("x") if each]
        if not strides and sorted(tag) == list("abcdefgh"[: len(shape)]):
            order = [ord(letter) - ord("a") for letter in tag]
            strides = [math.prod(shape[later] for later in order[order.index(i) + 1 :]) for i in range(len(shape))]
        return layout(dtype, shape, strides if len(strides) == len(shape) else ())

    def step(self, op: str, shape: Sequence[int], others: dict[str, Json | None] | None = None, **attrs: Any) -> Step:
        inputs = {"input": self.tensor("src", shape), **(others or {})}
        applies_if(inputs["input"], "a line that names no source")
        return Step(op, {name: each for name, each in inputs.items() if each}, attrs=attrs)


def window(primitive: Primitive) -> tuple[dict[str, list[int]], list[int]]:
    """Its arguments, and on each axis how far the last window ends before the padding does."""
    kernel, stride, padding = (primitive.along(letter) for letter in "ksp")
    dilation = [gap + 1 for gap in primitive.along("d")] or [1] * len(kernel)
    large, small = (primitive.along(each) for each in ("oi" if primitive.kind == "deconvolution" else "io"))
    axes = zip(large, small, kernel, stride, padding, dilation, strict=True)
    spare = [n + 2 * p - (m - 1) * s - (k - 1) * d - 1 for n, m, k, s, p, d in axes]
    return {"stride": stride, "padding": padding, "dilation": dilation}, spare


def convolution(primitive: Primitive) -> Step:
    attrs, spare = window(primitive)
    applies_if(all(0 <= left < stride for left, stride in zip(spare, attrs["stride"], strict=True)), UNEVEN)
    sizes, groups = primitive.sizes, primitive.sizes.get("g", 1)
    is_transposed = primitive.kind == "deconvolution"
    first, second = ("ic", "oc") if is_transposed else ("oc", "ic")
    weight = primitive.tensor("wei", [sizes[first], sizes[second] // groups, *primitive.along("k")])
    if weight and is_transposed:
        weight.pop("strides", None)  # oneDNN has its first two axes the other way round.
    others = {"weight": weight, "bias": primitive.tensor("bia", [sizes["oc"]])}
    if is_transposed:
        return primitive.step("conv_transpose", primitive.image, others, groups=groups, output_padding=spare, **attrs)
    return primitive.step("conv", primitive.image, others, groups=groups, **attrs)


def pooling(primitive: Primitive) -> Step:
    attrs, spare = window(primitive)
    axes = list(zip(spare, attrs["stride"], strict=True))
    ceil_mode = min(spare) < 0
    applies_if(all(-stride < left <= 0 if ceil_mode else left < stride for left, stride in axes), UNEVEN)
    shared: Json = {"kernel_size": primitive.along("k"), "ceil_mode": ceil_mode}
    if primitive.algorithm == "pooling_max":
        return primitive.step("max_pool", primitive.image, None, **attrs, **shared)
    applies_if(set(attrs.pop("dilation")) == {1}, "a dilated average")
    shared["count_include_pad"] = "include" in primitive.algorithm
    applies_if(not (ceil_mode and shared["count_include_pad"]), UNEVEN)
    return primitive.step("avg_pool", primitive.image, None, **attrs, **shared)


def inner_product(primitive: Primitive) -> Step:
    rows, columns, inner = primitive.sizes["mb"], primitive.sizes["oc"], math.prod(primitive.image[1:])
    others = {"weight": primitive.tensor("wei", [columns, inner]), "bias": primitive.tensor("bia", [columns])}
    return primitive.step("linear", [rows, inner], others)


def matmul(primitive: Primitive) -> Step:
    left, right = primitive.shapes[:2]
    other, bias = primitive.tensor("wei", right), primitive.tensor("bia", right[-1:])
    if not bias or not other:
        return primitive.step("matmul", left, {"other": other})
    applies_if(math.prod(right[:-2]) == 1, "a batch of products with a bias")
    strides = other.get("strides", [right[-1], 1])[::-1][:2]
    return primitive.step("linear", left, {"weight": layout(other["dtype"], right[::-1][:2], strides), "bias": bias})


def eltwise(primitive: Primitive) -> Step:
    name, shape = primitive.algorithm.removeprefix("eltwise_"), primitive.shapes[0]
    alpha, beta = (float(primitive.options.get(each, 0)) for each in ("alpha", "beta"))
    if name.startswith("gelu"):
        return primitive.step("gelu", shape, approximate="tanh" if name == "gelu_tanh" else "none")
    if name == "elu":
        return primitive.step("elu", shape, alpha=alpha)
    if name in ("clip", "clip_v2"):
        return primitive.step("hardtanh", shape, min_val=alpha, max_val=beta)
    applies_if(name in ELTWISE and alpha == {"relu": 0, "swish": 1}.get(name, alpha), NO_SUCH_OP)
    return primitive.step(ELTWISE[name], shape)


def softmax(primitive: Primitive) -> Step:
    is_log = "log" in primitive.algorithm or primitive.kind == "logsoftmax"
    return primitive.step(
        "log_softmax" if is_log else "softmax", primitive.shapes[0], dim=int(primitive.options["axis"])
    )


def binary(primitive: Primitive) -> Step:
    op = "add" if primitive.kind == "sum" else primitive.algorithm.removeprefix("binary_").replace("max", "maximum")
    applies_if(op in ("add", "sub", "mul", "div", "maximum"), NO_SUCH_OP)
    shape, other = (primitive.shapes * 2)[:2]
    applies_if(not primitive.tensor("src", shape, 2), "a sum of other than two inputs")
    return primitive.step(op, shape, {"other": primitive.tensor("src", other, 1)})


def normalization(primitive: Primitive) -> Step:
    flags = primitive.options.get("flags", "")
    applies_if(set(flags) <= set("GSCH" if primitive.kind == "batch_normalization" else "SCH"), "a fused norm")
    shape = primitive.shapes[0] if primitive.kind == "layer_normalization" else primitive.image
    vector = layout("f32", shape[-1:] if primitive.kind == "layer_normalization" else shape[1:2])
    wanted = {"weight": "SC", "bias": "SH", "running_mean": "G", "running_var": "G"}
    others: dict[str, Json | None] = {name: vector for name, letters in wanted.items() if set(letters) & set(flags)}
    if primitive.kind == "layer_normalization":
        return primitive.step("layer_norm", shape, others, normalized_shape=shape[-1])
    if primitive.kind == "group_normalization":
        return primitive.step("group_norm", shape, others, num_groups=primitive.sizes["g"])
    return primitive.step("batch_norm", shape, others, training="G" not in flags)


def reduction(primitive: Primitive) -> Step:
    op = primitive.algorithm.removeprefix("reduction_").replace("max", "amax")
    applies_if(op in ("sum", "mean", "amax"), NO_SUCH_OP)
    shape, reduced = primitive.shapes
    return primitive.step(op, shape, dim=[i for i, size in enumerate(reduced) if size == 1], keepdim=True)


def resampling(primitive: Primitive) -> Step:
    size = primitive.along("o")
    mode = ("linear", "bilinear", "trilinear")[len(size) - 1] if "linear" in primitive.algorithm else "nearest-exact"
    return primitive.step("interpolate", primitive.image, size=size, mode=mode)


def lrn(primitive: Primitive) -> Step:
    applies_if(primitive.algorithm == "lrn_across_channels", NO_SUCH_OP)
    beta = float(primitive.problem.partition("beta")[2])
    return primitive.step("local_response_norm", primitive.image, size=primitive.sizes["ls"], beta=beta)


CONVERSIONS: dict[str, Callable[[Primitive], Step]] = {
    **{each.__name__: each for each in (convolution, pooling, inner_product, matmul, eltwise, softmax, binary)},
    **{each.__name__: each for each in (reduction, resampling, lrn)},
    **{f"{kind}_normalization": normalization for kind in ("batch", "layer", "group")},
    **{"deconvolution": convolution, "logsoftmax": softmax, "sum": binary},
}
GRADIENTS = {"backward_data": ["input"], "backward_weights": ["weight"], "backward": True}


def read_line(fields: list[str], writer: SuiteWriter) -> None:
    _engine, kind, _implementation, propagation, memories, attributes, auxiliary, problem, _time = fields
    kind = kind.removesuffix("_v2")
    options = dict(word.split(":", 1) for word in auxiliary.split() if ":" in word)
    primitive = Primitive(kind, MEMORY.findall(memories), options, problem)
    try:
        applies_if(kind in CONVERSIONS, NO_SUCH_OP)
        step = CONVERSIONS[kind](primitive)
    except NotExpressed as why:
        writer.leave_out(primitive.algorithm or kind, kind, kind not in ("reorder", "concat", "shuffle"), why)
        return
    entry = writer.add(kind, kind, True, step.op, step.inputs, step.attrs)
    if entry.case and propagation in GRADIENTS:
        entry.case["backward"] = GRADIENTS[propagation]
    for fused in re.findall(r"attr-(post-ops|o?scales?|zero-points)", attributes):
        writer.leave_out(f"attr-{fused}", kind, True, NotExpressed("work that is fused to another op"))


def capture_log(text: str, writer: SuiteWriter) -> None:
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):
        if not (found := EXECUTED.search(line)):
            continue
        if found[1] == "graph,":
            writer.leave_out("a partition", "graph", True, NotExpressed("work that is fused to another op"))
            continue
        try:
            read_line(found[2].split(","), writer)
        except (ValueError, LookupError, ArithmeticError):
            # A log may end in the middle of a line, and threads may print into each other's.
            writer.leave_out("a line", f"line {number}", True, NotExpressed("text that is cut short or garbled"))
    if not writer.entries and not writer.coverage.ignored:
        raise Invalid("the log has no `exec` line; run the program with ONEDNN_VERBOSE=1")
