"""Checkpoints, second starts and second fits of a script, without a framework."""

import collections
import contextlib
import json
import math
import os
import random
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from plain_model import Numbers, Plain, rows_of, start, train

import thaw
from thaw._callback import Steering, TrainerState
from thaw._state import pack, unpack

pytestmark = pytest.mark.filterwarnings("ignore:Went back", "ignore:.*use of fork")

PLATEAU = """
[[schedule]]
when = { metric = "validation/error", plateau = 2, min_change = 0.5 }
unfreeze = ["A"]
[[schedule]]
when = { metric = "validation/error", plateau = 4, min_change = 0.9 }
rate_scale = { B = 0.5 }
"""


class Average:
    def __init__(self):
        self.sum = 0.0

    def state_dict(self):
        return {"sum": self.sum}

    def load_state_dict(self, state):
        self.sum = state["sum"]


class Shuffled:
    def __iter__(self):
        return iter(random.sample(range(7), 7))


def forked(work):
    """Returns the child's status, as `subprocess` words it."""
    if not (child := os.fork()):
        status = 1
        try:
            work()
            status = 0
        except KeyboardInterrupt:
            status = 130
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def epochs(folder, form, trouble=lambda place: None):
    """Five epochs with shuffling, noise, an average, and a validation that draws numbers."""
    def step(batch):
        trouble("before")
        model.train(batch + random.random())
        average.sum += model.values[1]
        trouble("amid")
        run.step()
        trouble("after")

    def validate():
        value = model.error(random.random())
        trouble("validating")
        run.validation(error=value)

    random.seed(1)
    average = Average()
    run, model = start(folder, PLATEAU, frozen=["A.w"], resume=True, keep={"average": average},
                       checkpoints=1e-6)
    with run:
        if form == "range":
            for _ in range(run.steps_done, 35):
                step(random.randrange(7))
                if run.steps_done % 7 == 0:
                    validate()
        for _ in range(5) if form == "calls" else ():
            for batch in run.batches(Shuffled()):
                step(batch)
            average.sum /= 2
            validate()
        for batch in run.batches(Shuffled(), epochs=5) if form == "epochs" else ():
            step(batch)
            if run.steps_done % 5 == 0:
                validate()
    start(folder, PLATEAU, model=model, resume=True, keep={"average": average})[0].close()
    return model.values, model.counts, average.sum, rows_of(folder)


@pytest.mark.parametrize("form", ["range", "calls", "epochs"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_loop_that_is_broken_off_anywhere_ends_with_the_same_bits(tmp_path, form, number):
    def trouble(place):
        if not sent and chance.random() < (0.4 if place == "validating" else 0.04):
            sent.append(number)
            os.kill(os.getpid(), number)

    whole, statuses, sent = epochs(tmp_path / "whole", form), [], []
    while not statuses or statuses[-1]:
        chance = random.Random(len(statuses))
        statuses.append(forked(lambda: epochs(tmp_path / "parts", form, trouble)))
        assert len(statuses) < 100
    assert set(statuses[:-1]) == {130 if number == signal.SIGINT else -number}
    assert epochs(tmp_path / "parts", form) == whole


def test_more_epochs_go_on_from_a_loop_that_has_ended(tmp_path):
    def drawn(folder, epochs):
        random.seed(2)
        run, model = start(tmp_path / folder, resume=True)
        with run:
            return [(batch, train(run, model, run.steps_done + 1, noise=1), model.values[0])
                    for batch in run.batches(Shuffled(), epochs)]

    assert drawn("parts", 2) + drawn("parts", 2) + drawn("parts", 3) == drawn("whole", 3)


def test_sigterm_outside_the_loop_saves_and_reaches_the_scripts_own_handler(tmp_path):
    def script():
        signal.signal(signal.SIGTERM, lambda *_: os._exit(7))
        run, model = start(tmp_path / "run")
        train(run, model, 5)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

    assert forked(script) == 7
    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)
    with start(tmp_path / "run", resume=True)[0] as run:
        assert run.steps_done == 5
    assert (signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)) == before


def test_a_forked_worker_neither_closes_the_run_nor_holds_signals_back(tmp_path):
    def worker():
        run.close()
        os.kill(os.getpid(), signal.SIGTERM)

    run, model = start(tmp_path / "run")
    with run:
        assert forked(worker) == -signal.SIGTERM
        assert train(run, model, 2) == ["ABb", "ABb"]
    assert len(rows_of(tmp_path / "run")) == 2


def test_a_full_disk_costs_a_warning_and_no_step(tmp_path):
    room = resource.getrlimit(resource.RLIMIT_FSIZE)
    run, model = start(tmp_path / "run", '[[schedule]]\nat = 3\nfreeze = ["A"]', checkpoints=1e-6)
    with pytest.warns(thaw.RunWarning) as caught, run:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, room[1]))
        try:
            assert train(run, model, 5)[-1] == "Bb"
            run.validation(error=1)
            run.send('freeze = ["B.b"]')
            assert run.save() is None and train(run, model, 6) == ["B"]
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, room)
        train(run, model, 9)
    assert "Training goes on" in str(caught[0].message) and len(caught) == 2
    with start(tmp_path / "run", resume=True)[0] as run:
        assert run.steps_done == len(rows_of(tmp_path / "run")) == 9


