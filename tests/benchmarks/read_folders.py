#!/usr/bin/env python3
"""Times Thaw's loading of folders of images beside torchvision, and of sounds beside soundfile.

    read_folders.py THAW [--rounds N]      run it with a Python that has torchvision

The sounds need the packages soundfile and soxr, which are what librosa loads with. Thaw's time is
all of `thaw check`. That of the peer is one pass over the files in a new process, without
its imports. Both have one thread.
"""
import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from full_size import apart
from PIL import Image
from read_table import seconds
from torchvision import datasets, transforms

EXPERIMENT = """format = 1
[data.train]
x = {{ {} }}
[model]
layers = [
  {{ name = "flat", type = "flatten", input = "x" }},
  {{ name = "seen", type = "dense", units = 1 }},
]
[[loss]]
name = "error"
type = "mse"
prediction = "seen"
target = 0
"""
# Files, their ending, width and height, and the side that is asked for.
IMAGES = [(5000, "png", 32, 32, 32), (400, "jpg", 500, 375, 224), (100, "png", 512, 512, 256),
          (12, "jpg", 4000, 3000, 224)]
# Files, their ending, seconds, rate and channels. All are read at 16,000 Hz.
SOUNDS = [(3000, "wav", 1, 16_000, 1), (200, "flac", 10, 16_000, 1), (40, "wav", 10, 44_100, 2),
          (40, "mp3", 10, 48_000, 1)]


def copies(first: Path, count: int) -> None:
    for number in range(1, count):
        first.with_stem(str(number)).write_bytes(first.read_bytes())


def picture(width: int, height: int) -> Image.Image:
    """Smooth, with grain, so that it packs about as a photograph does."""
    random = np.random.default_rng(0)
    coarse = Image.fromarray(random.integers(0, 240, (height // 16, width // 16, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return Image.fromarray(smooth // 16 * 15 + random.integers(0, 12, smooth.shape, np.uint8))


def load_images(folder: Path, side: int) -> object:
    steps = transforms.Compose([transforms.Resize((side, side)), transforms.PILToTensor()])
    return torch.stack([image for image, _ in datasets.ImageFolder(folder, steps)])


def load_sounds(folder: Path) -> object:
    sounds = []
    for file in sorted(folder.glob("*/*")):
        sound, rate = import_module("soundfile").read(file, dtype="float32", always_2d=True)
        sound = sound.mean(axis=1)
        if rate != 16_000:
            sound = import_module("soxr").resample(sound, rate, 16_000)
        sounds.append(sound)
    return np.concatenate(sounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thaw")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    def compare(name: str, folder: str, keys: str, peer: Callable[[], object]) -> None:
        Path(folder, "e.toml").write_text(EXPERIMENT.format(keys))
        command = [arguments.thaw, "check", f"{folder}/e.toml", "--threads", "1"]
        rounds = [(seconds(lambda: subprocess.run(command, check=True, capture_output=True)),
                   apart(seconds, peer)) for _ in range(arguments.rounds)]
        thaw, other = (statistics.median(times) for times in zip(*rounds))
        print(f"{name}: Thaw {thaw:.2f} s, peer {other:.2f} s, {other / thaw:.2f} times as fast",
              flush=True)

    for count, ending, width, height, side in IMAGES:
        with tempfile.TemporaryDirectory() as folder:
            first = Path(folder, "data", "a", f"0.{ending}")
            first.parent.mkdir(parents=True)
            picture(width, height).save(first, quality=90)
            copies(first, count)
            compare(f"{count} {ending} of {width} by {height}", folder,
                    f'images = "data", size = {side}', partial(load_images, first.parents[1], side))
    for count, ending, length, rate, channels in SOUNDS if find_spec("soxr") else []:
        with tempfile.TemporaryDirectory() as folder:
            first = Path(folder, "data", "a", f"0.{ending}")
            first.parent.mkdir(parents=True)
            noise = np.random.default_rng(0).normal(size=(length * rate, channels))
            import_module("soxr")  # Before the time is taken.
            import_module("soundfile").write(first, 0.1 * noise, rate)
            copies(first, count)
            compare(f"{count} {ending} of {length} s at {rate} Hz", folder,
                    'audio = "data", samples = 16000, sample_rate = 16000',
                    partial(load_sounds, first.parents[1]))


if __name__ == "__main__":
    main()
