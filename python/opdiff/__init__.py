"""Test a kernel that is written in Python, or called from it, against opdiff's references."""

from .call import Call, current_call, output
from .capturing.block import capture
from .checking import CheckFailed, Report, check
from .definition import Shaped, defines
from .errors import Invalid, Unsupported
from .kernel import implements, per_axis

__all__ = [
    "Call",
    "CheckFailed",
    "Invalid",
    "Report",
    "Shaped",
    "Unsupported",
    "capture",
    "check",
    "current_call",
    "defines",
    "implements",
    "output",
    "per_axis",
]
