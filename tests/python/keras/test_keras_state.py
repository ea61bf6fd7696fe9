"""Resuming, saving, and what `close` leaves."""

import keras
import numpy as np
import pytest
from keras import layers, optimizers
from keras_support import LATE, X, Y, bits, chain, norm, steer

import thaw
from thaw.keras import Steer


@pytest.mark.parametrize("stop", [2, 6])
def test_a_resumed_run_has_the_bits_of_one_that_never_stopped(where, stop):
    def make():
        model = chain(norm, lambda: layers.Dropout(0.3, name="drop"),
                      lambda: layers.Dense(3, dtype="float64", name="wide"))
        return model, optimizers.LossScaleOptimizer(optimizers.AdamW(
            optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)), dynamic_growth_steps=4)

    schedule = {**LATE, 1: ['rotate = ["norm", "wide"]\nevery = 2', "learning_rate = 0.1"],
                4: "rate_scale = { low = 2 }", 6: 'reset_optimizer = ["low"]'}
    whole, resumed, place = make(), make(), where(schedule)
    steer(*whole, 9, False, **where(schedule))
    steer(*make(), stop, False, **place)
    steer(*resumed, 9, False, **place, resume=True)
    assert bits(resumed[0].variables) == bits(whole[0].variables)


def test_weights_are_exported_under_the_paths_of_keras_and_in_their_types():
    model = chain(norm, lambda: layers.Dense(2, dtype="bfloat16"))
    weights = thaw._keras.KerasAdapter(model, optimizers.SGD()).capture().weights
    assert list(weights) == [weight.path for weight in model.weights]
    assert [bytes(tensor.read()) for tensor in weights.values()] == bits(model.weights)
    assert [tensor.dtype for tensor in weights.values()] == ["F32"] * 6 + ["BF16"] * 2 + ["F32"] * 2


@pytest.mark.filterwarnings("error:Skipping variable loading")
@pytest.mark.parametrize("frozen", ["head", "head.bias", "*"])
def test_a_model_saved_during_or_after_a_run_loads_with_its_optimizer(where, tmp_path, frozen):
    model = chain(norm)
    model.compile(optimizers.Adam(0.05, amsgrad=True), "mse")
    states = {}

    def save(name):
        model.save(tmp_path / f"{name}.keras")
        slots = steering._loop.adapter.objectives[0].slots
        states[name] = bits(model.weights), {one.name: one.numpy() for one in [
            *model.optimizer.variables,
            *(slot for own in slots.beside.values() for slot in own.values())]}

    schedule = {0: 'freeze = ["low"]', 1: 'unfreeze = ["low"]', 2: f'freeze = ["{frozen}"]'}
    model.fit(X[0], Y[0], epochs=2, verbose=0, callbacks=[
        steering := Steer(**where(schedule)),
        keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: save(epoch))])
    save("after")
    for name, (weights, state) in states.items():
        loaded = keras.saving.load_model(tmp_path / f"{name}.keras")
        assert bits(loaded.weights) == weights
        for variable in loaded.optimizer.variables:
            saved = next(value for key, value in state.items()
                         if key.removeprefix("net_") == variable.name.removeprefix("net_"))
            np.testing.assert_array_equal(variable.numpy(), saved)


def test_close_takes_every_hook_away_and_leaves_the_frozen_flags(where):
    model = chain(norm)
    model.compile(optimizers.Adam(0.05), "mse")
    schedule = {0: ['freeze = ["low"]', 'rotate = ["norm", "head"]', "learning_rate = 0.01"]}

    def replaced_methods():
        return [{name for name in vars(owner) if callable(getattr(type(owner), name, None))}
                for owner in (model, model.optimizer, *model.layers)]

    keras_own = replaced_methods()
    model.fit(X[0], Y[0], verbose=0, callbacks=[Steer(**where(schedule))])
    keras_own[0].add("load_weights")  # It still knows the optimizer of a file from within the run.
    assert replaced_methods() == keras_own
    assert [layer.trainable for layer in model.layers] == [False, True, True]
    assert float(model.optimizer.learning_rate) == pytest.approx(0.01)
    before = bits(model.weights)
    model.fit(X[0], Y[0], verbose=0)
    assert [old != new for old, new in zip(before, bits(model.weights))] == [False] * 2 + [True] * 6
