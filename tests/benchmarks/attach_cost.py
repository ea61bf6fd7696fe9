#!/usr/bin/env python3
"""What Thaw adds to a step of a script. Needs the thaw package beside the framework.

Two copies of a model train in turns on one thread, one of them attached. Times are those of the
processor, so that other work on the machine counts for little. They are medians, so they leave out
the checkpoints, which take at most 1% of the time. The status is 1 if a limit is passed.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import thaw

Shape = tuple[int, ...]
Trainer = tuple[Callable[[], object], thaw.Run | None]  # The function takes one step.


def with_torch(large: bool, shape: Shape, out: Path | None) -> Trainer:
    import torch
    import torchvision
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = torchvision.models.resnet18() if large else nn.Sequential(OrderedDict(
        low=nn.Sequential(nn.Linear(6, 8), nn.Tanh()),
        middle=nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Tanh()),
        head=nn.Linear(8, 2)))
    x, y = torch.randn(shape), torch.randint(2, shape[:1])
    optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    run = None if out is None else thaw.attach(model, optimizer, out=out)

    def step() -> None:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        (run.loss(error=loss) if run else loss).backward()
        optimizer.step()
    return step, run


def keras_resnet(shape: Shape) -> Any:
    import keras
    from keras import layers

    def normed(x: Any, channels: int, kernel: int, stride: int) -> Any:
        return layers.BatchNormalization()(
            layers.Conv2D(channels, kernel, stride, "same", use_bias=False)(x))

    images = keras.Input(shape[1:])
    x = layers.MaxPool2D(3, 2, "same")(layers.ReLU()(
        normed(layers.Permute((2, 3, 1))(images), 64, 7, 2)))
    for channels in 64, 64, 128, 128, 256, 256, 512, 512:
        stride = channels // x.shape[-1]
        y = normed(layers.ReLU()(normed(x, channels, 3, stride)), channels, 3, 1)
        x = layers.ReLU()(y + (x if stride == 1 else normed(x, channels, 1, stride)))
    return keras.Model(images, layers.Dense(1000)(layers.GlobalAvgPool2D()(x)))


def with_keras(large: bool, shape: Shape, out: Path | None) -> Trainer:
    import keras
    import tensorflow as tf
    from keras import layers

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(0)
    model = keras_resnet(shape) if large else keras.Sequential([
        keras.Input((6,)), layers.Dense(8, "tanh"), layers.Dense(8), layers.BatchNormalization(),
        layers.Activation("tanh"), layers.Dense(2)])
    x, y = tf.random.normal(shape), tf.random.uniform(shape[:1], 0, 2, tf.int32)
    optimizer = keras.optimizers.SGD(0.001, momentum=0.9)
    error = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    run = None if out is None else thaw.attach(model, optimizer, out=out)

    def step() -> None:
        with tf.GradientTape() as tape:
            loss = error(y, model(x, training=True))
            loss = run.loss(error=loss) if run else loss
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
    return (run.function if run else tf.function)(step), run


def seconds_a_step(trainer: Trainer, steps: int) -> float:
    step, run = trainer
    start = time.process_time()
    for _ in range(steps):
        step()
        if run:
            run.step()
    return (time.process_time() - start) / steps


def measure(make: Callable[[Path | None], Trainer], steps: int, turns: int) -> tuple[float, float]:
    """The medians of a plain step's seconds, and of what Thaw adds."""
    with tempfile.TemporaryDirectory() as folder:
        plain, steered = make(None), make(Path(folder, "run"))
        assert steered[1] is not None
        with steered[1]:
            pairs = []
            for turn in range(turns + 1):
                order = (plain, steered) if turn % 2 else (steered, plain)
                seconds = {trainer: seconds_a_step(trainer, steps) for trainer in order}
                pairs.append((seconds[plain], seconds[steered] - seconds[plain]))
    base, added = zip(*pairs[1:])
    return statistics.median(base), statistics.median(added)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["torch", "keras"], nargs="?", default="torch")
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--batch", type=int, default=32, help="of ResNet-18")
    parser.add_argument("--size", type=int, default=64, help="of ResNet-18's images")
    options = parser.parse_args()
    make = with_torch if options.framework == "torch" else with_keras

    base, small = measure(lambda out: make(False, (8, 6), out), 100, options.turns)
    print(f"tiny:      {base * 1e3:8.3f} ms a step, Thaw adds {small * 1e3:.3f} ms (limit 0.3 ms)")
    shape = (options.batch, 3, options.size, options.size)
    base, large = measure(lambda out: make(True, shape, out), 1, options.turns)
    print(f"ResNet-18: {base * 1e3:8.3f} ms a step, Thaw adds {large / base:.2%} (limit 3%)")
    return int(small > 0.3e-3 or large > 0.03 * base)


if __name__ == "__main__":
    sys.exit(main())