def test_without_checkpoints_only_what_the_user_saves_is_captured(tmp_path):
    model, captured = Plain(), []
    capture, model.capture = model.capture, lambda: captured.append(1) or capture()
    with start(tmp_path / "run", model=model, checkpoints=False)[0] as run:
        train(run, model, 2)
        run.validation(error=1)
        assert not captured and Path(run.save()).exists()
        train(run, model, 4)
    assert len(captured) == 1
    with pytest.raises(thaw.Error, match="checkpoints: expected"):
        start(tmp_path / "other", checkpoints=0)
    with pytest.raises(thaw.Error, match="keep: seed is a int"):
        start(tmp_path / "other", keep={"seed": 1})


def test_pythons_values_come_back_as_they_were():
    value = {1: (2.5, -math.inf), "a": [None, True, b"\xff", {3}], (1, 2): 2 ** 80,
             "milestones": collections.Counter([3, 3]), "last": collections.deque([1], 4)}
    packed, tensors = pack(value, Plain(), "kept")
    again = unpack(json.loads(json.dumps(packed, allow_nan=False)), tensors, Plain())
    assert repr(again) == repr(value)
    with pytest.raises(thaw.Error, match="kept/hook is a builtin_function"):
        pack({"hook": print}, Plain(), "kept")


def test_a_second_start_follows_a_changed_schedule_and_rate(tmp_path):
    entry = "[[schedule]]\nat = {}\n{}\n".format
    first = entry(1, 'freeze = ["A"]') + entry(5, 'freeze = ["B.b"]')
    run, model = start(tmp_path / "run", first)
    with run:
        train(run, model, 3)
    second = entry(1, 'freeze = ["A"]') + entry(2, 'freeze = ["B"]') + entry(4, 'unfreeze = ["A"]')
    with pytest.warns(thaw.RunWarning, match='too late for "Freeze B" at step 2'):
        run, model = start(tmp_path / "run", second, model=Plain(rate=0.25), resume=True)
    with run:
        assert train(run, model, 7) == ["Bb", "ABb", "ABb", "ABb"]
        assert run.take_commands()[0] == (3, "Set the learning rate to 0.25")
        run.send("learning_rate = 0.5")
    run, model = start(tmp_path / "run", second, model=Plain(rate=0.25), resume=True)
    with run:
        assert train(run, model, 8) and run.row["learning_rate/total"] == 0.5


def test_the_commands_that_a_script_begins_with_are_not_given_again(tmp_path):
    for until, turns in (3, ["Bb", "Bb", "ABb"]), (4, ["ABb"]):
        run, model = start(tmp_path / "run", '[[schedule]]\nat = 2\nunfreeze = ["A"]', resume=True)
        with run:
            run.send('freeze = ["A"]')
            assert train(run, model, until) == turns


def test_a_rules_stop_stands_until_the_rule_changes_and_one_by_hand_does_not(tmp_path):
    rule = '[[schedule]]\nwhen = {{ metric = "loss/error", below = {} }}\nstop = true'.format
    for below, steps in (1, 3), (1, 3), (0.1, 7):
        run, model = start(tmp_path / "run", rule(below), resume=True)
        with run:
            for _ in run.batches(range(100)):
                train(run, model, run.steps_done + 1)
        assert run.finished and run.steps_done == steps
    for steps in 1, 2:
        run, model = start(tmp_path / "other", resume=True)
        with run:
            assert train(run, model, steps) == ["ABb"]
            run.send("stop = true")


