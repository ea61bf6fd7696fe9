"""Trials, probes, going back, and what loggers are told."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks, layers, optimizers
from keras_support import X, Y, bits, chain, fit, mse, norm, step_of

import thaw
from thaw.keras import Steer

INPUTS, TARGETS = np.concatenate(X[:4]), np.concatenate(Y[:4])


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, number):
        return X[number], Y[number]


DATA = {"arrays": lambda: {"x": INPUTS, "y": TARGETS, "batch_size": 6},
        "dataset": lambda: {"x": tf.data.Dataset.from_tensor_slices(
            (INPUTS, TARGETS)).shuffle(24).batch(6)},
        "sequence": lambda: {"x": Batches()}}


@pytest.mark.filterwarnings("ignore:`shuffle=True`")
@pytest.mark.parametrize("data, at", [("arrays", 0), ("dataset", 2), ("sequence", 4)])
def test_asking_amid_a_fit_leaves_no_trace(where, data, at):
    answers = []

    def train(asks):
        def ask(batch, logs):
            if asks and steer.run.steps_done == at:
                for _ in range(2):
                    answers.append((steer.run.probe(), [
                        (row["trial"], row["metric"], row["mean"])
                        for row in steer.run.trial(steps=2, seeds=2)]))

        model, steer = chain(norm, lambda: layers.Dropout(0.3, name="drop")), Steer(**where())
        model.layers[0].trainable = False
        model.compile(optimizers.Adam(0.05), "mse", metrics=["mae"], run_eagerly=data != "dataset")
        history = model.fit(**DATA[data](), epochs=3, verbose=0, validation_data=(X[9], Y[9]),
                            callbacks=[steer, callbacks.LambdaCallback(on_train_batch_begin=ask)])
        return bits(model.variables), bits(model.optimizer.variables), history.history, [
            layer.trainable for layer in model.layers]

    assert train(True) == train(False)
    norms, rows = answers[0]
    assert answers[1] == answers[0] and norms["low.kernel"] > 0
    assert {row[:2] for row in rows} == {("control", "validation/loss"),
                                         ('unfreeze = ["low"]', "validation/loss")}
    assert rows[0][2] < rows[1][2]


def test_a_trial_and_a_probe_give_the_figures_of_a_copy_trained_by_hand(where):
    def by_hand(thawed, seed):
        twin, own = chain(), optimizers.SGD(0.1)
        twin.set_weights(model.get_weights())
        twin.layers[0].trainable = thawed
        for x, y in batches(seed):
            with tf.GradientTape() as tape:
                loss = mse(twin(x), y)
            own.apply(tape.gradient(loss, twin.trainable_variables), twin.trainable_variables)
        return float(mse(twin(X[30]), Y[30]))

    def batches(seed):
        return zip(X[3 * seed:3 * seed + 3], Y[3 * seed:])

    model, optimizer = chain(), optimizers.LossScaleOptimizer(optimizers.SGD(0.1), 4.0)
    model.layers[0].trainable = False
    with thaw.attach(model, optimizer, **where()) as run:
        step = step_of(run, model, optimizer)
        run.allow_trials(lambda batch: step(*batch), batches,
                         lambda: {"error": mse(model(X[30]), Y[30])})
        step(X[20], Y[20])
        run.step()
        rows, norms = run.trial(steps=3, seeds=2), run.probe()
    assert {row["trial"]: row["mean"] for row in rows} == pytest.approx({
        name: (by_hand(thawed, 0) + by_hand(thawed, 1)) / 2
        for name, thawed in (("control", False), ('unfreeze = ["low"]', True))}, 1e-5)
    with tf.GradientTape() as tape:
        tape.watch([one.value for one in model.weights])
        loss = mse(model(X[0]), Y[0])
    assert list(norms.values()) == pytest.approx(
        [float(tf.norm(one)) for one in tape.gradient(loss, model.weights)], 1e-5)


def test_a_step_that_raises_in_a_trial_leaves_no_trace(where):
    def fails(batch):
        step(X[0], Y[0])
        raise MemoryError

    model, optimizer = chain(norm), optimizers.Nadam(0.05)
    with thaw.attach(model, optimizer, **where()) as run:
        step = step_of(run, model, optimizer, False)
        step(X[1], Y[1])
        run.step()
        before = bits(model.variables + optimizer.variables)
        run.allow_trials(fails, lambda seed: [0])
        with pytest.raises((MemoryError, thaw.Error)):
            run.trial('freeze = ["low"]', steps=2)
        assert bits(model.variables + optimizer.variables) == before and not run.frozen


def test_restore_takes_back_weights_and_moments_while_the_steps_go_on(where):
    def train(ruins):
        def at_end(epoch, logs):
            if ruins and epoch == 1:
                steer.run.send('restore = "best"')
                steer.run.send("learning_rate = 0.05")

        model = chain(norm)
        model.compile(optimizers.Adam(0.05), "mse", run_eagerly=True)
        steer = Steer(**where({2: "learning_rate = 30"} if ruins else None))
        fit(model, steer, 2, epochs=2 + ruins, validation_data=(X[0], Y[0]), callbacks=[
            callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: at_end(epoch - 1, logs))])
        return steer.run.steps_done, bits(model.weights + model.optimizer.variables[2:])

    ruined, plain = train(True), train(False)
    assert ruined == (6, plain[1])


def test_tensorboard_gets_norms_commands_and_the_true_rate(where, tmp_path):
    model = chain()
    model.compile(optimizers.SGD(0.1), "mse", run_eagerly=True)
    steer = Steer(**where({2: ['freeze = ["low"]', "learning_rate = 0.02"]}))
    history = model.fit(INPUTS, TARGETS, 12, 2, 0, [
        callbacks.TensorBoard(tmp_path / "board", update_freq=1, write_graph=False), steer]).history
    found = {}
    for file in (tmp_path / "board").rglob("events.*"):
        for event in tf.compat.v1.train.summary_iterator(str(file)):
            for value in event.summary.value:
                found.setdefault(value.tag, {})[event.step] = tf.make_ndarray(value.tensor).item()
    assert found["epoch_learning_rate"] == pytest.approx({0: 0.1, 1: 0.02})
    assert list(found["batch_grad_norm/low"]) == [1, 2]
    assert found["batch_grad_norm/head"][4] == pytest.approx(steer.run.row["grad_norm/head"])
    assert list(found["commands"]) == [2] and list(history) == ["loss"]
