"""What each ONNX op means in opdiff's terms, which are PyTorch's."""

import math
from collections.abc import Callable

import numpy as np

from ..loan import dtype_name
from . import onnx_products as products
from . import onnx_quantization as quantization
from . import onnx_spatial as spatial
from .onnx_attention import attention
from .onnx_node import Node
from .step import NO_SUCH_DTYPE, NO_SUCH_OP, Array, Step, applies_if

Conversion = Callable[[Node], Step]


def is_real(array: Array) -> bool:
    return "float" in array.dtype.name and array.itemsize > 1


def plain(op: str, names: str = "input") -> Conversion:
    return lambda node: node.step(op, names)


def reduction(op: str) -> Conversion:
    def convert(node: Node) -> Step:
        axes = node.inputs[1].tolist() if 1 in node.inputs else node.attrs.get("axes")
        applies_if(axes or not node.attrs.get("noop_with_empty_axes"), "a reduction over no axis")
        every_axis = list(range(node.inputs[0].ndim))
        return node.step(op, dim=axes or every_axis, keepdim=bool(node.attrs.get("keepdims", 1)))

    return convert


def softmax(op: str) -> Conversion:
    def convert(node: Node) -> Step:
        if node.opset >= 13:
            return node.step(op, dim=node.attrs.get("axis", -1))
        # Until then it ran over all the axes from `axis` on.
        shape = node.inputs[0].shape
        axis = node.attrs.get("axis", 1) % len(shape)
        rows = (*shape[:axis], math.prod(shape[axis:]))
        return Step(op, {"input": node.inputs[0].reshape(rows)}, {"output": node.outputs[0].reshape(rows)}, {"dim": -1})

    return convert


def reciprocal(node: Node) -> Step:
    return Step(
        "div", {"input": np.ones((), node.inputs[0].dtype), "other": node.inputs[0]}, {"output": node.outputs[0]}
    )


def total(node: Node) -> Step:
    applies_if(len(node.inputs) == 2, "a sum of other than two inputs")
    return node.step("add", "input other")


def power(node: Node) -> Step:
    step = node.step("pow", "input exponent")
    base, exponent = node.inputs[0], node.inputs[1]
    # The result has the base's dtype, whichever the exponent has.
    if is_real(base) and np.array_equal(exponent.astype(base.dtype), exponent):
        step.inputs["exponent"] = exponent if exponent.dtype == base.dtype else exponent.astype(base.dtype)
    return step


def lookup(node: Node) -> Step:
    table, indices = node.inputs[0], node.inputs[1]
    applies_if(table.ndim == 2 and node.attrs.get("axis", 0) in (0, -2), "a Gather of other than a matrix's rows")
    applies_if(indices.min(initial=0) >= 0, "negative indices")
    return node.step("embedding", "weight input")


def maximum(node: Node) -> Step:
    applies_if(len(node.inputs) == 2, "a maximum of other than two inputs")
    return node.step("maximum", "input other")


def clip(node: Node) -> Step:
    low = float(node.inputs[1].item() if 1 in node.inputs else node.attrs.get("min", -math.inf))
    high = float(node.inputs[2].item() if 2 in node.inputs else node.attrs.get("max", math.inf))
    return node.step("hardtanh", min_val=low, max_val=high)


def cumsum(node: Node) -> Step:
    applies_if(not node.attrs.get("exclusive") and not node.attrs.get("reverse"), "an exclusive or reversed cumsum")
    return node.step("cumsum", dim=node.inputs[1].item())


def cross_entropy(node: Node) -> Step:
    attrs = {name: node.attrs[name] for name in ("reduction", "ignore_index") if name in node.attrs}
    return node.step("cross_entropy", "input target weight", **attrs)


def batch_norm(node: Node) -> Step:
    eps = node.attrs.get("epsilon", 1e-5)
    # ONNX's running variance is the biased one and PyTorch's is not, so only the output is comparable in training.
    if node.attrs.get("training_mode") or len(node.outputs) > 1:
        return node.step("batch_norm", "input weight bias", eps=eps, training=True)
    return node.step("batch_norm", "input weight bias running_mean running_var", eps=eps)


def layer_norm(node: Node) -> Step:
    shape = node.inputs[0].shape[node.attrs.get("axis", -1) :]
    return node.step("layer_norm", "input weight bias", normalized_shape=shape, eps=node.attrs.get("epsilon", 1e-5))


def rms_norm(node: Node) -> Step:
    shape = node.inputs[0].shape[node.attrs.get("axis", -1) :]
    return node.step("rms_norm", "input weight", normalized_shape=shape, eps=node.attrs.get("epsilon", 1e-5))


def rotary_embedding(node: Node) -> Step:
    attrs = {name: bool(value) if name == "interleaved" else value for name, value in node.attrs.items()}
    return node.step("rotary_embedding", "input cos_cache sin_cache position_ids", **attrs)


def group_norm(node: Node) -> Step:
    groups = node.attrs["num_groups"]
    return node.step("group_norm", "input weight bias", num_groups=groups, eps=node.attrs.get("epsilon", 1e-5))


def instance_norm(node: Node) -> Step:
    groups = node.inputs[0].shape[1]
    return node.step("group_norm", "input weight bias", num_groups=groups, eps=node.attrs.get("epsilon", 1e-5))


def local_response_norm(node: Node) -> Step:
    attrs = {"k" if name == "bias" else name: value for name, value in node.attrs.items()}
    return node.step("local_response_norm", **attrs)


