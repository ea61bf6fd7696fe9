"""Keras's own loop under thaw.keras.Steer."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, optimizers
from keras_support import LATE, X, Y, assert_close, bits, by_hand, chain, fit, late, mse, norm

import thaw
from thaw.keras import Steer


def adam():
    return optimizers.Adam(0.05)


@pytest.mark.parametrize("eager", [False, True])
def test_fit_equals_the_loop_by_hand_and_stops(where, rows, eager):
    model = chain()
    model.layers[0].trainable = False
    model.compile(adam(), "mse", run_eagerly=eager)
    fit(model, Steer(**where({**LATE, 9: "stop = true"})), 20, epochs=3)
    assert len(rows) == 9
    assert_close(model, by_hand(chain(), adam, 9, late))


def test_a_model_is_built_for_its_data_and_rate_callbacks_are_factors(where):
    def make():
        keras.utils.set_random_seed(0)
        return keras.Sequential([layers.Dense(4, "tanh", name="low"), layers.Dense(2, name="head")])

    model = make()
    model.compile(adam(), "mse")
    halve = keras.callbacks.LambdaCallback(
        on_train_batch_begin=lambda batch, logs: batch == 4 and setattr(
            model.optimizer, "learning_rate", 0.025))
    schedule = {1: 'freeze = ["*"]', 2: ['unfreeze = ["*"]', "learning_rate = 0.1"]}
    with pytest.warns(UserWarning):
        fit(model, Steer(**where(schedule)), 6, callbacks=[halve])
    assert_close(model, by_hand(chain(), adam, 6, lambda step, name: step != 1,
                                rate=lambda step, name: (0.05, 0.1)[2 <= step < 4]))
    assert int(model.optimizer.iterations) == 6


def test_each_output_and_the_regularizers_are_losses(where, rows, monkeypatch):
    validations, validation = [], thaw.Run.validation
    monkeypatch.setattr(thaw.Run, "validation", lambda run, **values: (
        validations.append(values), validation(run, **values)))
    x = keras.Input((3,))
    a, b = layers.Dense(2, name="a"), layers.Dense(2, name="b", kernel_regularizer="l2")
    model = keras.Model(x, {"a": a(x), "b": b(x)})
    model.compile(optimizers.SGD(0.1), {"a": "mse", "b": "mae"}, {"a": 0.5, "b": 2.0},
                  metrics={"a": ["mae"]})
    schedule = {1: "loss_weight = { a = 1 }", 2: ['disable = ["a"]', 'freeze = ["b"]']}
    first = float(mse(a(X[0]), Y[0]))
    model.fit(X[0], {"a": Y[0], "b": Y[0]}, epochs=4, verbose=0, validation_batch_size=4,
              validation_data=(X[1], {"a": Y[1], "b": Y[1]}), validation_freq=2,
              callbacks=[Steer(**where(schedule))])
    assert rows[0].losses["a"] == pytest.approx(first)
    for row, weight in zip(rows, (0.5, 1, 0, 0), strict=True):
        assert row.objectives == pytest.approx(
            [weight * row.losses["a"] + 2 * row.losses["b"] + row.losses["regularization"]])
    assert rows[2].norms == [[-1] * 4] and rows[2].losses == pytest.approx(rows[3].losses)
    penalty = 0.01 * float(tf.reduce_sum(b.kernel ** 2))
    assert rows[3].losses["regularization"] == pytest.approx(penalty)
    assert len(validations) == 2 and set(validations[1]) == {"loss", "a", "b", "regularization",
                                                             "a_mae"}
    assert validations[1]["a"] == pytest.approx(float(mse(a(X[1]), Y[1])))


def test_a_step_is_one_update_of_accumulated_gradients(where, rows):
    model, twin = chain(), chain()
    model.compile(optimizers.Adam(0.05, gradient_accumulation_steps=2), "mse")
    model.fit(np.concatenate(X[:9]), np.concatenate(Y[:9]), batch_size=3, shuffle=False, verbose=0,
              callbacks=[Steer(**where(LATE))])
    assert len(rows) == 9
    assert rows[0].losses["loss"] == pytest.approx(float(mse(twin(X[0]), Y[0])))
    assert_close(model, by_hand(twin, adam, 9, late))


def test_a_train_step_of_its_own_with_two_optimizers(where, rows):
    class Pair(keras.Model):
        def __init__(self):
            super().__init__()
            self.low, self.head = chain().layers
            self.tracker = keras.metrics.Mean(name="own_loss")
            self.of_low, self.of_head = adam(), adam()

        def train_step(self, data):
            with tf.GradientTape(persistent=True) as tape:
                loss = mse(self.head(self.low(data[0])), data[1])
            pairs = [(self.of_low, self.low.trainable_weights),
                     (self.of_head, self.head.trainable_weights)]
            gradients = [tape.gradient(loss, weights) for _, weights in pairs]
            for (optimizer, weights), own in zip(pairs, gradients):
                optimizer.apply(own, weights)
            self.tracker.update_state(loss)
            return {"own_loss": self.tracker.result()}

    model = Pair()
    model.compile()
    steer = Steer(**where(LATE))

    def refuse(batch, logs):
        if batch == 2:
            with pytest.raises(thaw.Error, match="disable.*sums its losses"):
                steer.run.send('disable = ["own_loss"]')

    fit(model, steer, callbacks=[keras.callbacks.LambdaCallback(on_train_batch_begin=refuse)])
    assert_close(model, by_hand(chain(), adam, 9, late))
    twin = by_hand(chain(), adam, 8, late)
    assert rows[8].losses == pytest.approx({"own_loss": float(mse(twin(X[8]), Y[8]))}, 1e-4)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_fit_resumes_at_its_batch_with_the_same_bits(where, error):
    def make():
        model = chain(norm, lambda: layers.Dropout(0.3, name="drop"))
        model.compile(adam(), "mse")
        return model

    def interrupt(batch, logs):
        if steer.run.steps_done == 6:
            raise error

    schedule = {0: 'freeze = ["low"]', 3: 'unfreeze = ["low"]'}
    whole, resumed, place = make(), make(), where(schedule)
    fit(whole, Steer(**where(schedule)), 4, epochs=3)
    with pytest.raises(error):
        fit(make(), steer := Steer(**place), 4, epochs=3,
            callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)])
    fit(resumed, steer := Steer(**place, resume=True), 4, epochs=3)
    assert steer.run.steps_done == 12 and bits(resumed.weights) == bits(whole.weights)


def test_a_second_fit_goes_on_with_the_run_and_takes_what_the_script_has_set(where):
    model, steer = chain(), Steer(**where())
    model.layers[0].trainable = False
    model.compile(adam(), "mse")
    fit(model, steer, 3)
    model.layers[0].trainable = True
    model.optimizer.learning_rate = 0.01
    fit(model, steer, 6, first=3)
    assert steer.run.steps_done == 6
    assert_close(model, by_hand(chain(), adam, 6, lambda step, name: step >= 3 or "head" in name,
                                rate=lambda step, name: (0.05, 0.01)[step >= 3]))


def test_a_rule_watches_the_validation(where):
    model, place = chain(), where()
    model.compile(optimizers.SGD(0.0), "mse")
    place["schedule"] = place["out"].with_suffix(".toml")
    place["schedule"].write_text('[[schedule]]\nwhen = { metric = "validation/loss", plateau = 2 }'
                                 "\nstop = true")
    history = fit(model, steer := Steer(**place), 2, epochs=9, validation_data=(X[9], Y[9]))
    assert len(history.epoch) == 3 and steer.run.steps_done == 6
