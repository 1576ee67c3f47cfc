"""All that needs a GPU, most important first."""

from dataclasses import dataclass

from .checks import Action, benchmark, cases
from .detectors import detectors
from .recordings import recordings


@dataclass(frozen=True)
class Check:
    """One row of the table."""

    subject: str
    work: str
    weight: int
    """Its share of the time. Those of the default steps add up to the default's seconds."""
    action: Action


@dataclass(frozen=True)
class Step:
    name: str
    checks: list[Check]
    by_default: bool = True


def on_both(work: str, arguments: str, cuda: int, cudnn: int, side_by_side: bool = True) -> list[Check]:
    """Each in a run of its own, so that neither can take the other's time."""
    return [
        Check(f"`{backend}`", work, weight, cases(f"{arguments} --backend {backend}", side_by_side))
        for backend, weight in (("cuda", cuda), ("cudnn", cudnn))
    ]


def example(name: str, file: str, op: str, weight: int) -> Check:
    action = cases(f"{{cases}}/smoke --op {op} --backend {file}", side_by_side=False)
    return Check(f"the {name} example", f"`smoke` for `{op}`", weight, action)


def framework(backend: str, work: str, arguments: str, weight: int) -> Check:
    return Check(f"`{backend}`", work, weight, cases(f"{arguments} --backend {backend}", expects_findings=True))


def speed(table: str, work: str, weight: int) -> Check:
    return Check("`cuda` beside PyTorch", work, weight, benchmark(table))


FOUNDING = cases("{cases}/large/founding.json --filter spatial-transformer-2^29-channels --backend cuda", False)
ENGINES = cases("{here}/kernels.json --op conv --op conv_transpose --backend cudnn:all")

STEPS = [
    Step("smoke", on_both("`smoke` and `regressions`", "{cases}/smoke {cases}/regressions", 15, 20)),
    Step("detectors", [Check("the memory checks", "planted faults", 20, detectors)]),
    Step("odd", on_both("`odd`", "{cases}/odd", 50, 45)),
    Step("models", on_both("`models`", "{cases}/models", 25, 30)),
    Step("recordings", [Check(f"`{each}`", "recordings", 8, recordings(each)) for each in ("cuda", "cudnn")]),
    Step("large", on_both("`large --tag quick`", "{cases}/large --tag quick", 25, 15, side_by_side=False)),
    Step("72gib", [Check("`cuda`", "the 72 GiB case", 14, FOUNDING)]),
    Step("engines", [Check("`cudnn:all`", "small convolutions", 25, ENGINES)]),
    Step(
        "examples",
        [
            example("CUDA", "{plugins}/matmul.so", "matmul", 5),
            example("Triton", "{examples}/triton_matmul.py", "matmul", 20),
        ],
    ),
    Step("live", [framework("torch:cuda", "the live field reports", "{cases} --tag live", 55)]),
    Step("bench", [speed("kernels", "the kernels' speed", 70)]),
    Step(
        "speed",
        [
            speed("small", "small cases a second", 100),
            speed("models", "the time to check `models`", 100),
            speed("huge", "`tanh` past 2^32 elements", 100),
        ],
        by_default=False,
    ),
    Step("torch", [framework("torch:cuda", "`smoke`", "{cases}/smoke", 100)], by_default=False),
    Step("jax", [framework("jax:gpu", "`smoke`", "{cases}/smoke", 200)], by_default=False),
    Step("cupy", [example("CuPy", "{examples}/cupy_softmax.py", "softmax", 20)], by_default=False),
]