def test_a_run_of_format_2_goes_on(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_2_run"), tmp_path / "run")
    assert rows_of(tmp_path / "run")[3]["validation/error"] == "0.5"
    run, model = start(tmp_path / "run", frozen=["A.w"], resume=True)
    with run:
        assert run.steps_done == 4 and model.counts.tolist() == [3, 4, 4]
        assert train(run, model, 7) == ["ABb", "ABb", "AB"]
        assert run.row["learning_rate/total"] == 0.25
    assert model.values[1] == 1 - 0.75 ** 3 * 0.5 ** 4
    assert len(rows_of(tmp_path / "run")) == 7


def fit(steer, model, steps, trainer=None, stop_at=None, **options):
    """As a trainer's callback would. Returns the turns."""
    adapter = Plain(model, **options)
    run = steer._begin(adapter, length=steps, trainer=trainer)
    turns = [] if run.finished else train(run, adapter, stop_at or steps)
    steer._end(complete=stop_at is None)
    return turns


def test_a_trainers_checkpoint_takes_the_run_back_and_later_clicks_come_again(tmp_path):
    steer, model = Steering(tmp_path / "run", resume=True), Plain()
    run = steer._begin(model, trainer=TrainerState(0, None))
    run.send('rotate = ["A", "B"], every = 2')
    train(run, model, 3)
    state = TrainerState(3, run.bookmark())
    turns = train(run, model, 5)
    run.send("rotate = []")
    turns += train(run, model, 7)
    steer._end(complete=False)
    assert turns == ["Bb", "A", "ABb", "ABb"]
    assert fit(Steering(tmp_path / "run", resume=True), Numbers(), 7, state) == turns
    assert len(rows_of(tmp_path / "run")) == 7
    assert fit(Steering(tmp_path / "new"), Numbers(), 7, state) == ["Bb", "A", "A", "Bb"]


def test_a_trainers_checkpoint_without_a_bookmark_sets_the_step(tmp_path):
    (tmp_path / "plan.toml").write_text('[[schedule]]\nat = 2\nfreeze = ["A"]')
    steer = Steering(tmp_path / "run", tmp_path / "plan.toml")
    assert fit(steer, Numbers(), 6, TrainerState(4, None)) == ["Bb", "Bb"]


def two_fits(folder, stop_at=None, last=6):
    steer, model = Steering(folder, resume=True), Numbers(["A.w"])
    turns = fit(steer, model, 3)
    model.frozen[0] = False
    turns += fit(steer, model, last, None, stop_at, rate=0.25, optimizer="Adam",
                 weights={"error": 0.5})
    return turns, model.values


@pytest.mark.filterwarnings("ignore:.*finished this fit before")
def test_a_second_start_passes_over_the_fits_that_are_done(tmp_path):
    turns, values = two_fits(tmp_path / "whole")
    assert turns == ["Bb"] * 3 + ["ABb"] * 3 and values[0] == 1 - 0.75 ** 3
    assert two_fits(tmp_path / "whole") == ([], values)
    assert two_fits(tmp_path / "whole", last=7)[0] == ["ABb"]
    two_fits(tmp_path / "parts", stop_at=4)
    assert two_fits(tmp_path / "parts") == (["ABb"] * 2, values)


def test_what_a_script_changes_between_two_fits_beats_earlier_commands(tmp_path):
    steer, model = Steering(tmp_path / "run"), Plain()
    run = steer._begin(model)
    for command in 'freeze = ["A", "B.b"]', "learning_rate = 0.5":
        run.send(command)
    train(run, model, 2)
    steer._end(complete=True)
    model.model.frozen[0] = False
    assert fit(steer, model.model, 3, rate=0.25) == ["AB"]
    assert steer.run.row["learning_rate/total"] == 0.25


def test_new_variables_are_followed_within_a_run(tmp_path):
    run, model = start(tmp_path / "run", '[[schedule]]\nat = 9\nfreeze = ["B.b"]')
    with run:
        run.send('freeze = ["A"]')
        train(run, model, 2)
        vars(model.model).update(vars(Numbers(names=["A.w", "B.w", "C.w", "D.w"])))
        with pytest.warns(thaw.RunWarning, match='loses "Freeze B.b" at step 9'):
            run.remodel()
        run.send('freeze = ["D"]')
        assert train(run, model, 3) == ["Bb"] and run.frozen == ["A.w", "D.w"]
    assert [row["grad_norm/C"] for row in rows_of(tmp_path / "run")] == ["", "", "2"]
    with start(tmp_path / "run", model=Plain(Numbers(names=model.model.names)), resume=True)[0]:
        pass


@pytest.fixture
def attach(monkeypatch):
    monkeypatch.setattr(thaw, "_framework_of", lambda model: (
        lambda _, optimizer: Plain(model, optimizer=optimizer), model))
    with contextlib.ExitStack() as runs:
        yield lambda model, out, optimizer="SGD", **options: runs.enter_context(
            thaw.attach(model, optimizer, out, **options))


def test_a_second_stage_with_another_optimizer_goes_on_with_the_run(tmp_path, attach):
    model = Numbers()
    for steps, optimizer in (2, "SGD"), (3, "Adam"):
        with attach(model, tmp_path / "run", optimizer, resume=True) as run:
            train(run, run._adapter, steps)
    assert model.counts.tolist() == [3, 3, 3]
    with pytest.raises(thaw.Error, match="another model: it had the Adam optimizer"):
        attach(Numbers(), tmp_path / "run", resume=True)


def test_a_cell_that_is_run_again_goes_on_or_starts_a_new_run(tmp_path, attach, monkeypatch):
    model = Numbers()
    for steps in 2, 4:
        run = attach(model, tmp_path / "run")
        assert len(train(run, run._adapter, steps)) == 2
    with pytest.warns(thaw.RunWarning, match="written to .*run-2"):
        other = attach(model := Numbers(), tmp_path / "run")
    train(other, other._adapter, 1)
    other.close()
    with pytest.raises(thaw.Error, match="never overwritten"):
        attach(model, tmp_path / "run")
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    again = attach(model, tmp_path / "run")
    assert (again.folder, again.steps_done) == (other.folder, 1)
    assert len(rows_of(tmp_path / "run")) == 4
