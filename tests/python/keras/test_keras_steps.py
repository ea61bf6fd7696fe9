"""A GradientTape step, compiled or eager, against a loop that is frozen by hand."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, optimizers
from keras_support import (LATE, X, Y, assert_close, bits, by_hand, chain, late, mse, norm, steer,
                           step_of)

import thaw

OPTIMIZERS = {
    "adam": lambda: optimizers.Adam(0.05, amsgrad=True, clipnorm=0.2),
    "adamw": lambda: optimizers.AdamW(0.05, weight_decay=0.3),
    "sgd": lambda: optimizers.SGD(0.05, momentum=0.9, nesterov=True, weight_decay=0.1),
    "rmsprop": lambda: optimizers.RMSprop(0.01, momentum=0.5, centered=True),
    "adagrad": lambda: optimizers.Adagrad(0.05),
    "adadelta": lambda: optimizers.Adadelta(1.0),
    "adamax": lambda: optimizers.Adamax(0.05),
    "adafactor": lambda: optimizers.Adafactor(0.05),
    "ftrl": lambda: optimizers.Ftrl(0.05),
    "lamb": lambda: optimizers.Lamb(0.05),
    "lion": lambda: optimizers.Lion(0.01),
    "nadam": lambda: optimizers.Nadam(0.05),
    "muon": lambda: optimizers.Muon(0.01),
}


def adam():
    return optimizers.Adam(0.05)


@pytest.mark.parametrize("kind, compiled", [*((kind, False) for kind in OPTIMIZERS),
                                            ("adamw", True)])
def test_each_variable_has_its_own_state_and_step_count(where, kind, compiled):
    model, make = chain(), OPTIMIZERS[kind]
    steer(model, make(), 9, compiled, **where({**LATE, 8: 'reset_optimizer = ["low.kernel"]'}))
    assert_close(model, by_hand(chain(), make, 9, late, resets={(8, "low/kernel")}))


def test_a_held_variable_keeps_its_bits_though_the_script_offers_a_gradient(where, rows):
    model, optimizer = chain(), optimizers.AdamW(0.05, weight_decay=0.5, global_clipnorm=0.1)
    variables = model.trainable_variables
    with thaw.attach(model, optimizer, **where({2: 'freeze = ["*.bias"]'})) as run:
        for number in range(5):
            if number == 2:
                held = [one for one in (*model.weights, *optimizer.variables) if "bias" in one.path]
                before = bits(held)
            with tf.GradientTape() as tape:
                loss = run.loss(error=mse(model(X[number]), Y[number]))
            gradients = tape.gradient(loss, variables)
            optimizer.apply(gradients, variables)
            run.step()
    assert len(held) == 6 and bits(held) == before
    assert rows[-1].norms[0] == pytest.approx(
        [float(tf.norm(gradients[0])), -1, float(tf.norm(gradients[2])), -1])
    assert_close(model, by_hand(chain(), lambda: optimizers.AdamW(0.05, weight_decay=0.5), 5,
                                lambda step, name: step < 2 or "bias" not in name, clip=0.1))


def test_a_rotation_traces_once_for_each_member_and_rates_need_no_trace(where):
    model, optimizer, traces = chain(), adam(), []
    schedule = {0: 'rotate = ["low", "head"]\nevery = 2', 5: "learning_rate = 0.01",
                6: "rate_scale = { low = 0.5 }", 7: "loss_weight = { error = 3 }"}
    with thaw.attach(model, optimizer, **where(schedule)) as run:
        step = step_of(run, model, optimizer, compiled=False)

        @run.function(jit_compile=True)
        def counted(x, y):
            traces.append(len(model.trainable_variables))
            if tf.reduce_sum(x) < 1e9:  # AutoGraph turns this into a tf.cond.
                step(x, y)

        for x, y in zip(X[:12], Y):
            counted(x, y)
            run.step()
    assert traces == [2, 2]
    assert_close(model, by_hand(
        chain(), adam, 12, lambda step, name: name.startswith(("low", "head")[step // 2 % 2]),
        rate=lambda step, name: (0.05, 0.01)[step >= 5] * (1, 0.5)[step >= 6 and "low" in name],
        loss=lambda step, guess, y: mse(guess, y) * (1, 3)[step >= 7]))


def test_a_schedule_of_rates_goes_on_under_commands_and_while_everything_is_frozen(where, rows):
    model, rates = chain(), optimizers.schedules.CosineDecay(0.0, 8, warmup_target=0.05,
                                                             warmup_steps=2)
    schedule = {3: 'freeze = ["*"]', 5: 'unfreeze = ["*"]', 6: "learning_rate = 0.1"}
    steer(model, optimizers.AdamW(rates, weight_decay=0.2), 9, **where(schedule))
    assert rows[3].norms == [[-1] * 4] and rows[3].losses["error"] > 0
    assert_close(model, by_hand(chain(), lambda: optimizers.AdamW(weight_decay=0.2), 9,
                                lambda step, name: step not in (3, 4),
                                rate=lambda step, name: float(rates(step)) * (1, 2)[step >= 6]))


@pytest.mark.filterwarnings("ignore::thaw.RunWarning")
@pytest.mark.parametrize("compiled", [False, True])
def test_a_disabled_loss_is_recorded_and_gives_no_gradient(where, rows, compiled):
    model, optimizer = chain(), optimizers.AdamW(0.05, weight_decay=0.5)
    schedule = {1: 'disable = ["error"]', 2: 'disable = ["size"]',
                3: ['enable = ["error", "size"]', "loss_weight = { size = 0.25 }"]}
    with thaw.attach(model, optimizer, **where(schedule)) as run:
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = run.loss(error=mse(model(x), y), size=mse(model.layers[0](x), 0.0))
            optimizer.apply(tape.gradient(loss, model.trainable_variables),
                            model.trainable_variables)

        step, moved = run.function(step) if compiled else step, []
        for x, y in zip(X[:4], Y):
            before = bits(model.weights)
            step(x, y)
            run.step()
            moved.append([old != new for old, new in zip(before, bits(model.weights))])
    assert moved == [[True] * 4, [True, True, False, False], [False] * 4, [True] * 4]
    assert all(row.losses["error"] > 0 for row in rows)
    assert rows[3].objectives == pytest.approx([rows[3].losses["error"]
                                                + 0.25 * rows[3].losses["size"]])


@pytest.mark.parametrize("mode", ["eager", "compiled", "inner function"])
def test_batch_norm_fine_tunes_when_frozen_and_alternates_when_waiting(where, rows, mode):
    model, optimizer = chain(norm), optimizers.SGD(0.05)
    layer = model.get_layer("norm")
    schedule = {1: 'freeze = ["norm"]', 2: 'unfreeze = ["norm.beta"]',
                3: 'rotate = ["head", "norm"]\nevery = 1'}
    with thaw.attach(model, optimizer, **where(schedule)) as run:
        forward = tf.function(model) if mode == "inner function" else model
        step = step_of(run, model, optimizer, False)
        if mode == "inner function":
            def step(x, y):
                with tf.GradientTape() as tape:
                    loss = run.loss(error=mse(forward(x, training=True), y))
                variables = model.trainable_variables
                optimizer.apply(tape.gradient(loss, variables), variables)
        step = step if mode == "eager" else run.function(step)
        for x, y, (by_batch, moves) in zip(X, Y, [(1, 1), (0, 0), (1, 1), (1, 0), (1, 1)]):
            twin = chain(norm)
            twin.set_weights(model.get_weights())
            expected, before = mse(twin(x, training=bool(by_batch)), y), layer.moving_mean.numpy()
            step(x, y)
            run.step()
            assert rows[-1].losses["error"] == pytest.approx(float(expected), 1e-5)
            if moves:
                np.testing.assert_allclose(layer.moving_mean, twin.layers[1].moving_mean, 1e-5)
            else:
                assert (layer.moving_mean.numpy() == before).all()


def test_spectral_normalisation_leaves_a_frozen_kernel_alone(where):
    model = chain(lambda: layers.SpectralNormalization(layers.Dense(4, name="in"), name="spectral"))
    before = bits(model.layers[1].weights)
    steer(model, adam(), 2, **where({0: 'freeze = ["spectral.in"]'}))
    assert bits(model.layers[1].weights) == before


@pytest.mark.parametrize("compiled", [False, True])
def test_each_objective_updates_its_own_variables_and_statistics(where, rows, compiled):
    def make():
        model = chain(norm)
        return model, model.layers[0], keras.Sequential(model.layers[1:]), adam(), adam()

    def two_passes(model, a, b, of_a, of_b, total, x, y):
        for name, optimizer, part, batch in ("la", of_a, a, x), ("lb", of_b, b, 2 * x):
            with tf.GradientTape() as tape:
                loss = total(name, mse(model(batch, training=True), y))
            yield name, optimizer, tape.gradient(loss, part.trainable_variables), part

    model, a, b, of_a, of_b = steered = make()
    schedule = {0: 'unfreeze = ["norm"]', 2: 'disable = ["a"]',
                3: ['enable = ["a"]', 'trains = ["head"]\nobjective = "b"'],
                4: 'learning_rate = 0.01\nobjective = "a"'}
    of_a.build(a.trainable_variables)
    of_b.build(b.trainable_variables)
    with thaw.attach(model, {"a": of_a, "b": of_b}, **where(schedule)) as run:
        def step(x, y):
            for _, optimizer, gradients, part in two_passes(
                    *steered, lambda name, value: run.loss(**{name: value}), x, y):
                optimizer.apply_gradients(zip(gradients, part.trainable_variables))

        step = run.function(step) if compiled else step
        for x, y in zip(X[:5], Y):
            step(x, y)
            run.step()
    twin = make()
    stored = twin[0].layers[1].non_trainable_weights
    for number in range(5):
        twin[3].learning_rate = 0.01 if number >= 4 else 0.05
        kept = [weight.numpy() for weight in stored]
        for name, optimizer, gradients, part in two_passes(*twin, lambda _, value: value,
                                                           X[number], Y[number]):
            if name == "la" or number >= 3:
                [weight.assign(value) for weight, value in zip(stored, kept)]
            first = 2 if name == "lb" and number >= 3 else 0
            if (name, number) != ("la", 2):
                optimizer.apply(gradients[first:], part.trainable_variables[first:])
    assert_close(model, twin[0])
    assert rows[1].objectives == pytest.approx([rows[1].losses["la"], rows[1].losses["lb"]])
    assert np.isnan(rows[2].objectives[0]) and rows[2].norms[0] == [-1] * 6


def test_nested_and_shared_layers_and_sparse_gradients(where):
    class Block(keras.Model):
        def __init__(self, shared):
            super().__init__(name="block")
            self.shared, self.words = shared, layers.Embedding(5, 3, name="words")
            self.gain = self.add_weight((), "ones", name="gain")

        def call(self, x):
            return self.gain * self.shared(x + self.words(tf.cast(x[:, 0] > 0, tf.int32)))

    def make():
        keras.utils.set_random_seed(0)
        shared, x = layers.Dense(3, name="shared"), keras.Input((3,))
        block = Block(shared)
        block(X[0])
        top = keras.Sequential([keras.Input((3,)), shared, layers.Dense(2, name="out")], name="top")
        return keras.Model(x, top(block(x)))

    model = make()
    outline = thaw._keras.KerasAdapter(model, adam()).outline()
    assert [layer["name"] for layer in outline["layers"]] == [
        "block.gain", "block.shared", "block.words", "top.shared", "top.out"]
    assert outline["layers"][3]["variables"] == {"top.shared.kernel": 1, "top.shared.bias": 2}
    steer(model, adam(), 4, **where({0: 'freeze = ["top"]', 2: 'train_only = ["block.shared"]'}))
    assert_close(model, by_hand(make(), adam, 4, lambda step, name: (
        "shared" in name if step >= 2 else "gain" in name or "words" in name)))


def test_loss_scaling_skips_overflows_and_norms_are_unscaled(where, rows):
    model = chain()
    steer(model, optimizers.LossScaleOptimizer(adam()), 9, **where(LATE))
    assert_close(model, by_hand(chain(), adam, 9, late))
    assert 0 < max(rows[0].norms[0]) < 10

    half = chain(lambda: layers.Dense(4, dtype="mixed_float16"))
    before = bits(half.weights)
    steer(half, optimizers.LossScaleOptimizer(adam(), initial_scale=2.0 ** 40), 2, **where())
    assert bits(half.weights) == before and rows[-1].norms == [[-1] * 6]


def test_a_step_that_is_not_finite_changes_nothing_and_is_named(where):
    model, optimizer = chain(norm), adam()
    with thaw.attach(model, optimizer, **where()) as run:
        step = step_of(run, model, optimizer)
        step(X[0], Y[0])
        run.step()
        before = bits(model.weights + optimizer.variables)
        step(X[1] * np.nan, Y[1])
        with pytest.raises(thaw.Error, match="the loss error is nan"):
            run.step()
        assert bits(model.weights + optimizer.variables) == before and run.steps_done == 1
