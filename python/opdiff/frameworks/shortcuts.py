"""Tables of the ops in which a framework takes a numeric shortcut."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..call import Call

CONVOLUTIONS = ("conv", "conv_transpose")
ATTENTIONS = ("scaled_dot_product_attention", "varlen_attention", "paged_attention")
PRODUCTS = ("matmul", "linear", "affine_grid", "spatial_transformer", *ATTENTIONS)


@dataclass(frozen=True)
class Ops:
    always: str = ""
    in_backward: str = ""

    def include(self, call: Call) -> bool:
        return call.op in self.always.split() or (call.backward and call.op in self.in_backward.split())


def listed_for(call: Call, table: Mapping[str, Ops]) -> list[str]:
    return [allowance for allowance, ops in table.items() if ops.include(call)]
