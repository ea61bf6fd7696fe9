"""Usage: export_torch.py FOLDER [MODEL...]

Exports each model with both of PyTorch's exporters, with and without the flags that keep the
names, as FOLDER/MODEL.WAY.onnx. Beside them go an input, its output and the state_dict, for
compare.py. Needs torch, torchvision, onnx, onnxscript and safetensors.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

from torch_models import MODELS, build, examples

# By name: the batch size at export, and the arguments. Those named "kept" keep the names.
WAYS: dict[str, tuple[int, dict[str, Any]]] = {
    "old_kept": (1, {"dynamo": False, "do_constant_folding": False}),
    "old_kept_free": (2, {"dynamo": False, "do_constant_folding": False, "opset_version": 14,
                          "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}),
    "old": (2, {"dynamo": False}),
    "new_kept": (1, {"dynamo": True, "optimize": False}),
    "new_kept_free": (2, {"dynamo": True, "optimize": False,
                          "dynamic_shapes": ({0: torch.export.Dim.AUTO},)}),
    "new": (2, {"dynamo": True}),
}
# These take long to export, and hold nothing that depends on the batch size.
LARGE = ("resnet18", "mobilenet_v2")


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        model, x = build(name), examples(name, 3)
        np.save(folder / f"{name}.input.npy", x.numpy())
        np.save(folder / f"{name}.output.npy", model(x).detach().numpy())
        save_file({key: value.clone() for key, value in model.state_dict().items()},
                  folder / f"{name}.safetensors")
        for way, (batch, options) in WAYS.items():
            if name in LARGE and way.endswith("free"):
                continue
            try:
                torch.onnx.export(model, (x[:batch],), folder / f"{name}.{way}.onnx",
                                  verbose=False, **options)
            except Exception as error:
                print(f"PyTorch cannot export {name} as {way}: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main()
