"""What scripts do by themselves, and what must come of it under Thaw."""

import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import callbacks, layers, optimizers
from keras_support import X, Y, assert_close, bits, by_hand, chain, fit, mse, norm, steer, step_of

import thaw
from thaw.keras import Steer


def adam():
    return optimizers.Adam(0.05)


def moves(model, step):
    """The layers whose weights a call changes."""
    before = [bits(layer.weights) for layer in model.layers]
    step()
    return [layer.name for layer, was in zip(model.layers, before) if bits(layer.weights) != was]


class Branches(keras.Model):
    def __init__(self):
        super().__init__()
        self.square_layer, self.cube_layer = (layers.Dense(2, name=name)
                                              for name in ("square", "cube"))

    def call(self, x):
        return self.square_layer(x) + self.cube_layer(x)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.filterwarnings("error::thaw.RunWarning")
def test_a_branch_frozen_before_it_was_built_thaws_by_its_attribute(where, compiled):
    model, optimizer = Branches(), adam()
    model.cube_layer.trainable = False
    model(X[0])
    with thaw.attach(model, optimizer, **where({1: 'unfreeze = ["cube_layer"]'})) as run:
        step = step_of(run, model, optimizer, compiled)
        assert [moves(model, lambda: (step(x, y), run.step())) for x, y in zip(X[:2], Y)] == [
            ["square"], ["square", "cube"]]
        assert len(optimizer.variables) == 6  # What was thawed lies beside it.


def test_a_callback_sets_flags_until_a_command_selects_the_variable(where, rows):
    model, moved = chain(lambda: layers.Dense(4, name="middle")), []

    def turn(batch, logs):
        moved.append([layer.name for layer, was in zip(model.layers, turn.before)
                      if bits(layer.weights) != was])
        for place, layer in enumerate(model.layers):
            layer.trainable = place == batch % 3

    def look(batch, logs):
        turn.before = [bits(layer.weights) for layer in model.layers]

    model.compile(adam(), "mse")
    fit(model, Steer(**where({4: 'unfreeze = ["head"]'})), 6, callbacks=[
        callbacks.LambdaCallback(on_train_batch_begin=look, on_train_batch_end=turn)])
    assert moved == [["low", "middle", "head"], ["low"], ["middle"], ["head"], ["low", "head"],
                     ["middle", "head"]]
    assert rows[2].frozen == [True, True, False, False, True, True]


@pytest.mark.parametrize("compiled", [False, True])
def test_flags_that_a_step_switches_as_for_a_gan_change_nothing(where, rows, compiled):
    def train(place):
        model = chain(norm)
        named = {"low": adam(), "rest": adam()}
        run = place and thaw.attach(model, named, **place)

        def step(x, y):
            for name, optimizer in named.items():
                for layer in model.layers:
                    layer.trainable = (layer.name == "low") == (name == "low")
                with tf.GradientTape() as tape:
                    loss = mse(model(x, training=True), y)
                    loss = run.loss(**{f"{name}_loss": loss}) if run else loss
                variables = model.trainable_variables
                optimizer.apply(tape.gradient(loss, variables), variables)

        step = (run.function if run else tf.function)(step) if compiled else step
        for x, y in zip(X[:3], Y):
            step(x, y)
            run and run.step()
        run and run.close()
        return bits(model.weights)

    assert train(where()) == train(None)
    assert not any(any(row.frozen or ()) for row in rows)


@pytest.mark.parametrize("when", ["before attach", "in the run", "within run.function"])
def test_gradients_of_a_stale_trace_are_refused(where, when):
    model, optimizer = chain(lambda: layers.Dense(4, name="middle")), optimizers.SGD(0.1)

    @tf.function
    def gradients(x, y):
        with tf.GradientTape() as tape:
            loss = mse(model(x), y)
        return tape.gradient(loss, model.trainable_variables)

    def step():
        optimizer.apply_gradients(zip(gradients(X[0], Y[0]), model.trainable_variables))

    if when == "before attach":
        gradients(X[0], Y[0])
    with thaw.attach(model, optimizer, **where()) as run:
        step = run.function(step) if when == "within run.function" else step
        assert len(moves(model, lambda: (step(), run.step()))) == 3
        run.send('freeze = ["head"]')
        before = bits(model.weights)
        with pytest.raises(thaw.Error, match="traced while other variables.*run.function"):
            step()
            run.step()
        assert bits(model.weights) == before


