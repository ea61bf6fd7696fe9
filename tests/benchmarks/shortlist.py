#!/usr/bin/env python3
"""Holds the probe's shortlist against trials of every block, on transfer tasks from Fashion-MNIST.

    shortlist.py THAW      run it with a Python that has numpy; it needs dataset-fashion-mnist

A model of twelve residual blocks on a stem learns one task. It is then frozen under a new head,
which learns another. The full trial thaws each of the thirteen parts for 200 steps, on three seeds.
"""
import csv
import gzip
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

SOURCE = Path("/usr/share/datasets/fashion-mnist")
BLOCKS = 12
TOPS, OTHERS, ALL = [0, 2, 3, 4, 6], [1, 5, 7, 8, 9], list(range(10))
# The old classes, the new ones, and what is done to the new images.
TASKS: dict[str, tuple[list[int], list[int], Callable[[np.ndarray], np.ndarray]]] = {
    "shoes and bags to tops": (OTHERS, TOPS, lambda x: x),
    "tops to shoes and bags": (TOPS, OTHERS, lambda x: x),
    "upright to turned": (ALL, ALL, lambda x: np.rot90(x, axes=(1, 2))),
    "plain to inverted": (ALL, ALL, lambda x: 1 - x),
}
STEMS = {"dense": 'type = "dense", units = 48',
         "conv": 'type = "conv2d", channels = 8, kernel = 3, stride = 2, padding = 1'}
INNER = {"dense": STEMS["dense"], "conv": 'type = "conv2d", channels = 8, kernel = 3, padding = 1'}


def read(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((SOURCE / name).read_bytes()), np.uint8, offset=header)


def experiment(kind: str, classes: int, start: str) -> str:
    layers = [f'{{ name = "stem", {STEMS[kind]}, activation = "relu", input = "x" }}']
    for i in range(BLOCKS):
        before = f"block.{i - 1}" if i else "stem"
        layers += [f'{{ name = "block.{i}.a", {INNER[kind]}, activation = "relu" }}',
                   f'{{ name = "block.{i}.b", {INNER[kind]} }}',
                   f'{{ name = "block.{i}.sum", type = "add", '
                   f'input = ["{before}", "block.{i}.b"] }}']
    layers += ['{ name = "flat", type = "flatten" }',
               f'{{ name = "head", type = "dense", units = {classes} }}']
    shape = [1, 14, 14] if kind == "conv" else [196]
    return f"""format = 1
loss = [{{ name = "error", type = "cross_entropy", prediction = "head", target = "y" }}]
training = {{ steps = 1000, batch_size = 64, validation_split = 0.2 }}
data.train = {{ x = {{ file = "x.npy", shape = {shape} }}, y = "y.npy" }}
model.layers = [{", ".join(layers)}]
{start}
"""


def main() -> None:
    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 14, 2, 14, 2).mean((2, 4)) / 255
    labels = read("train-labels-idx1-ubyte.gz", 8)

    def thaw(folder: Path, words: str) -> None:
        subprocess.run([Path(sys.argv[1]).resolve(), *words.split(), "--quiet", "--threads", "1"],
                       cwd=folder, check=True)

    def train(folder: Path, x: np.ndarray, half: int, classes: list[int], text: str) -> None:
        rows = np.flatnonzero(np.isin(labels, classes))[half::2][:8000]
        folder.mkdir()
        np.save(folder / "x.npy", x[rows].astype("float32"))
        np.save(folder / "y.npy", np.searchsorted(classes, labels[rows]))
        (folder / "e.toml").write_text(text)
        thaw(folder, "train e.toml --out run")

    def trial(folder: Path, length: int, words: str) -> list[str]:
        """The parts that were tried, best first."""
        thaw(folder, f"trial run --out trial-{length} --shortlist {length} {words}")
        with open(folder / f"trial-{length}/summary.csv") as file:
            return [row["trial"].split('"')[1] for row in csv.DictReader(file)
                    if row["trial"] != "control"]

    print("| Model | Task | Best part | Probe's first | Of the best 3 | Of the best 6 | Top 6 |")
    print("|---|---|---|---|---|---|---|")
    for kind in STEMS:
        for name, (old, new, change) in TASKS.items():
            with tempfile.TemporaryDirectory() as scratch:
                first, second = Path(scratch, "old"), Path(scratch, "new")
                train(first, images, 0, old, experiment(kind, len(old), ""))
                thaw(first, "export run --to w.safetensors")
                train(second, change(images), 1, new, experiment(
                    kind, len(new),
                    'model.weights = "../old/w.safetensors"\nmodel.fresh = ["head"]\n'
                    'schedule = [{ at = 0, train_only = ["head"] }]'))
                ranked = trial(second, BLOCKS + 1, "--steps 200")
                one, six = (trial(second, length, "--steps 1 --seeds 1") for length in (1, 6))
                top = [f"block.{i}" for i in range(BLOCKS - 6, BLOCKS)]
                counts = [len(set(ranked[:most]) & set(chosen))
                          for most, chosen in ((3, six), (6, six), (6, top))]
                print("| " + kind, name, ranked[0], one[0], *counts, sep=" | ", end=" |\n",
                      flush=True)


if __name__ == "__main__":
    main()
