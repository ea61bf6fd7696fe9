"""Two dense layers each learn half of one target, in Keras's own loop.

While `cube` is frozen, the loss settles on what `square` cannot fix. After the thaw it falls to 0.
"""

import argparse
from typing import Any

import keras
import numpy as np

import thaw.keras

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", help="the run's folder")
parser.add_argument("--steps", type=int, default=10000)
parser.add_argument("--window", action="store_true", help="open the desktop app on the run")
arguments = parser.parse_args()

keras.utils.set_random_seed(0)
inputs = keras.Input((2,))
square, cube = (keras.layers.Dense(2, name=name) for name in ("square", "cube"))
cube.trainable = False
model = keras.Model(inputs, keras.ops.stack([square(inputs), cube(inputs)], -1), name="branches")
model.compile(keras.optimizers.Adam(0.01), "mse")
x, y = np.array([[1, 2]], "float32"), np.array([[[3, 6], [9, 12]]], "float32")

steer = thaw.keras.Steer(out=arguments.out, window=arguments.window)


def thaw_halfway(batch: int, logs: Any) -> None:
    """Does what a click on the box of `cube` does."""
    if batch == arguments.steps // 2:
        print(f"loss with cube frozen: {model.evaluate(x, y, verbose=0):.3g}")
        steer.run.send('unfreeze = ["cube"]')


model.fit(x.repeat(arguments.steps, 0), y.repeat(arguments.steps, 0), batch_size=1, verbose=0,
          callbacks=[steer, keras.callbacks.LambdaCallback(on_train_batch_begin=thaw_halfway)])
print(f"loss at the end: {model.evaluate(x, y, verbose=0):.3g}")