def test_a_teacher_that_the_script_averages_is_not_held(where):
    def train(place):
        student, teacher = (chain(lambda: layers.SpectralNormalization(layers.Dense(4)))
                            for _ in range(2))
        teacher.trainable = False
        pair, optimizer = keras.Model(name="pair"), adam()
        pair.student, pair.teacher = student, teacher
        run = place and thaw.attach(pair, optimizer, **place)
        for x in X[:3]:
            for slow, fast in zip(teacher.weights, student.weights):
                slow.assign(0.9 * slow + 0.1 * fast)
            with tf.GradientTape() as tape:
                loss = mse(student(x, training=True), tf.stop_gradient(teacher(-x, training=True)))
            optimizer.apply(tape.gradient(loss, student.trainable_variables),
                            student.trainable_variables)
            run and run.step()
        run and run.close()
        return bits(pair.weights)

    assert train(where()) == train(None)


def test_a_frozen_part_keeps_dropout_and_a_recurrent_state_going(where):
    keras.utils.set_random_seed(0)
    body = keras.Sequential([layers.Reshape((3, 1)), layers.SimpleRNN(4, stateful=True),
                             layers.Dropout(0.5)], name="body")
    model = keras.Sequential([keras.Input((3,), 6), body, layers.Dense(2, name="head")])
    moving = [body.layers[1].states[0], body.layers[2].seed_generator.state]
    before = bits(moving), bits(body.layers[1].cell.weights)
    steer(model, adam(), 2, False, **where({0: 'freeze = ["body"]'}))
    assert all(new != old for new, old in zip(bits(moving), before[0]))
    assert bits(body.layers[1].cell.weights) == before[1]


def test_a_thaw_restarts_statistics_that_the_script_had_switched_off(where):
    body = keras.Sequential([layers.Dense(4), layers.BatchNormalization(center=False, scale=False)],
                            name="body")
    model = keras.Sequential([keras.Input((3,)), body, layers.Dense(2)])
    model.trainable = False
    steer(model, adam(), 2, False, **where({0: 'unfreeze = ["body"]'}))
    assert body.layers[1].moving_mean.numpy().all()
    assert model.trainable_variables == body.layers[0].weights


def test_an_optimizer_that_attach_was_not_given_is_refused(where):
    model, optimizer = chain(), adam()
    with thaw.attach(model, optimizer, **where()) as run:
        step_of(run, model, optimizer, False)(X[0], Y[0])
        run.step()
        step_of(run, model, optimizers.SGD(), False)(X[0], Y[0])
        with pytest.raises(thaw.Error, match="optimizer that attach was not given"):
            run.step()


