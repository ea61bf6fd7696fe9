"""Second starts, under `fit` with and without BackupAndRestore, and in a loop of one's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks, layers, optimizers
from keras_support import X, Y, bits, chain, norm, steer

import thaw
from thaw.keras import Steer

HERE = Path(__file__).parent
INPUTS, TARGETS = np.concatenate(X[:3]), np.concatenate(Y[:3])
THAW = {2: 'unfreeze = ["low"]'}

pytestmark = [pytest.mark.filterwarnings("error:Skipping variable loading"),
              pytest.mark.filterwarnings("ignore:.*has finished this fit before")]


def compiled(**options):
    model = chain(norm, lambda: layers.Dropout(0.3, name="drop"))
    model.layers[0].trainable = False
    model.compile(optimizers.Adam(0.05, **options), "mse", run_eagerly=True)
    return model


def start(place, *more, until=None, click=None, epochs=3, model=None, data=None):
    """One start of a script, which raises once that many steps are done."""
    def interrupt(batch, logs):
        if steering.run.steps_done == click:
            steering.run.send('unfreeze = ["low"]')
        if steering.run.steps_done == until:
            raise KeyboardInterrupt

    model, steering = model or compiled(), Steer(**place, resume=True)
    try:
        model.fit(**(data() if data else {"x": INPUTS, "y": TARGETS, "batch_size": 6}),
                  epochs=epochs, verbose=0, validation_data=(X[9], -Y[9]), callbacks=[
                      *more, steering, callbacks.LambdaCallback(on_train_batch_end=interrupt)])
    except KeyboardInterrupt:
        steering.close()
    return steering.run.steps_done, bits(model.variables), model.history.history


def endless():
    data = tf.data.Dataset.from_tensor_slices((INPUTS, TARGETS)).shuffle(18).batch(6)
    return {"x": data.repeat(), "steps_per_epoch": 2, "shuffle": False}


@pytest.mark.parametrize("until, data", [(3, None), (5, None), (5, endless)])
def test_a_fit_goes_on_amid_shuffled_data_with_its_callbacks_as_they_were(where, until, data):
    def stock():
        return [callbacks.LearningRateScheduler(lambda epoch, rate: 0.8 * rate),
                callbacks.ReduceLROnPlateau(patience=1, min_delta=9)]

    place = where(THAW)
    start(place, *stock(), until=until, data=data)
    assert start(place, *stock(), data=data) == start(where(THAW), *stock(), data=data)


@pytest.mark.parametrize("every, until", [("epoch", 2), ("epoch", 8), (2, 5)])
def test_the_backup_decides_the_step_and_later_commands_come_again(where, tmp_path, every, until):
    def backup(name):
        return callbacks.BackupAndRestore(tmp_path / name, every)

    place = where()
    start(place, backup("broken"), until=until, click=1)
    assert start(place, backup("broken")) == start(where({1: 'unfreeze = ["low"]'}),
                                                   backup("whole"))


def test_a_backup_from_after_a_thaw_loads_without_thaw(where, tmp_path):
    start(where(THAW), callbacks.BackupAndRestore(tmp_path / "backup", 4), until=5)
    plain = compiled()
    plain.fit(INPUTS, TARGETS, epochs=1, verbose=0,
              callbacks=[callbacks.BackupAndRestore(tmp_path / "backup")])
    assert int(plain.optimizer.iterations) == 4 and plain.optimizer.variables[2].numpy().any()


def test_a_finished_fit_is_not_trained_again_unless_it_has_more_epochs(where):
    place = where(THAW)
    first = start(place, epochs=2)
    assert start(place, epochs=2) == first
    assert start(place) == start(where(THAW))


def test_an_early_stop_stays_and_the_last_step_keeps_its_own_weights(where):
    def early():
        return callbacks.EarlyStopping(patience=1, min_delta=9, restore_best_weights=True)

    place, model, last = where(), compiled(), []
    first = start(place, callbacks.LambdaCallback(
        on_epoch_end=lambda *_: last.append(bits(model.weights))), early(), epochs=5, model=model)
    assert first[0] == 6 and bits(model.weights) == last[0]
    assert start(place, early(), epochs=9) == first
    with thaw.attach(model := compiled(), model.optimizer, **place, resume=True):
        assert bits(model.weights) == last[1]


@pytest.mark.parametrize("until", [4, 8])
def test_a_script_with_two_fits_goes_on_in_the_one_where_it_was(where, until):
    def script(place, until=None):
        model = compiled()
        result = start(place, until=until, epochs=2, model=model, data=in_order)
        if result[0] == 6:
            model.layers[0].trainable = True
            model.compile(optimizers.RMSprop(0.01), "mse", run_eagerly=True)
            result = start(place, until=until, epochs=2, model=model, data=in_order)
        return result

    def in_order():
        return {"x": INPUTS, "y": TARGETS, "batch_size": 6, "shuffle": False}

    script(place := where(), until)
    assert script(place) == script(where())


def test_the_best_file_takes_a_thawed_layer_back_after_the_run(where, tmp_path):
    def train(epochs):
        model, place, file = compiled(), where(THAW), str(tmp_path / "{epoch}.weights.h5")
        data = {"x": INPUTS, "y": TARGETS, "batch_size": 6, "shuffle": False, "verbose": 0}
        steering = Steer(**place)
        model.fit(**data, epochs=epochs,
                  callbacks=[steering, callbacks.ModelCheckpoint(file, save_weights_only=True)])
        model.load_weights(file.format(epoch=1))
        model.layers[2].seed_generator.state.assign([1, 0])
        model.fit(**data, callbacks=[steering])
        return bits(model.weights)

    assert train(3) == train(1)


def test_a_run_of_format_2_goes_on(where, tmp_path):
    def make():
        model = chain(norm, lambda: layers.Dropout(0.3, name="drop"))
        model.layers[0].trainable = False
        return model, optimizers.Adam(0.05)

    old = shutil.copytree(HERE / "format_2_run", tmp_path / "old")  # It has the first 4 steps.
    whole, resumed = make(), make()
    steer(*whole, 7, False, **where(THAW))
    steer(*resumed, 7, False, out=old, resume=True)
    for got, wanted in zip(resumed[0].variables, whole[0].variables):
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), 1e-4, 1e-5)


def test_scripts_that_are_killed_terminated_and_interrupted_end_as_unbroken_ones(tmp_path):
    """THAW_ROUNDS sets how many."""
    done = subprocess.run([sys.executable, HERE / "keras_rounds.py", tmp_path,
                           os.environ.get("THAW_ROUNDS", "3")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]


def test_keras_own_random_numbers_go_on(where):
    def train(steps, place):
        with thaw.attach(chain(), optimizers.SGD(), **place, resume=True) as run:
            return [(float(keras.random.normal(())), run.step())
                    for _ in range(run.steps_done, steps)][-1]

    train(2, place := where())
    assert train(3, place) == train(3, where())
