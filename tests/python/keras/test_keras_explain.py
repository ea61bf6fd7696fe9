"""Why a variable gets no gradient, and what is refused."""

import importlib

import keras
import pytest
import tensorflow as tf
from keras import layers, optimizers
from keras_support import X, Y, chain, mse, steer, step_of

import thaw
import thaw.keras


class Choose(layers.Layer):
    def call(self, x):
        return tf.one_hot(tf.argmax(x, -1), 4)


def explained(rows):
    """By loss, what the first traced step found."""
    return {name: (list(reach.variables), [tuple(cut) for cut in reach.cuts])
            for name, reach in next(row.reach for row in rows if row.reach).items()}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("make, cause", [
    (lambda: Choose(name="cut"), "argmax"),
    (lambda: layers.Lambda(tf.stop_gradient, name="cut"), "stop_gradient")])
def test_the_layer_that_breaks_the_path_is_named(where, rows, compiled, make, cause):
    def harmless():  # A path goes around this comparison.
        return layers.Lambda(lambda x: tf.where(x > 0, x, 0.1 * x))

    with pytest.warns(thaw.RunWarning, match="low.*cut|cut.*low"):
        steer(chain(harmless, make), optimizers.SGD(), 4, compiled,
              **where({3: 'freeze = ["low"]'}))
    assert explained(rows) == {"error": ([2, 3], [("cut", cause, [0, 1])])}


@pytest.mark.filterwarnings("ignore::thaw.RunWarning")
@pytest.mark.parametrize("compiled", [False, True])
def test_a_cut_in_the_script_is_placed_after_the_last_layer(where, rows, compiled):
    a = keras.Sequential([keras.Input((3,)), layers.Reshape((3, 1)), layers.GRU(4, name="rnn"),
                          layers.Dense(4, name="out")], name="A")
    b = keras.Sequential([keras.Input((4,)), layers.Dense(2)], name="B")
    model, optimizer = keras.Sequential([keras.Input((3,)), a, b]), optimizers.SGD()
    with thaw.attach(model, optimizer, **where()) as run:
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = run.loss(error=mse(b(tf.round(a(x))), y))
            optimizer.apply(tape.gradient(loss, model.trainable_variables),
                            model.trainable_variables)

        step = run.function(step) if compiled else step
        for x, y in zip(X[:3], Y):
            step(x, y)
            run.step()
    assert explained(rows) == {"error": ([5, 6], [("A.out", "round after it", [0, 1, 2, 3, 4])])}


@pytest.mark.parametrize("loop", ["eager", "fit"])
def test_a_cut_is_named_though_the_part_has_a_loss_of_its_own(where, rows, loop):
    x = keras.Input((3,))
    own = layers.Dense(4, name="A")(x)
    model = keras.Model(x, {"own": own, "behind": layers.Dense(4, name="B")(Choose()(own))})
    model.compile("sgd", {"own": "mse", "behind": "mse"})
    with pytest.warns(thaw.RunWarning, match="(?s)behind.*argmax|argmax.*behind"):
        if loop == "fit":
            model.fit(X[0], dict.fromkeys(["own", "behind"], X[1, :, [0] * 4].T), epochs=3,
                      verbose=0, callbacks=[thaw.keras.Steer(**where())])
        else:
            with thaw.attach(model, model.optimizer, **where()) as run:
                for x in X[:3]:
                    with tf.GradientTape() as tape:
                        loss = run.loss(**{name: mse(one, 0) for name, one in model(x).items()})
                    model.optimizer.apply(tape.gradient(loss, model.weights), model.weights)
                    run.step()
    assert {name: found[0] for name, found in explained(rows).items()} == {
        "own": [0, 1], "behind": [2, 3]}


def test_a_thawed_variable_that_the_script_never_offers_is_named(where):
    model, optimizer = chain(), optimizers.SGD()
    model.layers[0].trainable = False
    variables = model.trainable_variables
    with pytest.warns(thaw.RunWarning, match="low.*no gradient"), thaw.attach(
            model, optimizer, **where({1: 'unfreeze = ["low"]'})) as run:
        @run.function
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = run.loss(error=mse(model(x), y))
            optimizer.apply(tape.gradient(loss, variables), variables)

        for _ in range(300):
            step(X[0], Y[0])
            run.step()


class Adaptive(optimizers.SGD):
    def build(self, variables):
        super().build(variables)
        self.distance = self.add_variable((), name="distance")


@pytest.mark.parametrize("make, reason", [
    (Adaptive, "Adaptive keeps state that all variables share"),
    (lambda: "adam", "no Keras 3 optimizer")])
def test_an_optimizer_that_cannot_hold_a_variable_is_refused(where, make, reason):
    place = where()
    with pytest.raises(thaw.Error, match=reason):
        thaw.attach(chain(), make(), **place)
    assert not place["out"].exists()


def test_other_set_ups_are_refused_with_the_reason(where, monkeypatch):
    with pytest.raises(thaw.Error, match="Build it first"):
        thaw.attach(keras.Sequential([layers.Dense(1)]), optimizers.SGD(), **where())
    with tf.distribute.OneDeviceStrategy("/cpu:0").scope():
        spread = chain()
    with pytest.raises(thaw.Error, match="tf.distribute"):
        thaw.attach(spread, optimizers.SGD(), **where())
    monkeypatch.delattr(keras.src.optimizers.base_optimizer.BaseOptimizer,
                        "_update_model_variables_moving_average")
    with pytest.raises(thaw.Error, match=r"needs SGD._update_model.*tested with Keras"):
        thaw.attach(chain(), optimizers.SGD(), **where())


def test_a_plain_tf_function_is_refused_whenever_it_was_traced(where):
    model, optimizer = chain(), optimizers.SGD()

    @tf.function
    def early():
        optimizer.apply([tf.ones_like(one) for one in model.weights], model.weights)

    early()
    with thaw.attach(model, optimizer, **where()) as run:
        with pytest.raises(thaw.Error, match="Use @run.function"):
            tf.function(step_of(run, model, optimizer, compiled=False))(X[0], Y[0])
        early()
        with pytest.raises(thaw.Error, match="traced before attach"):
            run.step()


def test_mistakes_in_a_step_are_named(where):
    model, optimizer = chain(), optimizers.SGD()
    with thaw.attach(model, optimizer, **where()) as run:
        with pytest.raises(thaw.Error, match=r"one number as error, found the shape \(6,\)"):
            run.loss(error=keras.losses.mean_squared_error(Y[0], model(X[0])))
        with pytest.raises(thaw.Error, match="temperature"):
            optimizer.apply([tf.ones(())], [keras.Variable(1.0, name="temperature")])
        with pytest.raises(thaw.Error, match="another run steers a part of"):
            thaw.attach(keras.Sequential(model.layers), optimizer, **where())


@pytest.mark.parametrize("owner, name, value, message", [
    (keras.backend, "backend", lambda: "jax", "this one is jax. Set KERAS_BACKEND=tensorflow"),
    (keras, "__version__", "3.6.0", "Keras 3.7 or later, and found 3.6.0")])
def test_another_back_end_or_an_old_keras_is_refused(monkeypatch, owner, name, value, message):
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(thaw.Error, match=message):
        importlib.reload(thaw._keras)
