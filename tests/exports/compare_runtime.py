"""Usage: compare_runtime.py FOLDER

For each model that onnx_export_test left in FOLDER, checks that it passes ONNX's checker and that
onnxruntime gives Thaw's own predictions to 1e-4.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TOLERANCE = 1e-4


def difference(case: Path) -> float:
    onnx.checker.check_model(case / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(case / "model.onnx", options)
    inputs = {each.name: np.load(case / f"{each.name}.npy").astype(
        np.int64 if each.type == "tensor(int64)" else np.float32) for each in model.get_inputs()}
    [found], expected = model.run(None, inputs), np.load(case / "output.npy")
    if found.shape != expected.shape:
        raise ValueError(f"expected the shape {expected.shape}, found {found.shape}")
    return float((np.abs(found - expected) / np.maximum(1, np.abs(expected))).max())


def main() -> int:
    errors = []
    for case in sorted(Path(sys.argv[1]).iterdir()):
        try:
            errors.append(difference(case))
        except Exception as error:
            errors.append(np.inf)
            print(error)
        if not errors[-1] <= TOLERANCE:
            print(f"{case.name} differs by {errors[-1]:.2g}")
    print(f"{len(errors)} models; the largest difference is {np.max(errors):.2g}")
    return 0 if np.max(errors) <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
