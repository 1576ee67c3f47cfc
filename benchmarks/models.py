"""Captures real models from Hugging Face, and runs their suites.

usage: python benchmarks/models.py [MODEL]... [--dtype f32|bf16]... [--backend NAME]... [--tokens N]

It needs `pip install transformers timm`, and downloads 1.3 GB the first time. A capture's time includes starting
Python and loading the model. Each row is one backend's run of one capture.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from built import PACKAGES, PROGRAM

MODELS = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "vit": "google/vit-base-patch16-224",
    "whisper": "openai/whisper-tiny",
    "resnet": "timm/resnet18.a1_in1k",
    "minilm": "Xenova/all-MiniLM-L6-v2",
}
TEXT = "The river had risen overnight, and by morning the ferry could no longer reach the landing on the far bank. "


def model_file(name: str) -> Path:
    hub = importlib.import_module("huggingface_hub")
    return Path(hub.hf_hub_download(MODELS[name], "onnx/model.onnx" if name == "minilm" else "model.safetensors"))


def capture_in_python(name: str, dtype_name: str, tokens: int, folder: str, outputs: bool) -> None:
    import torch

    import opdiff

    dtype = {"f32": torch.float32, "bf16": torch.bfloat16}[dtype_name]
    torch.manual_seed(0)
    image = torch.nn.functional.interpolate(torch.randn(1, 3, 28, 28), 224, mode="bicubic").to(dtype)
    inputs: dict[str, Any]
    if name == "resnet":
        import timm

        model, inputs = timm.create_model(f"hf-hub:{MODELS[name]}", pretrained=True).to(dtype), {"x": image}
    else:
        import transformers

        kind = {"smollm2": "CausalLM", "bert": "MaskedLM", "vit": "ImageClassification", "whisper": "SpeechSeq2Seq"}
        model = getattr(transformers, f"AutoModelFor{kind[name]}").from_pretrained(MODELS[name], dtype=dtype)
        inputs = {"pixel_values": image}
        if name != "vit":
            words = transformers.AutoTokenizer.from_pretrained(MODELS[name])(TEXT * tokens)["input_ids"]
            inputs = {"decoder_input_ids" if name == "whisper" else "input_ids": torch.tensor([words[:tokens]])}
        if name == "whisper":
            inputs["input_features"] = (0.5 * torch.randn(1, 80, 3000)).to(dtype)
    with torch.no_grad(), opdiff.capture(folder, outputs=outputs):
        model.eval()(**inputs)


@dataclass
class Cost:
    seconds: float
    processor_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s ({self.processor_seconds:.0f} s CPU), {self.peak_bytes / 2**20:.0f} MiB"


def measured(command: list[Any], log: Path) -> Cost:
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(PACKAGES), *sys.path]), "OPDIFF_PYTHON": sys.executable}
    start = time.monotonic()
    with log.open("w") as file:
        process = subprocess.Popen(command, env=env, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1) or "Traceback" in log.read_text():
        sys.exit(log.read_text())
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def measure(name: str, dtype: str, arguments: argparse.Namespace, folder: Path) -> None:
    suite, outputs = folder / "suite", "recorded" in arguments.backend
    source = model_file(name)
    command: list[Any] = [sys.executable, __file__, name, "--dtype", dtype, "--tokens", str(arguments.tokens)]
    command += ["--capture-into", suite, *(["--backend", "recorded"] if outputs else [])]
    if name == "minilm":
        outputs = outputs and dtype == "f32"
        command = [PROGRAM, "capture", source, "--out", suite, "--size", f"sequence_length={arguments.tokens}"]
        command += ["--outputs"] if outputs else ["--dtype", dtype]
    capture = measured(command, folder / "capture.log")
    account = (suite / "capture.txt").read_text().splitlines()
    size = sum(path.stat().st_size for path in suite.rglob("*")) / source.stat().st_size
    for backend in [each for each in arguments.backend if outputs or each != "recorded"]:
        report = folder / backend
        run = measured([PROGRAM, "run", suite, "--backend", backend, "--report", report], folder / f"{backend}.log")
        results = json.loads((report / "report.json").read_text())["results"]
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(each["verdict"] for each in results).items())
        calls = re.sub(" calls.*", "", account[0])
        print(f"| {name} | {dtype} | {calls} | {size:.2f} | {capture} | {backend} | {verdicts} | {run} |", flush=True)
    print(*(line for line in account if line.startswith(" ")), sep="\n", end="", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--dtype", action="append", choices=["f32", "bf16"])
    parser.add_argument("--backend", action="append", help="The default is cpu and torch:cpu.")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keeps the suites and the reports there.")
    parser.add_argument("--capture-into", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.backend = arguments.backend or ["cpu", "torch:cpu"]
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"there is no model {unknown.pop()}")
    if arguments.capture_into:
        outputs = "recorded" in arguments.backend
        capture_in_python(arguments.models[0], arguments.dtype[0], arguments.tokens, arguments.capture_into, outputs)
        return
    print(
        "| model | dtype | arithmetic calls that are cases | disk / model's file | capture | backend | verdicts | run |"
    )
    for name in arguments.models or MODELS:
        for dtype in arguments.dtype or ["f32", "bf16"]:
            with tempfile.TemporaryDirectory() as temporary:
                folder = (arguments.keep or Path(temporary)) / f"{name}-{dtype}"
                folder.mkdir(parents=True, exist_ok=True)
                measure(name, dtype, arguments, folder)


if __name__ == "__main__":
    main()
