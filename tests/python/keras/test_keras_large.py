"""Adapters, quantised weights, and weights in half precision."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, optimizers
from keras_support import X, Y, bits, chain, fit, steer

import thaw
from thaw._keras import KerasAdapter
from thaw.keras import Steer


def test_adapters_are_known_and_a_thawed_base_is_in_the_saved_model(where, tmp_path):
    model = chain()
    model.layers[0].enable_lora(2)
    variables = KerasAdapter(model, optimizers.SGD()).outline()["variables"]
    assert [(one["name"], one["frozen"], one.get("adapter", False)) for one in variables[:4]] == [
        ("low.kernel", True, False), ("low.bias", False, False),
        ("low.lora_kernel_a", False, True), ("low.lora_kernel_b", False, True)]
    model.compile(optimizers.Adam(0.05), "mse", run_eagerly=True)
    before = bits(model.weights[:1])
    fit(model, Steer(**where({1: 'unfreeze = ["low.kernel"]', 3: 'freeze = ["low.kernel"]'})), 4)
    model.save(tmp_path / "tuned.keras")
    assert bits(model.weights[:1]) != before
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "tuned.keras")(X[0]),
                               model(X[0]), 1e-5, 1e-6)


def test_the_thaw_of_a_quantised_weight_is_refused_by_name(where):
    model = chain()
    model.layers[0].quantize("int8")
    with thaw.attach(model, optimizers.SGD(), **where()) as run:
        assert run.frozen == ["low.kernel"]
        with pytest.raises(thaw.Error, match="low.kernel.*is quantised"):
            run.send('unfreeze = ["low.kernel"]')


@pytest.mark.parametrize("kind, compiled", [("bfloat16", True), ("float16", False)])
def test_a_thawed_half_weight_adds_up_small_updates_also_across_a_resume(where, kind, compiled):
    def train(steps, place):
        model = chain(lambda: layers.Dense(4, dtype=kind, kernel_initializer="ones", name="base"))
        model.get_layer("base").trainable = False
        optimizer = optimizers.Adam(2e-4)
        if kind == "float16":
            optimizer = optimizers.LossScaleOptimizer(optimizer, 8.0)
        steer(model, optimizer, steps, compiled, **place, resume=True)
        return model

    schedule = {0: 'train_only = ["base"]'}
    whole, place = train(24, where(schedule)), where(schedule)
    kernel = whole.get_layer("base").kernel
    assert kernel.dtype == kind and float(tf.reduce_min(kernel)) < 1
    train(5, place)
    assert bits(train(24, place).weights) == bits(whole.weights)


def test_half_weights_that_the_script_trains_get_no_master(where):
    def train(steering):
        model = chain(lambda: layers.Dense(4, dtype="bfloat16", name="base"))
        model.compile(optimizers.Adam(2e-4), "mse", run_eagerly=True)
        model.fit(X[0], Y[0], epochs=3, verbose=0, callbacks=steering)
        return bits(model.weights)

    assert train([Steer(**where())]) == train([])
