#!/usr/bin/env python3
"""Imported models: a training step in Thaw beside the same in PyTorch, plain and compiled.

Run it with the Python that has PyTorch. Both use Adam on the squared error, in float32. PyTorch has
the fused optimizer and the better of its two memory layouts. They take turns, and each time is the
least of its turns.
"""
import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

# Without these PyTorch spends much of a step on page faults.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
EPOCH = 4  # Steps.
STEPS = 20


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.rnn, self.out = nn.LSTM(64, 256, 2, batch_first=True), nn.Linear(256, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.out(self.rnn(x)[0][:, -1])


class Encoder(nn.Module):
    def __init__(self, width: int = 128, heads: int = 4, depth: int = 4) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(
            nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", batch_first=True)
            for _ in range(depth)))
        self.out = nn.Linear(width, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.out(self.blocks(x).mean(1))


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(*(part for width in (inputs, outputs) for part in (
        nn.Conv2d(width, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU())))


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down, self.bottom = block(3, 16), block(16, 32)
        self.grow = nn.ConvTranspose2d(32, 16, 2, 2)
        self.up, self.out = block(32, 16), nn.Conv2d(16, 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        near = self.down(x)
        far = self.grow(self.bottom(nn.functional.max_pool2d(near, 2)))
        return self.out(self.up(torch.cat([near, far], 1)))


@dataclass
class Model:
    make: Callable[[], nn.Module]
    shape: tuple[int, ...]
    top: Sequence[str] = ()  # The last block and the head.


MODELS = {
    "resnet18": Model(lambda: torchvision.models.resnet18(num_classes=10), (32, 3, 64, 64),
                      ["layer4.1", "fc"]),
    "mobilenet2": Model(lambda: torchvision.models.mobilenet_v2(num_classes=10, dropout=0),
                        (32, 3, 64, 64)),
    "encoder": Model(Encoder, (32, 64, 128), ["blocks.3", "out"]),
    "lstm": Model(Recurrent, (32, 64, 64)),
    "unet": Model(UNet, (16, 3, 64, 64)),
}


def torch_timer(spec: Model, layout: torch.memory_format, compiled: bool, trained: Sequence[str],
                bfloat16: bool = False, steps: int = 6) -> Callable[[], float]:
    """The function returns the milliseconds of a step."""
    model, x = spec.make().to(memory_format=layout), torch.randn(spec.shape)
    x = x.contiguous(memory_format=layout)
    if trained:
        model.requires_grad_(False).eval()
        for name in trained:
            model.get_submodule(name).requires_grad_(True).train()
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad], 1e-4,
                                 fused=True)
    y, forward = torch.randn_like(model(x)), torch.compile(model) if compiled else model

    def take(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                output = forward(x)
            nn.functional.mse_loss(output.float(), y).backward()
            optimizer.step()
        return 1e3 * (time.perf_counter() - start) / count
    take(2)
    return lambda: take(steps)


def giga_operations(spec: Model) -> float:
    """Of a step's products, if all are plain sums: three times those of the forward pass."""
    with (torch.backends.mkldnn.flags(enabled=False), sdpa_kernel(SDPBackend.MATH),
          FlopCounterMode(display=False) as counter):
        spec.make()(torch.randn(spec.shape))
    return float(3e-9 * counter.get_total_flops())


class Imported:
    def __init__(self, thaw: str, spec: Model, folder: Path) -> None:
        model, x = spec.make().eval(), torch.randn(1, *spec.shape[1:])
        torch.onnx.export(model, (x,), folder / "model.onnx", input_names=["x"], dynamo=False,
                          do_constant_folding=False)
        subprocess.run([thaw, "import", folder / "model.onnx", "--to", folder / "m"], check=True,
                       capture_output=True)
        count, shape = EPOCH * spec.shape[0], list(model(x).shape[1:])
        self._command = [thaw, "train", str(folder / "m/experiment.toml")]
        self._keys = [
            f"training.batch_size={spec.shape[0]}", "loss.error.type=mse",
            f"data.train.x.count={count}",
            f'data.train.target={{ generate = "normal", count = {count}, shape = {shape} }}']

    def command(self, folder: str, steps: int, *keys: str) -> list[str]:
        return [*self._command, f"--out={folder}/run", f"--steps={steps}",
                *(f"--set={key}" for key in (*self._keys, *keys))]

    def milliseconds(self, steps: int, *keys: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            said = subprocess.check_output(self.command(folder, steps, *keys), text=True)
        return float(re.findall(r"([\d.,]+) ms a step", said)[0].replace(",", ""))

    def after_first_epoch(self, *keys: str) -> float:
        first = self.milliseconds(EPOCH, *keys)
        return ((EPOCH + STEPS) * self.milliseconds(EPOCH + STEPS, *keys) - EPOCH * first) / STEPS


def report(name: str, imported: Imported, frozen: bool, options: argparse.Namespace) -> list[float]:
    """Prints its rows, and returns their ratios to plain PyTorch."""
    spec = MODELS[name]
    trained = spec.top if frozen else ()
    layouts = [torch.contiguous_format] + [torch.channels_last] * (len(spec.shape) == 4)
    timers = [(f"torch {layout}", torch_timer(spec, layout, False, trained)) for layout in layouts]
    if not options.plain:
        timers.append(("compiled", torch_timer(spec, layouts[-1], True, trained)))
    only = f"schedule=[{{ at = 0, train_only = {list(trained)} }}]"
    rows: dict[str, Callable[[], float]] = {name: lambda: imported.milliseconds(STEPS)}
    if frozen:
        rows = {f"{name}, top only, no cache":
                lambda: imported.milliseconds(STEPS, only, "training.cache_mib=0"),
                f"{name}, top only, cached": lambda: imported.after_first_epoch(only)}
    turns = [{key: timer() for key, timer in (*rows.items(), *timers)}
             for _ in range(options.turns)]
    least = {key: min(turn[key] for turn in turns) for key in turns[0]}
    plain = min(least[f"torch {layout}"] for layout in layouts)
    for row in rows:
        peers = [f"{peer:.0f} ({peer / least[row]:.2f}x)" if peer else ""
                 for peer in (plain, least.get("compiled"))]
        rate = "" if frozen else f"{1e3 * giga_operations(spec) / least[row]:.0f}"
        print(f"| {row} | {least[row]:.1f} | {' | '.join(peers)} | {rate} |", flush=True)
    return [plain / least[row] for row in rows]


def main() -> None:
    if not ALLOCATOR.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | ALLOCATOR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", default=str(Path(__file__).resolve().parents[2] / "build/thaw"))
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--plain", action="store_true", help="leave out torch.compile")
    options = parser.parse_args()
    warnings.filterwarnings("ignore")
    print("| Model | Thaw, ms a step | PyTorch | `torch.compile` | Thaw's GFLOP/s |\n"
          "|---|---|---|---|---|")
    ratios = []
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            imported = Imported(options.thaw, MODELS[name], Path(folder))
            ratios += report(name, imported, False, options)
            if MODELS[name].top:
                report(name, imported, True, options)
    print(f"Geometric mean beside plain PyTorch: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
