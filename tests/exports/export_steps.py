"""Usage: export_steps.py FOLDER

Exports small models on which an importer easily gets the gradient wrong, each as a folder with
model.onnx, a batch in x.npy and y.npy, and in expected.safetensors the state_dict after one step of
SGD on it. The tests keep these in tests/core/onnx/cases.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

from keep import strip

Forward = Callable[[Any, Tensor], Tensor]


class Model(nn.Module):
    """A dense layer, whose output goes through `function`, and any other members."""

    def __init__(self, function: Forward, **members: Any) -> None:
        super().__init__()
        self.function = function
        self.low = nn.Linear(4, 4)
        for name, member in members.items():
            if type(member) is Tensor:
                self.register_buffer(name, member)
            else:
                setattr(self, name, member)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self, self.low(x)).flatten(1)


def full(value: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.full(shape, value))


def square(weight: Tensor) -> nn.Module:
    layer = nn.Linear(4, 4, bias=False)
    layer.weight = nn.Parameter(weight)
    return layer


def cell_loop(m: Any, h: Tensor) -> Tensor:
    state = torch.zeros_like(h[:, :2])
    for step in (h[:, :2], h[:, 2:]):
        state = torch.tanh(m.entering(step) + m.returning(state))
    return state


def models() -> dict[str, tuple[str, Model]]:
    """By name: the exporter, and the model."""
    torch.manual_seed(0)
    return {
        "elu-alpha": ("old", Model(lambda m, h: F.elu(h, 0.3))),
        "names-of-operations": ("old", Model(lambda m, h: h * m.t + m.embedding, t=full(2.0),
                                             embedding=full(0.0, 4))),
        "bound-that-trains": ("old", Model(lambda m, h: h.clamp(max=m.top), top=full(0.1))),
        "clamp-on-its-bound": ("old", Model(lambda m, h: h + m.p.clamp(min=0), p=full(0.0, 4))),
        "equal-maxima": ("old", Model(lambda m, h: h + torch.maximum(m.a, m.b), a=full(1.0, 4),
                                      b=full(1.0, 4))),
        "large-mask": ("old", Model(lambda m, h: torch.maximum(
            h.masked_fill(h < 0, torch.finfo().min), h / 2))),
        "exponent-that-trains": ("old", Model(lambda m, h: h.sigmoid() ** m.p, p=full(3.0, 1))),
        "norm-of-zero": ("old", Model(lambda m, h: h + F.normalize(F.relu(h - 9)))),
        "floor-of-a-quotient": ("old", Model(lambda m, h: h + (h.abs().ceil() * 41 / 41).floor())),
        "symmetric-matrix": ("old", Model(lambda m, h: h @ m.mix.weight, mix=square(torch.eye(4)))),
        "mask-of-ones": ("old", Model(lambda m, h: F.linear(h, m.mix.weight * m.gate),
                                      mix=square(torch.randn(4, 4)), gate=full(1.0, 4, 4))),
        "kernel-with-its-own-name": ("old", Model(lambda m, h: F.conv1d(h[:, None], m.taps),
                                                  taps=full(0.5, 2, 1, 2))),
        "cell-written-out": ("old", Model(cell_loop, entering=nn.Linear(2, 2),
                                          returning=nn.Linear(2, 2, bias=False))),
        "norm-over-two-axes": ("old", Model(lambda m, h: m.norm(h.view(-1, 2, 2)),
                                            norm=nn.LayerNorm([2, 2]))),
        "fixed-kernel": ("new", Model(lambda m, h: F.conv1d(h[:, None], m.blur),
                                      blur=torch.full((1, 1, 2), 0.5))),
        "straight-through": ("new", Model(lambda m, h: h + (h.round() - h).detach())),
        "nan-to-num": ("new", Model(lambda m, h: h + torch.nan_to_num(h.detach().log()))),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name, (exporter, model) in models().items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        x = torch.randn(4, 4)
        options: dict[str, Any] = ({"optimize": False, "external_data": False} if exporter == "new"
                                   else {"dynamo": False, "do_constant_folding": False})
        torch.onnx.export(model.eval(), (x[:1],), folder / "model.onnx", input_names=["x"],
                          verbose=False, **options)
        onnx.save(strip(onnx.load(folder / "model.onnx")), folder / "model.onnx")
        y = torch.randn_like(model(x))
        F.mse_loss(model(x), y).backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
        np.save(folder / "x.npy", x.numpy())
        np.save(folder / "y.npy", y.numpy())
        save_file(model.state_dict(), folder / "expected.safetensors")


if __name__ == "__main__":
    main()