@pytest.mark.parametrize("how", ["schedule", "callback"])
def test_a_commanded_rate_is_that_at_the_peak(where, rows, how):
    def cycle(step):
        return 0.1 - 0.03 * abs(step - 3)

    class Cycle(optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return cycle(tf.cast(step, tf.float32))

    model = chain()
    model.compile(optimizers.SGD(Cycle() if how == "schedule" else 0.001), "mse", run_eagerly=True)
    fit(model, Steer(**where({1: "learning_rate = 0.05"})), 1, epochs=5,
        callbacks=[callbacks.LearningRateScheduler(cycle)] * (how == "callback"))
    assert [row.rates[0] for row in rows] == pytest.approx([0.01, 0.02, 0.035, 0.05, 0.035], 1e-5)


def test_skipped_experts_bring_no_warning(where):
    model, optimizer = keras.Model(), optimizers.SGD()
    model.experts = [layers.Dense(2, name=f"expert{number}") for number in range(6)]
    [expert.build((3,)) for expert in model.experts]
    with warnings.catch_warnings(), thaw.attach(model, optimizer, **where()) as run:
        warnings.simplefilter("error")
        for number in range(12):
            with tf.GradientTape() as tape:
                loss = run.loss(error=mse(model.experts[number % 6](X[number]), Y[number]))
            optimizer.apply(tape.gradient(loss, model.weights), model.weights)
            run.step()


def test_a_second_fit_has_its_own_optimizer_flags_and_loss_weights(where):
    def train(steering):
        keras.utils.set_random_seed(0)
        x = keras.Input((3,))
        shared = layers.Dense(4, name="body")(x)
        model = keras.Model(x, {name: layers.Dense(2, name=name)(shared) for name in "ab"})
        for optimizer, weight, trains in (adam(), 0.0, False), (optimizers.RMSprop(), 0.3, True):
            model.get_layer("body").trainable = trains
            model.compile(optimizer, {"a": "mse", "b": "mae"}, {"a": 1.0, "b": weight},
                          run_eagerly=True)
            model.fit(X[0], {"a": Y[0], "b": Y[1]}, epochs=2, verbose=0, callbacks=steering)
        return bits(model.weights)

    steering = Steer(**where())
    assert train([steering]) == train([]) and steering.run.steps_done == 4


def test_a_commanded_rate_and_its_callback_go_on_in_a_second_fit(where, rows):
    model, steering = chain(), Steer(**where({0: "learning_rate = 0.2"}))
    model.compile(optimizers.SGD(0.1), "mse", run_eagerly=True)
    halve = callbacks.LambdaCallback(on_epoch_end=lambda *_: model.optimizer.learning_rate.assign(
        model.optimizer.learning_rate / 2))
    for _ in range(2):
        fit(model, steering, 1, epochs=2, callbacks=[halve])
    assert [row.rates[0] for row in rows] == pytest.approx([0.2, 0.1, 0.05, 0.025])


def test_a_callback_may_compile_anew_amid_a_fit(where):
    def second_stage(batch, logs):
        if batch == 2:
            model.layers[0].trainable = True
            model.compile(adam(), "mse")

    model, steering = chain(), Steer(**where())
    model.layers[0].trainable = False
    model.compile(adam(), "mse")
    fit(model, steering, 6, callbacks=[callbacks.LambdaCallback(on_train_batch_end=second_stage)])
    assert steering.run.steps_done == 6
    assert_close(model, by_hand(chain(), adam, 6, lambda step, name: step >= 3 or "head" in name,
                                resets={(3, "head/kernel"), (3, "head/bias")}))


def test_commands_come_amid_the_steps_of_one_execution(where):
    model = chain()
    model.compile(adam(), "mse", steps_per_execution=4)
    fit(model, Steer(**where({1: 'freeze = ["low"]', 3: 'unfreeze = ["low"]'})), 6)
    assert_close(model, by_hand(chain(), adam, 6,
                                lambda step, name: step not in (1, 2) or "head" in name))


def test_swapping_averages_leaves_a_frozen_layer_alone(where):
    model = chain()
    model.compile(optimizers.Adam(0.05, use_ema=True), "mse", run_eagerly=True)
    before = bits(model.layers[0].weights)
    history = fit(model, Steer(**where({0: 'freeze = ["low"]'})), 2, validation_data=(X[9], Y[9]),
                  callbacks=[callbacks.SwapEMAWeights()]).history
    assert bits(model.layers[0].weights) == before
    assert history["val_loss"] == pytest.approx([float(mse(model(X[9]), Y[9]))], 1e-5)


def test_a_sparse_gradient_stays_sparse_and_has_the_norm_of_its_sum(where, rows, monkeypatch):
    model, optimizer = keras.Sequential([layers.Embedding(50000, 2)]), optimizers.SGD(1.0)
    model.build((None,))
    table, convert = model.weights[0], tf.convert_to_tensor
    monkeypatch.setattr(tf, "convert_to_tensor", lambda value, *args, **kwargs: (
        pytest.fail("made dense") if isinstance(value, tf.IndexedSlices)
        else convert(value, *args, **kwargs)))
    with thaw.attach(model, optimizer, **where()) as run:
        optimizer.apply([tf.IndexedSlices(tf.ones((3, 2)), tf.constant([7, 1, 7]), (50000, 2))],
                        [table])
        run.step()
    assert rows[0].norms == [[pytest.approx(np.sqrt(10))]]


@pytest.mark.filterwarnings("error:Skipping variable loading")
@pytest.mark.parametrize("when", ["in the run", "after it"])
def test_the_script_thaws_the_rest_of_a_base_that_a_command_has_thawed_in_part(where, tmp_path,
                                                                               when):
    def second_stage(epoch=0, logs=None):
        keras.models.clone_model(model)
        model.save(tmp_path / "first.keras")
        keras.saving.load_model(tmp_path / "first.keras")
        assert len(model.trainable_variables) == 4
        base.trainable = True

    x = keras.Input((3,))
    base = keras.Model(x, layers.Dense(4, name="upper")(layers.Dense(4)(x)), name="base")
    base.trainable = False
    model = keras.Sequential([keras.Input((3,)), base, layers.Dense(2)])
    model.compile(adam(), "mse", run_eagerly=True)
    steering = Steer(**where({0: 'unfreeze = ["base.upper"]'}))
    fit(model, steering, 1, callbacks=[
        callbacks.LambdaCallback(on_epoch_end=second_stage)] * (when == "in the run"))
    if when == "after it":
        second_stage()
    before = bits(model.weights)
    fit(model, steering, 1)
    assert all(new != old for new, old in zip(bits(model.weights), before))


def test_a_checkpoint_that_the_script_restores_after_attach_has_its_step_count(where):
    def train(place):
        model, optimizer = chain(), adam()
        optimizer.build(model.weights)
        run = place and thaw.attach(model, optimizer, **place)
        optimizer.iterations.assign(50)
        optimizer.apply([tf.ones_like(one) for one in model.weights], model.weights)
        run and run.close()
        return bits(model.weights)

    assert train(where({0: 'unfreeze = ["low"]'})) == train(None)
