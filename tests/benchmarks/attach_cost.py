#!/usr/bin/env python3
"""What Thaw adds to a step of a PyTorch script. Needs torch, torchvision and the thaw package.

Two copies of a model train in turns, one of them attached. Times are those of the processor, so
that other work on the machine counts for little. They are medians, so they leave out the
checkpoints, which take at most 1% of the time. The status is 1 if a limit is passed.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
from torch import nn

import thaw


def tiny() -> nn.Module:
    return nn.Sequential(OrderedDict(
        low=nn.Sequential(nn.Linear(6, 8), nn.Tanh()),
        middle=nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Tanh()),
        head=nn.Linear(8, 2)))


def trainer(make: Callable[[], nn.Module], shape: tuple[int, ...],
            out: Path | None) -> tuple[Callable[[int], float], thaw.Run | None]:
    """The function takes so many steps, and returns the seconds of one."""
    torch.manual_seed(0)
    model, x, y = make(), torch.randn(shape), torch.randint(2, shape[:1])
    optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    run = None if out is None else thaw.attach(model, optimizer, out=out)

    def train(steps: int) -> float:
        start = time.process_time()
        for _ in range(steps):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            (run.loss(error=loss) if run else loss).backward()
            optimizer.step()
            if run:
                run.step()
        return (time.process_time() - start) / steps
    return train, run


def measure(make: Callable[[], nn.Module], shape: tuple[int, ...], steps: int,
            turns: int) -> tuple[float, float]:
    """The medians of a plain step's seconds, and of what Thaw adds."""
    with tempfile.TemporaryDirectory() as folder:
        plain, _ = trainer(make, shape, None)
        steered, run = trainer(make, shape, Path(folder, "run"))
        assert run is not None
        with run:
            pairs = []
            for turn in range(turns + 1):
                order = (plain, steered) if turn % 2 else (steered, plain)
                seconds = {train: train(steps) for train in order}
                pairs.append((seconds[plain], seconds[steered] - seconds[plain]))
    base, added = zip(*pairs[1:])
    return statistics.median(base), statistics.median(added)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--batch", type=int, default=4, help="of ResNet-18")
    parser.add_argument("--size", type=int, default=224, help="of ResNet-18's images")
    options = parser.parse_args()
    torch.set_num_threads(1)

    base, small = measure(tiny, (8, 6), 100, options.turns)
    print(f"tiny:      {base * 1e3:8.3f} ms a step, Thaw adds {small * 1e3:.3f} ms (limit 0.3 ms)")
    shape = (options.batch, 3, options.size, options.size)
    base, large = measure(torchvision.models.resnet18, shape, 1, options.turns)
    print(f"ResNet-18: {base * 1e3:8.3f} ms a step, Thaw adds {large / base:.2%} (limit 3%)")
    return int(small > 0.3e-3 or large > 0.03 * base)


if __name__ == "__main__":
    sys.exit(main())
