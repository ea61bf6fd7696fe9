#!/usr/bin/env python3
"""Models at the size at which people fine-tune them, beside PyTorch and onnxruntime.

Run it with the Python that has PyTorch. A model is "encoder" or a classifier of torchvision. Each
ratio is the peer's time over Thaw's. Thaw's times are differences between a long run and a short
one, which leaves out the start, and each is the least of its turns.
"""
import argparse
import multiprocessing
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
import torch
import torchvision
from torch import nn

import zoo

BATCH = 8


def spec_of(name: str) -> zoo.Model:
    def make() -> nn.Module:
        model = (zoo.Encoder(768, 12, 2) if name == "encoder"
                 else torchvision.models.get_model(name, num_classes=10))
        for part in model.modules():
            if isinstance(part, (nn.Dropout, torchvision.ops.StochasticDepth)):
                part.p = 0.0
        return model
    head = [key for key, part in make().named_modules() if isinstance(part, nn.Linear)][-1]
    return zoo.Model(make, (BATCH, 128, 768) if name == "encoder" else (BATCH, 3, 224, 224), [head])


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, whose threads and memory are gone afterwards."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def prepare(thaw: str, name: str, folder: Path) -> tuple[zoo.Imported, str, float]:
    spec = spec_of(name)
    many = numpy.random.default_rng(0).standard_normal((96, *spec.shape[1:]), "float32")
    numpy.save(folder / "many.npy", many)
    numpy.save(folder / "few.npy", many[:32])
    return zoo.Imported(thaw, spec, folder), spec.top[0], zoo.giga_operations(spec)


def torch_step(name: str, head: bool, bfloat16: bool, last: bool) -> tuple[float, float]:
    """Milliseconds, and the peak of memory in MiB."""
    spec = spec_of(name)
    layout = torch.channels_last if last else torch.contiguous_format
    timer = zoo.torch_timer(spec, layout, False, spec.top if head else (), bfloat16, steps=1)
    least = min(timer() for _ in range(4))
    return least, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def seconds(work: Callable[[], object], turns: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start
    return min(once() for _ in range(turns))


def runtime_seconds(folder: Path, turns: int) -> float:
    session = onnxruntime.InferenceSession(folder / "out.onnx")
    batches = numpy.split(numpy.load(folder / "many.npy")[:64], 64 // BATCH)
    return seconds(lambda: [session.run(None, {"x": batch}) for batch in batches], turns)


def thaw_mebibytes(imported: zoo.Imported) -> float:
    with tempfile.TemporaryDirectory() as folder:
        said = subprocess.run(["time", "--format=%M", *imported.command(folder, 3)], check=True,
                              capture_output=True, text=True).stderr
    return float(re.findall(r"\d+", said)[-1]) / 1024


def measure(name: str, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    imported, head, operations = apart(prepare, options.thaw, name, folder)
    steps = max(8, min(100, round(600 / operations)))

    def ours(*keys: str, more: int = steps) -> float:
        def total(count: int) -> float:
            return count * min(float(imported.milliseconds(count, "training.cache_mib=0", *keys))
                               for _ in range(options.turns))
        return (total(2 + more) - total(2)) / more

    def theirs(only_head: bool = False, bfloat16: bool = False) -> tuple[float, float]:
        layouts = (False,) if name == "encoder" else (False, True)
        times, peaks = zip(*(apart(torch_step, name, only_head, bfloat16, last)
                             for last in layouts))
        return min(times), min(peaks)

    def thaw(*words: str) -> None:
        subprocess.run([options.thaw, *words], cwd=folder, check=True, capture_output=True)

    def predicting(file: str) -> float:
        return seconds(lambda: thaw("predict", "run", f"--input=x={file}.npy", "--to=y.npy"),
                       options.turns + 1)

    whole, (peer, peer_memory) = ours(), theirs()
    only = f'schedule=[{{ at = 0, train_only = ["{head}"] }}]'
    frozen = ours(only, "training.probes=false", more=2 * steps)
    ratios = {"all": peer / whole, "head": theirs(True)[0] / frozen}
    subprocess.run(imported.command(str(folder), 1), check=True, capture_output=True)
    thaw("export", "run", "--to=out.onnx")
    predicted = predicting("many") - predicting("few")
    ratios["predict"] = apart(runtime_seconds, folder, options.turns + 1) / predicted
    cells = [f"{whole:.0f}: {ratios['all']:.2f}x, {1e3 * operations / whole:.0f}",
             f"{frozen:.1f}: {ratios['head']:.2f}x, {1e3 * operations / 3 / frozen:.0f}",
             f"{1e3 * predicted * BATCH / 64:.1f}: {ratios['predict']:.2f}x", ""]
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        rounded = ours("training.precision=bfloat16")
        ratios["bfloat16"] = theirs(bfloat16=True)[0] / rounded
        cells[-1] = f"{rounded:.0f}: {ratios['bfloat16']:.2f}x"
    print(f"| {name} | {' | '.join(cells)} | {thaw_mebibytes(imported):.0f}, {peer_memory:.0f} |",
          flush=True)
    return ratios


def main() -> None:
    if not zoo.ALLOCATOR.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | zoo.ALLOCATOR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", type=lambda path: str(Path(path).resolve()),
                        default=str(Path(__file__).resolve().parents[2] / "build/thaw"))
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("models", nargs="*",
                        default=["resnet50", "efficientnet_b0", "mobilenet_v3_small", "encoder"])
    options = parser.parse_args()
    warnings.filterwarnings("ignore")
    print("| Model | All train: ms, ratio, GFLOP/s | The head alone | Predicting | bfloat16 "
          "| MiB: Thaw, PyTorch |\n|---|---|---|---|---|---|")
    rows = []
    for name in options.models:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(name, Path(folder), options))
    print("Geometric means:", ", ".join(
        f"{key} {statistics.geometric_mean(row[key] for row in rows):.2f}x" for key in rows[0]))


if __name__ == "__main__":
    main()
