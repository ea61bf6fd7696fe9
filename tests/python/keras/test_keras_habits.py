"""Scripts with habits drawn by a seed. With no command they have the bits that they have without
Thaw, and with random commands those of a loop that is frozen by hand.

THAW_SEEDS sets how many are drawn.
"""

import os
import random
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks, layers, optimizers
from keras.src.optimizers.base_optimizer import clip_by_global_norm
from keras_support import X, Y, bits, mse

import thaw
from thaw.keras import Steer

SEEDS, STEPS, PARTS = int(os.environ.get("THAW_SEEDS", 9)), 6, ("A", "B", "C")
OPTIMIZERS = [(optimizers.Adam, {}), (optimizers.AdamW, {"weight_decay": 0.2}),
              (optimizers.SGD, {"momentum": 0.9}), (optimizers.RMSprop, {"centered": True}),
              (optimizers.Nadam, {}),
              (optimizers.Adam, {"use_ema": True, "ema_momentum": 0.5})]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Codebook(keras.Layer):
    """It learns in its forward pass, and heeds no flag."""

    held = False

    def build(self, shape):
        self.code = self.add_weight(shape[-1:], "zeros", trainable=False, autocast=False)

    def call(self, x, training=False):
        if training and not self.held:
            self.code.value.assign_add(0.1 * tf.reduce_mean(tf.cast(x, tf.float32), 0))
        return x - tf.cast(self.code, x.dtype)


class Spectral(layers.SpectralNormalization):
    held = False

    def call(self, x, training=False):
        return super().call(x, training and not self.held)


class Tied(keras.Layer):
    def __init__(self, **options):
        super().__init__(**options)
        self.twice = layers.Dense(4, "tanh", name="twice", **options)

    def build(self, shape):
        self.twice.build(shape)

    def call(self, x):
        return self.twice(self.twice(x))


class Lookup(keras.Layer):
    """Its gradient is sparse, and repeats rows."""

    def build(self, shape):
        self.rows = self.add_weight((5, 4), name="rows", autocast=False)

    def call(self, x):
        return x + tf.cast(tf.gather(self.rows.value, tf.cast(x[:, 0] > 0, tf.int32)), x.dtype)


