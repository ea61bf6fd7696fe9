"""Small models, a steered loop, and the loop by hand that it must equal."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

import thaw

X = np.random.default_rng(0).normal(size=(40, 6, 3)).astype("f4")
Y = np.random.default_rng(1).normal(size=(40, 6, 2)).astype("f4")


def chain(*middle):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((3,)), layers.Dense(4, "tanh", name="low"),
                             *(make() for make in middle), layers.Dense(2, name="head")],
                            name="net")


def norm():
    return layers.BatchNormalization(momentum=0.5, name="norm")


def mse(guess, y):
    return tf.reduce_mean(tf.square(tf.cast(guess, tf.float32) - y))


def step_of(run, model, optimizer, compiled=True, **options):
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = optimizer.scale_loss(run.loss(error=mse(model(x, training=True), y)))
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))

    return run.function(step, **options) if compiled else step


def steer(model, optimizer, steps, compiled=True, **where):
    with thaw.attach(model, optimizer, **where) as run:
        step = step_of(run, model, optimizer, compiled)
        for number in range(run.steps_done, steps):
            step(X[number], Y[number])
            run.step()


def fit(model, steer, batches=9, first=0, callbacks=(), **options):
    return model.fit(np.concatenate(X[first:batches]), np.concatenate(Y[first:batches]),
                     batch_size=6, shuffle=False, verbose=0,
                     callbacks=[*([steer] if steer else []), *callbacks], **options)


def by_hand(model, make, steps, trains, rate=None, resets=(), clip=None, loss=None):
    """With an optimizer for each variable. `trains(step, name)` says whether a step updates one."""
    named = {"/".join(variable.path.split("/")[-2:]): variable for variable in model.weights
             if "moving" not in variable.name}
    optimizers = {}
    for step in range(steps):
        on = [name for name in named if trains(step, name)]
        for layer in model.layers:
            layer.trainable = any(name.startswith(layer.name + "/") for name in on)
        with tf.GradientTape() as tape:
            guess = model(X[step], training=True)
            value = loss(step, guess, Y[step]) if loss else mse(guess, Y[step])
        gradients = tape.gradient(value, [named[name] for name in on])
        if clip and on:
            gradients, _ = tf.clip_by_global_norm(gradients, clip)
        for name, gradient in zip(on, gradients):
            if name not in optimizers or (step, name) in resets:
                optimizers[name] = make()
            if rate:
                optimizers[name].learning_rate = rate(step, name)
            optimizers[name].apply([gradient], [named[name]])
    return model


def bits(variables):
    return [np.asarray(variable.numpy()).tobytes() for variable in variables]


def assert_close(model, expected):
    for got, wanted in zip(model.weights, expected.weights, strict=True):
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), 2e-5, 2e-6, err_msg=got.path)


def late(step, name):
    """What LATE does."""
    return {"low": step >= 3, "head": not 5 <= step < 7}.get(name.split("/")[0], True)


LATE = {0: 'freeze = ["low"]', 3: 'unfreeze = ["low"]', 5: 'freeze = ["head"]',
        7: 'unfreeze = ["head"]'}
