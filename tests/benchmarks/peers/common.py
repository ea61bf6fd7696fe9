"""The workloads' data, and the timing loop that every peer shares."""
import gzip
import os
import statistics
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

BATCH = {"toy": 1, "mlp": 128, "cnn": 64, "finetune": 64, "separator": 16}
WINDOW, HOP, BINS, SAMPLES = 256, 64, 129, 4000
# The widths of the dense and convolutional layers, and the batch, can be varied.
WIDTHS = [int(word) for word in os.environ.get("WIDTHS", "512 256").split()]
CHANNELS = [int(word) for word in os.environ.get("CHANNELS", "32 64").split()]
BATCH = {name: int(os.environ.get("BATCH", size)) for name, size in BATCH.items()}
random = np.random.default_rng(0)


def clips(voice: str) -> np.ndarray:
    found = []
    for path in sorted(Path("/usr/share/asterisk/sounds", voice).rglob("*.wav")):
        with wave.open(str(path)) as file:
            sound = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
        found += [
            c
            for c in sound[: len(sound) // SAMPLES * SAMPLES].reshape(-1, SAMPLES)
            if c.std() > 1e-3
        ]
    return np.array(found)


def idx(name: str, header: int) -> np.ndarray:
    return np.frombuffer(
        gzip.decompress(Path("/usr/share/datasets/fashion-mnist", name).read_bytes())[header:], "u1"
    )


def batches(workload: str) -> list:
    """Sixty ready batches, so that no peer pays for loading or shuffling. Channels are last."""
    if workload == "toy":
        return [(np.float32([[1, 2]]), np.float32([[[3, 6], [9, 12]]]))]
    if workload == "separator":
        x, y = clips("en_US_f_Allison"), clips("it_IT_m_Carlo")
    else:
        x = idx("train-images-idx3-ubyte.gz", 16).reshape(
            -1, *([784] if workload == "mlp" else [28, 28, 1])
        )
        y = idx("train-labels-idx1-ubyte.gz", 8).astype("i4")
    scale = np.float32(1 if workload == "separator" else 1 / 255)
    return [
        (x[rows] * scale, y[rows])
        for rows in random.integers(min(len(x), len(y)), size=(60, BATCH[workload]))
    ]


def active(workload: str, submodels: list, step: int) -> tuple:
    if workload == "separator":
        return (submodels[step // 5 % 4],)
    return ("head",) if workload == "finetune" else tuple(submodels)


def measure(peer: str, workload: str, step: Callable[[int], None]) -> None:
    """Print the median milliseconds a step. `step` must finish its work: loss, norms and update."""
    stalls = []
    for done in range(20):
        start = time.perf_counter()
        step(done)
        stalls.append(time.perf_counter() - start)
    count, rounds = 20 * max(1, int(0.03 / min(stalls))), []
    for _ in range(5):
        start = time.perf_counter()
        for done in range(count):
            step(done)
        rounds.append((time.perf_counter() - start) / count)
    switch = f" first_switch_ms={1e3 * stalls[5]:.0f}" if workload == "separator" else ""
    print(
        f"{peer} {workload} ms_per_step={1e3 * statistics.median(rounds):.4f}{switch}", flush=True
    )
