"""keras_rounds.py FOLDER ROUNDS [FIRST]: kills, terminates and interrupts scripts at random
moments. Each must end with the bits of an unbroken run. The status is 1 if one does not.

TensorFlow is imported once, and does nothing before the process forks for each start of a script.
"""

import os
import random
import shutil
import signal
import sys
import threading
import traceback
import warnings
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import callbacks, layers, optimizers  # noqa: E402

import thaw.keras  # noqa: E402

EPOCHS, BATCHES = 4, 3
X, Y = (np.random.default_rng(width).normal(size=(4 * BATCHES + 4, width)).astype("f4")
        for width in (3, 2))
PLAN = """[[schedule]]
at = 2
learning_rate = 0.03
[[schedule]]
when = { metric = "validation/loss", above = 0 }
unfreeze = ["low"]
[[schedule]]
at = 8
freeze = ["head"]
"""
KINDS = [(loop, eager) for eager in (True, False) for loop in ("fit", "backup", "own")]


def script(loop, eager, folder, on_step):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([
        keras.Input((3,)), layers.Dense(4, name="low", dtype="mixed_float16", trainable=False),
        layers.BatchNormalization(name="norm"), layers.Dropout(0.3, name="drop"),
        layers.Dense(2, name="head")])
    rate = optimizers.schedules.CosineDecay(0.05, 20) if loop == "own" else 0.05
    optimizer = optimizers.LossScaleOptimizer(optimizers.Adam(rate), 256.0, 4)
    options = {"out": folder / "run", "schedule": folder.parent / "plan.toml", "resume": True,
               "checkpoints": 0.05}
    if loop == "own":
        own_loop(model, optimizer, eager, options, on_step)
    else:
        model.compile(optimizer, "mse", run_eagerly=eager)
        history = model.fit(X[4:], Y[4:], 4, EPOCHS, 0, validation_data=(X[:4], Y[:4]), callbacks=[
            *([callbacks.BackupAndRestore(folder / "backup")] if loop == "backup" else []),
            callbacks.LearningRateScheduler(lambda epoch, rate: 0.9 * rate),
            thaw.keras.Steer(**options), callbacks.ReduceLROnPlateau(patience=2, min_delta=9),
            callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: on_step())]).history
        assert len(history["loss"]) == EPOCHS
    return b"".join(np.asarray(one.numpy()).tobytes() for one in model.variables)


def own_loop(model, optimizer, eager, options, on_step):
    class Shuffled:
        def __len__(self):
            return BATCHES

        def __iter__(self):
            return iter(4 + np.random.permutation(4 * BATCHES).reshape(BATCHES, 4))

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = run.loss(loss=tf.reduce_mean((model(x, training=True) - y) ** 2))
            loss = optimizer.scale_loss(loss)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    with thaw.attach(model, optimizer, **options) as run:
        step = step if eager else run.function(step)
        for rows in run.batches(Shuffled(), EPOCHS):
            on_step()
            step(X[rows], Y[rows])
            run.step()
            if run.steps_done % BATCHES == 0:
                run.validation(loss=tf.reduce_mean((model(X[:4]) - Y[:4]) ** 2))


def start(kind, folder, blow=None):
    """`blow` is a signal, the steps before it, and the seconds after those. True if it ended."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    steps = iter(range(1000))

    def on_step():
        if blow and next(steps) == blow[1]:
            threading.Timer(blow[2], os.kill, (os.getpid(), blow[0])).start()

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        warnings.simplefilter("ignore")
        folder.mkdir(exist_ok=True)
        try:
            (folder / "result").write_bytes(script(*kind, folder, on_step))
        except KeyboardInterrupt:
            thaw._earlier.clear_the_way(None, folder / "run")  # As the interpreter's exit would.
            os._exit(2)
        os._exit(0)
    except Exception:
        (folder / "error").write_text(traceback.format_exc())
    finally:
        os._exit(1)


def main(root, rounds, first):
    (root / "plan.toml").write_text(PLAN)
    wanted, wrong, blows = {}, 0, 0
    for number in range(first, first + rounds):
        draw, kind = random.Random(number), KINDS[number % 3 + 3 * (number % 15 >= 12)]
        if kind not in wanted:
            whole = root / f"whole-{number}"
            assert start(kind, whole), (whole / "error").read_text()
            wanted[kind] = (whole / "result").read_bytes()
        folder, story = root / str(number), []
        for _ in range(draw.choice([1, 2])):
            story.append((draw.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]),
                          draw.randrange(EPOCHS * BATCHES // (len(story) + 1)),
                          draw.uniform(0, 0.06)))
            blows += not start(kind, folder, story[-1])
        ended, error = start(kind, folder), folder / "error"
        if ended and not error.exists() and (folder / "result").read_bytes() == wanted[kind]:
            shutil.rmtree(folder)
        else:
            wrong += 1
            print(number, kind, story, error.read_text() if error.exists() else "other bits",
                  flush=True)
    print(f"{rounds - wrong} of {rounds} rounds ended as an unbroken run, after {blows} breaks")
    return int(wrong > 0 or not blows)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), int((sys.argv[3:] or [0])[0])))
