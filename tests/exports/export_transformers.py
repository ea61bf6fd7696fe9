"""Usage: export_transformers.py FOLDER [MODEL...]

Exports small classifiers of the Transformers package, with random weights, as
FOLDER/MODEL.WAY.onnx. Beside them go an input, its output and the state_dict, for compare.py.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from torch import Tensor, nn

# By name: the batch size at export, and the arguments.
OLD = {"dynamo": False, "do_constant_folding": False, "input_names": ["x"]}
NEW = {"dynamo": True, "optimize": False}
WAYS: dict[str, tuple[int, dict[str, Any]]] = {
    "old_kept": (1, OLD),
    "old_kept_three": (3, OLD),
    "old_kept_free": (2, {**OLD, "dynamic_axes": {"x": {0: "batch"}}}),
    "old": (2, {"dynamo": False}),
    "new_kept": (1, NEW),
    "new_kept_two": (2, NEW),
    "new_kept_free": (2, {**NEW, "dynamic_shapes": ({0: torch.export.Dim.AUTO},)}),
    "new": (2, {"dynamo": True}),
}
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "num_labels": 3,
         "initializer_range": 0.5}
WORDS = {"vocab_size": 20, "max_position_embeddings": 8, "pad_token_id": 0}


class Classifier(nn.Module):
    """Gives the logits alone. Tokens that are 0 are padding."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Any:
        if x.is_floating_point():
            return self.model(x).logits
        return self.model(x, attention_mask=x > 0).logits


def build(name: str) -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    x = torch.randint(1, 20, (4, 5))
    x[1, 3:] = x[3, 1:] = 0
    model: nn.Module
    if name == "bert":
        model = transformers.BertForSequenceClassification(
            transformers.BertConfig(intermediate_size=16, **WORDS, **SIZES))
    elif name == "gpt2":
        model = transformers.GPT2ForSequenceClassification(
            transformers.GPT2Config(use_cache=False, **WORDS, **SIZES))
    else:
        model = transformers.ViTForImageClassification(
            transformers.ViTConfig(intermediate_size=16, image_size=8, patch_size=4, **SIZES))
        x = torch.randn(4, 3, 8, 8)
    return Classifier(model).eval(), x


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or ("bert", "gpt2", "vit"):
        model, x = build(name)
        np.save(folder / f"{name}.input.npy", x.numpy())
        np.save(folder / f"{name}.output.npy", model(x).detach().numpy())
        save_file({key: value.clone() for key, value in model.state_dict().items()},
                  folder / f"{name}.safetensors")
        for way, (batch, options) in WAYS.items():
            try:
                torch.onnx.export(model, (x[:batch],), folder / f"{name}.{way}.onnx",
                                  verbose=False, **options)
            except Exception as error:
                print(f"PyTorch cannot export {name} as {way}: {str(error)[:200]}", flush=True)


if __name__ == "__main__":
    main()