def habits_of(seed):
    draw = random.Random(seed)
    habits = SimpleNamespace(
        seed=seed, draw=draw, loop=("fit", "own", "two")[seed % 3], eager=seed % 9 >= 3,
        policy=draw.choice(["float32", "float32", "mixed_float16", "mixed_bfloat16"]),
        optimizer=OPTIMIZERS[(seed + seed // 6) % 6], batches=draw.choice([1, 1, 2]),
        clip=draw.choice([{}, {"clipnorm": 0.3}, {"global_clipnorm": 0.5}]),
        schedule=draw.random() < 0.4, frozen=draw.choice([None, "A", "B"]), penalty=seed % 2 == 0,
        extras=[draw.sample(["norm", "codebook", "spectral", "tied", "lookup", "dropout"], 2)
                for _ in "AB"])
    if habits.batches > 1 and "global_clipnorm" in habits.clip:
        habits.clip = {"clipvalue": 0.1}
    return habits


def model_of(habits, frozen):
    keras.utils.set_random_seed(habits.seed)
    kind = {"dtype": habits.policy}
    extra = {"norm": lambda: layers.BatchNormalization(momentum=0.5, **kind),
             "codebook": lambda: Codebook(**kind), "tied": lambda: Tied(**kind),
             "spectral": lambda: Spectral(layers.Dense(4), dtype="float32"),
             "lookup": lambda: Lookup(**kind), "dropout": lambda: layers.Dropout(0.2, **kind)}
    parts = [keras.Sequential([layers.Dense(4, "tanh", kernel_constraint="max_norm", **kind),
                               *(extra[one]() for one in own)], name=name)
             for name, own in zip("AB", habits.extras)]
    model = keras.Sequential([keras.Input((3,)), *parts, layers.Dense(2, name="C")])
    for variable in model.trainable_weights[::2] if habits.penalty else ():
        variable.regularizer = keras.regularizers.L2(0.03)
    if frozen:
        model.get_layer(frozen).trainable = False
    return model


def rate_of(habits):
    return optimizers.schedules.CosineDecay(0.002, 20, warmup_target=0.02, warmup_steps=2
                                            ) if habits.schedule else 0.02


def optimizer_of(habits):
    kind, options = habits.optimizer
    inner = kind(rate_of(habits), **options, **habits.clip,
                 gradient_accumulation_steps=habits.batches if habits.batches > 1 else None)
    scaled = habits.policy == "mixed_float16"
    return optimizers.LossScaleOptimizer(inner, 64.0, 3) if scaled else inner


def groups_of(habits):
    return {"low": "AB", "high": "C"} if habits.loop == "two" else {"total": PARTS}


def train(habits, model, place, folder=None):
    """As the script is written, under Thaw if `place` is given. Returns all that it leaves."""
    named = {name: optimizer_of(habits) for name in groups_of(habits)}
    count, left = STEPS * habits.batches, []
    if habits.loop == "fit":
        model.compile(named["total"], "mse", run_eagerly=habits.eager)
        stock = [] if folder is None else [
            callbacks.CSVLogger(folder / "log.csv"), callbacks.EarlyStopping(patience=5),
            callbacks.ModelCheckpoint(folder / "last.weights.h5", save_weights_only=True),
            *([] if habits.schedule else [callbacks.ReduceLROnPlateau(patience=0, min_delta=9)])]
        model.fit(np.concatenate(X[:count // 2]), np.concatenate(Y[:count // 2]), 6, 2, 0,
                  [*([Steer(**place)] if place else []), *stock], shuffle=folder is not None,
                  validation_data=folder and (X[30], Y[30]))
        left = [(folder / name).read_bytes() for name in ("log.csv", "last.weights.h5") if folder]
    else:
        run = place and thaw.attach(model, named, **place)

        def step(x, y):
            with tf.GradientTape(persistent=True) as tape:
                loss = mse(model(x, training=True), y)
                loss = run.loss(error=loss) if run else loss
                scaled = {name: one.scale_loss(loss) for name, one in named.items()}
            for name, parts in groups_of(habits).items():
                variables = [one for part in parts
                             for one in model.get_layer(part).trainable_variables]
                named[name].apply(tape.gradient(scaled[name], variables), variables)

        step = step if habits.eager else (run.function if run else tf.function)(step)
        for number in range(count):
            step(X[number % (count // 2)], Y[number % (count // 2)])
            if run and number % habits.batches == habits.batches - 1:
                run.step()
        if run:
            run.close()
    return bits(model.variables), [bits(one.variables) for one in named.values()], left


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_no_command_the_bits_are_those_without_thaw(where, tmp_path, seed):
    habits, results = habits_of(seed), []
    for place in None, where():
        keras.utils.clear_session(free_memory=False)  # Saved files have the layers' names.
        model = model_of(habits, habits.frozen)
        if habits.frozen and not place:  # The one exception: a frozen part is held whole.
            for layer in model.get_layer(habits.frozen).layers:
                layer.held = True
        results.append(train(habits, model, place, tmp_path))
    assert results[0] == results[1]


def commands_of(habits):
    """A schedule, and for each step what follows from it."""
    draw, schedule, steps = habits.draw, {}, []
    frozen, scales, rate, weight, rotation = {habits.frozen}, {}, 0.02, 1.0, None
    for step in range(STEPS):
        part, reset = draw.choice(PARTS), None
        kind = draw.choice(["flip"] * 4 + ["rate", "scale", "reset", "weight", "rotate"])
        if kind == "rotate" and not frozen & {"A", "B"} and not rotation:
            schedule[step], rotation = 'rotate = ["A", "B"]\nevery = 1', (step,)
        elif kind == "rate":
            rate = draw.choice([0.01, 0.04])
            schedule[step] = [f'learning_rate = {rate}\nobjective = "{name}"'
                              for name in groups_of(habits)]
        elif kind == "scale":
            schedule[step], scales = f"rate_scale = {{ {part} = 0.5 }}", {**scales, part: 0.5}
        elif kind == "reset":
            schedule[step], reset = f'reset_optimizer = ["{part}"]', part
        elif kind == "weight":
            name, weight = "loss" if habits.loop == "fit" else "error", 0.5
            schedule[step] = f"loss_weight = {{ {name} = 0.5 }}"
        else:
            part = "C" if rotation else part
            schedule[step] = f'{"unfreeze" if part in frozen else "freeze"} = ["{part}"]'
            frozen = frozen ^ {part}
        waiting = "BA"[(step - rotation[0]) % 2] if rotation else None
        steps.append(SimpleNamespace(frozen=frozen, waiting=waiting, scales=scales, rate=rate,
                                     weight=weight, reset=reset))
    return schedule, steps


def by_hand(habits, steps):
    """Each variable has an optimizer of its own."""
    model, (kind, options), own = model_of(habits, None), habits.optimizer, {}
    whole = "global_clipnorm" in habits.clip
    options = {**options, **({} if whole else habits.clip),
               "gradient_accumulation_steps": habits.batches if habits.batches > 1 else None}
    variables = {part: model.get_layer(part).trainable_variables for part in PARTS}
    count, scalers = STEPS * habits.batches, dict.fromkeys(groups_of(habits), 0)

    def gradients_of(now, group, x, y, scales):
        with tf.GradientTape(persistent=True) as tape:
            guess = model(x, training=True)
            loss = keras.losses.MeanSquaredError()(y, guess) if habits.loop == "fit" else mse(
                guess, y)
            scaled = [now.weight * loss * scale for scale in scales]
        return [tape.gradient(loss, [one for _, one in pairs]) if pairs else []
                for loss, pairs in zip(scaled, group)]

    for number in range(count):
        now = steps[number // habits.batches]
        kept = []
        for part in PARTS:
            layer = model.get_layer(part)
            layer.trainable = part not in now.frozen
            for inner in getattr(layer, "layers", ()):
                inner.held = part in now.frozen or part == now.waiting
                if inner.held and isinstance(inner, layers.BatchNormalization):
                    kept += [(one, one.numpy()) for one in inner.weights]
            if part == now.reset and number % habits.batches == 0:
                [own.pop(id(one), None) for one in variables[part]]
        group = [[(part, one) for part in parts if part not in {*now.frozen, now.waiting}
                  for one in variables[part]] for parts in groups_of(habits).values()]
        scales = [64.0 * 2 ** (done // 3) if habits.policy == "mixed_float16" else 1.0
                  for done in scalers.values()]
        place = number % (count // 2)
        found = gradients_of(now, group, X[place], Y[place], scales)
        [variable.assign(value) for variable, value in kept]
        rate = float(rate_of(habits)(tf.constant(number, tf.int64))) if habits.schedule else float(
            np.float32(0.02))
        if now.rate != 0.02:
            rate = min(rate * (now.rate / float(np.float32(0.02))), now.rate)
        for name, pairs, gradients, scale in zip(scalers, group, found, scales):
            scalers[name] += bool(pairs)
            gradients = [keras.ops.divide(one, scale) if scale != 1 else one for one in gradients]
            if whole and pairs:
                gradients = clip_by_global_norm(gradients, 0.5)
            for (part, variable), gradient in zip(pairs, gradients):
                optimizer = own[id(variable)] = own.get(id(variable)) or kind(0.0, **options)
                optimizer.learning_rate = rate * now.scales.get(part, 1)
                optimizer.apply([gradient], [variable])
    for part in set(PARTS) - steps[-1].frozen if habits.loop == "fit" else ():
        [own[id(one)].finalize_variable_values([one]) for one in variables[part] if id(one) in own]
    return bits(model.variables)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_random_commands_the_bits_are_those_of_the_loop_frozen_by_hand(where, seed):
    habits = habits_of(seed + 1000)
    habits.penalty = False
    habits.eager = True  # A compiled step may round otherwise than the eager one by hand.
    schedule, steps = commands_of(habits)
    model = model_of(habits, habits.frozen)
    got = train(habits, model, where(schedule))[0]
    assert [one.path for one, own, wanted in zip(model.variables, got, by_hand(habits, steps))
            if own != wanted] == []