def gemm(node: Node) -> Step:
    applies_if(node.attrs.get("alpha", 1) == node.attrs.get("beta", 1) == 1, "a Gemm with alpha or beta")
    step = node.step("linear", "input weight bias")
    if node.attrs.get("transA"):
        step.inputs["input"] = step.inputs["input"].T
    if not node.attrs.get("transB"):
        step.inputs["weight"] = step.inputs["weight"].T
    if "bias" in step.inputs:
        columns = node.outputs[0].shape[1]
        bias = step.inputs["bias"]
        applies_if(bias.size == 1 or bias.shape in ((columns,), (1, columns)), "a Gemm whose bias is a matrix")
        step.inputs["bias"] = np.broadcast_to(bias.ravel(), columns)
    return step


def concat(node: Node) -> Step:
    return node.step("cat", " ".join(f"tensors_{i}" for i in node.inputs), dim=node.attrs["axis"])


def transpose(node: Node) -> Step:
    return node.step("permute", dims=node.attrs.get("perm", list(range(node.inputs[0].ndim))[::-1]))


def indexed(op: str, names: str) -> Conversion:
    def convert(node: Node) -> Step:
        applies_if(node.inputs[1].min(initial=0) >= 0, "negative indices")
        applies_if(op != "scatter_add" or node.attrs.get("reduction") == "add", "a scatter that does not add")
        return node.step(op, names, dim=node.attrs.get("axis", 0))

    return convert


def top_k(node: Node) -> Step:
    largest = bool(node.attrs.get("largest", 1))
    k = node.inputs[1].item() if 1 in node.inputs else node.attrs["k"]
    in_order = bool(node.attrs.get("sorted", 1))
    step = node.step("topk", k=k, dim=node.attrs.get("axis", -1), largest=largest, sorted=in_order)
    step.outputs = dict(zip(("values", "indices"), node.outputs, strict=True))
    return step


CONVERSIONS: dict[str, Conversion] = {
    **{name: plain(name.lower()) for name in ("Relu", "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Erf", "Softplus")},
    **{name: plain(name.lower()) for name in ("Sin", "Cos", "Neg")},
    **{name: plain(name.lower(), "input other") for name in ("Add", "Sub", "Mul", "Div", "MatMul")},
    "Elu": lambda n: n.step("elu", alpha=n.attrs.get("alpha", 1)),
    "Clip": clip,
    "Cast": quantization.cast,
    "QuantizeLinear": quantization.quantize,
    "DequantizeLinear": quantization.dequantize,
    "Pow": power,
    "Reciprocal": reciprocal,
    "Sum": total,
    "Gelu": lambda n: n.step("gelu", approximate=n.attrs.get("approximate", "none")),
    "Max": maximum,
    "Where": plain("where", "condition input other"),
    "ReduceSum": reduction("sum"),
    "ReduceMean": reduction("mean"),
    "ReduceMax": reduction("amax"),
    "ReduceLogSumExp": reduction("logsumexp"),
    "ArgMax": lambda n: n.step("argmax", dim=n.attrs.get("axis", 0), keepdim=bool(n.attrs.get("keepdims", 1))),
    "CumSum": cumsum,
    "Softmax": softmax("softmax"),
    "LogSoftmax": softmax("log_softmax"),
    "SoftmaxCrossEntropyLoss": cross_entropy,
    "BatchNormalization": batch_norm,
    "LayerNormalization": layer_norm,
    "RMSNormalization": rms_norm,
    "RotaryEmbedding": rotary_embedding,
    "SwiGLU": lambda n: n.step("swiglu", "input other", alpha=n.attrs.get("alpha", 1)),
    "GroupNormalization": group_norm,
    "InstanceNormalization": instance_norm,
    "LRN": local_response_norm,
    "Gemm": gemm,
    "Attention": attention,
    "Concat": concat,
    "Transpose": transpose,
    "Gather": lookup,
    "GatherElements": indexed("gather", "input index"),
    "ScatterElements": indexed("scatter_add", "input index src"),
    "TopK": top_k,
    "MatMulInteger": products.matmul_integer,
    "ConvInteger": products.conv_integer,
    "Conv": spatial.conv,
    "ConvTranspose": spatial.conv_transpose,
    "MaxPool": spatial.max_pool,
    "AveragePool": spatial.avg_pool,
    "GlobalAveragePool": lambda n: n.step("adaptive_avg_pool", output_size=1),
    "GlobalMaxPool": lambda n: n.step("adaptive_max_pool", output_size=1),
    "Resize": spatial.resize,
    "Pad": spatial.pad,
    "GridSample": spatial.grid_sample,
}


def convert(node: Node) -> Step:
    """Raises NotExpressed."""
    applies_if(node.op in CONVERSIONS, NO_SUCH_OP)
    step = CONVERSIONS[node.op](node)
    applies_if(all(dtype_name(each.dtype) for each in [*step.inputs.values(), *step.outputs.values()]), NO_SUCH_DTYPE)
    if step.op in ("quantize", "dequantize") or (step.op == "cast" and step.inputs["input"].itemsize == 1):
        return step
    if step.op in ("int_matmul", "int_conv"):
        return step
    indices = ("input",) if step.op == "embedding" else ("index", "target", "condition", "position_ids", "attn_mask")
    numbers = [array for role, array in step.inputs.items() if role not in indices]
    applies_if(all(map(is_real, numbers)) and len({a.dtype for a in numbers}) == 1, "integer or mixed arithmetic")
    return step
