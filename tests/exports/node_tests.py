"""Usage: node_tests.py THAW [PATTERN]

Runs the node tests that come with the ONNX package through `thaw import` and `thaw predict`. Each
must give its expected outputs or be refused. A test with several inputs is also run with all but
the first as initializers, which is how weights, shapes and axes come in real models.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

Array: TypeAlias = NDArray[Any]
TESTS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
# Relative: the tests' own, and one last digit of the short floats.
TOLERANCES = {"float16": 2e-3, "bfloat16": 1.6e-2}


class Refused(Exception):
    pass


class Mismatch(Exception):
    pass


def run(*command: str | Path) -> str:
    result = subprocess.run(command, text=True, check=False, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, timeout=300)
    if result.returncode == 2:
        raise Refused(result.stdout)
    if result.returncode != 0:
        raise Mismatch(f"{command[1]} ended with status {result.returncode}: {result.stdout}")
    return result.stdout


def same(found: Array, expected: Array) -> bool:
    """Thaw's outputs have the examples first, wherever the model has them."""
    count, tolerance = len(found), TOLERANCES.get(expected.dtype.name, 1e-3)
    each = expected.size // count
    return found.size == expected.size and any(
        np.allclose(found.ravel(), expected.astype(float).reshape(outer, count, -1)
                    .swapaxes(0, 1).ravel(), rtol=tolerance, atol=1e-5, equal_nan=True)
        for outer in range(1, each + 1) if each % outer == 0)


def compare(thaw: Path, model: onnx.ModelProto, test: Path, folder: Path) -> None:
    def tensor(name: str) -> Array:
        return numpy_helper.to_array(onnx.load_tensor(test / "test_data_set_0" / f"{name}.pb"))

    onnx.save(model, folder / "model.onnx")
    said = run(thaw, "import", folder / "model.onnx", "--to", folder)
    arguments = []
    fields = re.findall(r"^  input +(\S+) +\[(.*)\]", said, re.MULTILINE)
    for number, (field, sizes) in enumerate(fields):
        x = tensor(f"input_{number}").astype(np.float32)
        if x.ndim == len(re.findall(r"\d+", sizes)):
            x = x[None]
        elif x.ndim > 1 and "batch on its second axis" in said:
            x = x.swapaxes(0, 1)
        np.save(folder / f"{number}.npy", x)
        arguments += ["--input", f"{field}={folder / f'{number}.npy'}"]
    kept = [number for number, output in enumerate(model.graph.output)
            if f'"{output.name}" is left out' not in said]
    layers = re.findall(r"^  output +(\S+)", said, re.MULTILINE)
    for number, layer in zip(kept, layers, strict=True):
        answer = folder / f"output_{number}.npy"
        if layer in dict(fields):
            continue
        run(thaw, "predict", folder / "experiment.toml", *arguments, "--output", layer,
            "--to", answer)
        found, expected = np.load(answer), tensor(f"output_{number}")
        if not same(found, expected):
            raise Mismatch(f"output {number} is {found.ravel()[:6]}, not {expected.ravel()[:6]}")


def variants(test: Path) -> dict[str, onnx.ModelProto]:
    model = onnx.load(test / "model.onnx")
    inputs = model.graph.input
    if len(inputs) < 2 or not all(each.type.HasField("tensor_type") for each in inputs):
        return {test.name: model}
    stored = onnx.load(test / "model.onnx")
    for number in range(1, len(inputs)):
        stored.graph.initializer.append(
            onnx.load_tensor(test / "test_data_set_0" / f"input_{number}.pb"))
        stored.graph.initializer[-1].name = inputs[number].name
    del stored.graph.input[1:]
    return {test.name: model, f"{test.name} with initializers": stored}


def main() -> int:
    thaw = Path(sys.argv[1]).resolve()
    verdicts: Counter[str] = Counter()
    for test in sorted(TESTS.glob(f"test_{sys.argv[2] if len(sys.argv) > 2 else '*'}")):
        for name, model in variants(test).items():
            with tempfile.TemporaryDirectory() as folder:
                try:
                    compare(thaw, model, test, Path(folder))
                    verdicts["match"] += 1
                except Refused:
                    verdicts["are refused"] += 1
                except Mismatch as mismatch:
                    verdicts["differ"] += 1
                    print(f"{name}: {mismatch}", flush=True)
    print(", ".join(f"{verdicts[key]} {key}" for key in ("match", "are refused", "differ")))
    return 1 if verdicts["differ"] or not verdicts["match"] else 0


if __name__ == "__main__":
    sys.exit(main())
