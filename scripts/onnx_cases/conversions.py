"""What each ONNX op means in opdiff's terms, which are PyTorch's."""

from collections.abc import Callable

import numpy as np
import spatial
from vector import DTYPES, Case, Vector, applies_if

Conversion = Callable[[Vector], Case]


def plain(op: str, names: str = "input") -> Conversion:
    return lambda vector: vector.case(op, names)


def reduction(op: str) -> Conversion:
    def convert(vector: Vector) -> Case:
        axes = vector.inputs[1].tolist() if 1 in vector.inputs else vector.attrs.get("axes")
        applies_if(axes or not vector.attrs.get("noop_with_empty_axes"), "a reduction over no axis")
        every_axis = list(range(vector.inputs[0].ndim))
        return vector.case(op, dim=axes or every_axis, keepdim=bool(vector.attrs.get("keepdims", 1)))

    return convert


def maximum(vector: Vector) -> Case:
    applies_if(len(vector.inputs) == 2, "a maximum of other than two inputs")
    return vector.case("maximum", "input other")


def clip(vector: Vector) -> Case:
    low, high = (str(vector.inputs[i].item()) if i in vector.inputs else end for i, end in ((1, "-inf"), (2, "inf")))
    return vector.case("hardtanh", min_val=low, max_val=high)


def cast(vector: Vector) -> Case:
    return vector.case("cast", dtype=DTYPES.get(vector.outputs[0].dtype.name))


def cumsum(vector: Vector) -> Case:
    applies_if(not vector.attrs.get("exclusive") and not vector.attrs.get("reverse"), "an exclusive or reversed cumsum")
    return vector.case("cumsum", dim=vector.inputs[1].item())


def cross_entropy(vector: Vector) -> Case:
    attrs = {name: vector.attrs[name] for name in ("reduction", "ignore_index") if name in vector.attrs}
    return vector.case("cross_entropy", "input target weight", **attrs)


def batch_norm(vector: Vector) -> Case:
    eps = vector.attrs.get("epsilon", 1e-5)
    # ONNX's running variance is the biased one and PyTorch's is not, so only the output is comparable in training.
    if vector.attrs.get("training_mode"):
        return vector.case("batch_norm", "input weight bias", eps=eps, training=True)
    return vector.case("batch_norm", "input weight bias running_mean running_var", eps=eps)


def layer_norm(vector: Vector) -> Case:
    shape = vector.inputs[0].shape[vector.attrs.get("axis", -1) :]
    return vector.case("layer_norm", "input weight bias", normalized_shape=shape, eps=vector.attrs.get("epsilon", 1e-5))


def instance_norm(vector: Vector) -> Case:
    groups = vector.inputs[0].shape[1]
    return vector.case("group_norm", "input weight bias", num_groups=groups, eps=vector.attrs.get("epsilon", 1e-5))


def local_response_norm(vector: Vector) -> Case:
    attrs = {"k" if name == "bias" else name: value for name, value in vector.attrs.items()}
    return vector.case("local_response_norm", **attrs)


def gemm(vector: Vector) -> Case:
    applies_if(vector.attrs.get("alpha", 1) == vector.attrs.get("beta", 1) == 1, "a Gemm with alpha or beta")
    case = vector.case("linear", "input weight bias")
    if vector.attrs.get("transA"):
        case.inputs["input"] = case.inputs["input"].T
    if not vector.attrs.get("transB"):
        case.inputs["weight"] = case.inputs["weight"].T
    if "bias" in case.inputs:
        columns = vector.outputs[0].shape[1]
        applies_if(case.inputs["bias"].size in (1, columns), "a Gemm whose bias is a matrix")
        case.inputs["bias"] = np.broadcast_to(case.inputs["bias"].ravel(), columns)
    return case


def concat(vector: Vector) -> Case:
    return vector.case("cat", " ".join(f"tensors_{i}" for i in vector.inputs), dim=vector.attrs["axis"])


def transpose(vector: Vector) -> Case:
    return vector.case("permute", dims=vector.attrs.get("perm", list(range(vector.inputs[0].ndim))[::-1]))


def indexed(op: str, names: str) -> Conversion:
    def convert(vector: Vector) -> Case:
        applies_if(vector.inputs[1].min() >= 0, "negative indices")
        applies_if(op != "scatter_add" or vector.attrs.get("reduction") == "add", "a scatter that does not add")
        return vector.case(op, names, dim=vector.attrs.get("axis", 0))

    return convert


def top_k(vector: Vector) -> Case:
    largest = bool(vector.attrs.get("largest", 1))
    case = vector.case("topk", k=vector.inputs[1].item(), dim=vector.attrs.get("axis", -1), largest=largest)
    case.outputs = dict(zip(("values", "indices"), vector.outputs, strict=True))
    return case


CONVERSIONS: dict[str, Conversion] = {
    **{name: plain(name.lower()) for name in ("Relu", "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Erf", "Softplus")},
    **{name: plain(name.lower(), "input other") for name in ("Add", "Sub", "Mul", "Div", "MatMul")},
    "Elu": lambda v: v.case("elu", alpha=v.attrs.get("alpha", 1)),
    "Clip": clip,
    "Cast": cast,
    "Pow": plain("pow", "input exponent"),
    "Max": maximum,
    "Where": plain("where", "condition input other"),
    "ReduceSum": reduction("sum"),
    "ReduceMean": reduction("mean"),
    "ReduceMax": reduction("amax"),
    "ReduceLogSumExp": reduction("logsumexp"),
    "ArgMax": lambda v: v.case("argmax", dim=v.attrs.get("axis", 0), keepdim=bool(v.attrs.get("keepdims", 1))),
    "CumSum": cumsum,
    "Softmax": lambda v: v.case("softmax", dim=v.attrs.get("axis", -1)),
    "LogSoftmax": lambda v: v.case("log_softmax", dim=v.attrs.get("axis", -1)),
    "SoftmaxCrossEntropyLoss": cross_entropy,
    "BatchNormalization": batch_norm,
    "LayerNormalization": layer_norm,
    "InstanceNormalization": instance_norm,
    "LRN": local_response_norm,
    "Gemm": gemm,
    "Concat": concat,
    "Transpose": transpose,
    "GatherElements": indexed("gather", "input index"),
    "ScatterElements": indexed("scatter_add", "input index src"),
    "TopK": top_k,
    "Conv": spatial.conv,
    "ConvTranspose": spatial.conv_transpose,
    "MaxPool": spatial.max_pool,
    "AveragePool": spatial.avg_pool,
    "GlobalAveragePool": lambda v: v.case("adaptive_avg_pool", output_size=1),
    "GlobalMaxPool": lambda v: v.case("adaptive_max_pool", output_size=1),
    "Resize": spatial.resize,
    "Pad": spatial.pad,
    "GridSample": spatial.grid_sample,
}
