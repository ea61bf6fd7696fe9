"""The binding and `Run`, without a framework. CTest names the program in THAW_PROGRAM."""

import json
import math
import pickle
import random
import signal
import struct
import subprocess
import threading
import tomllib

import pytest
from plain_model import Numbers, Plain, program, python, rows_of, start, train

import thaw
from thaw._adapter import Cut, Reach, require
from thaw._window import open_window

SCHEDULE = """
[[schedule]]
at = 1
unfreeze = ["A"]
[[schedule]]
at = 2
rotate = ["A", "B"]
every = 2
[[schedule]]
at = 5
freeze = ["*.b"]
[[schedule]]
at = 6
reset_optimizer = ["A"]
"""


def test_importing_thaw_imports_no_framework():
    loaded = python("import sys, thaw; print(*sys.modules)").communicate()[0].split()
    assert "thaw._core" in loaded
    assert not {"torch", "keras", "tensorflow", "numpy"}.intersection(loaded)
    assert thaw.__version__ in program("--version")


def test_a_schedule_steers_and_the_program_exports_the_run(tmp_path):
    run, model = start(tmp_path / "run", SCHEDULE, frozen=["A.w"])
    with run:
        assert train(run, model, 8) == ["Bb", "ABb", "A", "A", "Bb", "B", "A", "A"]
        run.validation(error=0.5)
    assert model.closed and model.counts.tolist() == [2, 4, 3]
    rows = rows_of(tmp_path / "run")
    assert [row["step"] for row in rows] == list("12345678")
    assert (rows[0]["grad_norm/A"], float(rows[0]["loss/error"])) == ("", 3)
    assert float(rows[0]["grad_norm/B"]) == pytest.approx(8 ** 0.5)
    assert [row["validation/error"] for row in rows[-2:]] == ["", "0.5"]

    program("export", tmp_path / "run", "--to", tmp_path / "weights.safetensors")
    data = (tmp_path / "weights.safetensors").read_bytes()
    size, = struct.unpack_from("<Q", data)
    header = json.loads(data[8:8 + size])
    assert [struct.unpack_from("<d", data, 8 + size + header[name]["data_offsets"][0])[0]
            for name in ("A.w", "B.w", "B.b")] == model.values.tolist()


@pytest.mark.filterwarnings("ignore:No loss is on")
def test_the_commands_of_a_run_are_a_schedule_for_the_next(tmp_path):
    run, model = start(tmp_path / "first")
    with run:
        for until, command in enumerate(["rate_scale = { B = 0.5 }", "learning_rate = 0.25",
                                         "loss_weight = { error = 0.5 }", 'trains = ["B"]',
                                         'disable = ["error"]', 'enable = ["error"]'], 1):
            train(run, model, until)
            run.send(command)
        train(run, model, 8)
    assert model.counts.tolist() == [4, 7, 7]
    program("export", tmp_path / "first", "--to", tmp_path / "clicks.toml")
    again = Plain()
    with thaw.Run(again, tmp_path / "second", tmp_path / "clicks.toml") as run:
        train(run, again, 8)
    assert again.values == model.values


@pytest.mark.parametrize("when", ["at = 3", 'when = { metric = "loss/error", below = 1 }'])
def test_stop_ends_the_run(tmp_path, when):
    run, model = start(tmp_path / "run", f"[[schedule]]\n{when}\nstop = true")
    with run:
        assert len(train(run, model, 100)) == 3 and run.finished


@pytest.mark.parametrize("stop", [1, 3, 6, 7])
def test_a_resumed_run_equals_one_that_never_stopped(tmp_path, stop):
    run, whole = start(tmp_path / "whole", SCHEDULE, frozen=["A.w"])
    with run:
        train(run, whole, 10)
    for until in stop, 10:
        run, model = start(tmp_path / "parts", SCHEDULE, frozen=["A.w"], resume=True)
        with run:
            train(run, model, until)
    assert (model.values, model.counts) == (whole.values, whole.counts)
    assert rows_of(tmp_path / "parts") == rows_of(tmp_path / "whole")


@pytest.mark.filterwarnings("ignore:Went back")
@pytest.mark.parametrize("end, steps", [("raise ValueError", 5), ("model.train(); 1 / 0", 3),
                                        (f"os.kill(os.getpid(), {signal.SIGKILL:d})", 3)])
def test_a_script_that_dies_leaves_a_run_that_goes_on(tmp_path, end, steps):
    script = python(f"""
import os, pathlib, sys
from plain_model import start, train
run, model = start(pathlib.Path(sys.argv[1]))
run.send('freeze = ["A"]')
train(run, model, 3)
run.save()
train(run, model, 5)
{end}""", tmp_path / "run", stderr=subprocess.DEVNULL)
    assert script.wait() != 0
    run, model = start(tmp_path / "run", resume=True)
    with run:
        assert run.steps_done == steps and model.counts.tolist() == [0, steps, steps]
        assert train(run, model, steps + 1) == ["Bb"]


def test_another_process_steers_a_script(tmp_path):
    script = python("""
import pathlib, sys, time
from plain_model import start, train
run, model = start(pathlib.Path(sys.argv[1]))
print(flush=True)
while not run.finished and run.steps_done < 20000:
    turns = train(run, model, run.steps_done + 1)
    time.sleep(0.005)
print(*turns)""", tmp_path / "run")
    try:
        script.stdout.readline()
        for request in "pause", 'train_only = ["B.b"]', "continue":
            program("send", tmp_path / "run", request)
        program("send", tmp_path / "run", "stop = true")
        assert script.communicate(timeout=60)[0].split() == ["b"]
    finally:
        script.kill()


def commands_of(folder):
    thaw._core.export(str(folder), str(folder.with_name("commands.toml")), None, False)
    return tomllib.loads(folder.with_name("commands.toml").read_text()).get("schedule", [])


def test_the_scripts_own_flags_count_until_a_command_selects_the_variable(tmp_path):
    run, model = start(tmp_path / "run", frozen=["A.w"])
    with run:
        run.send('freeze = ["B.b"]')
        assert train(run, model, 1) == ["B"] and run.frozen == ["A.w", "B.b"]
        model.model.frozen = [False, True, False]
        assert run.frozen == ["B.w", "B.b"] and train(run, model, 2) == ["A"]
        model.model.frozen = [False, False, False]
        assert train(run, model, 3) == ["AB"]
        assert run.take_commands()[:2] == [(0, "Froze B.b"), (1, "Froze B.w (by the script)")]
        assert run.take_commands() == []
    assert [row["frozen/A"] for row in rows_of(tmp_path / "run")] == ["1", "0", "0"]


def test_a_loop_that_toggles_its_flags_fills_the_rows_and_not_the_journal(tmp_path):
    run, model = start(tmp_path / "run")
    with run:
        for step in range(500):
            model.model.frozen[0] = step % 2 == 0 or step > 300
            train(run, model, step + 1)
    assert [row["frozen/A"] for row in rows_of(tmp_path / "run")[:300]] == ["1", "0"] * 150
    commands = commands_of(tmp_path / "run")
    assert len(commands) <= 4 and commands[-1].get("freeze") == ["A"]


def test_a_variable_without_a_gradient_is_named_with_the_cut(tmp_path):
    run, model = start(tmp_path / "run")
    model.skipped, model.reach = [0], {"error": Reach([1, 2], [Cut("B", "argmax", [0])])}
    with pytest.warns(thaw.RunWarning, match="argmax") as caught, run:
        train(run, model, 30)
    assert len(caught) == 1 and "A" in str(caught[0].message)


@pytest.mark.parametrize("cause, warnings", [("argmax", 1), ("detach", 0)])
def test_a_cut_beside_a_loss_of_its_own_is_named_unless_it_is_meant(tmp_path, recwarn, cause,
                                                                    warnings):
    run, model = start(tmp_path / "run")
    model.reach = {"error": Reach([0]), "behind": Reach([1, 2], [Cut("B", cause, [0])])}
    with run:
        train(run, model, 30)
    assert [str(each.message) for each in recwarn] == warnings * [
        'A.w gets no gradient from the loss "behind": its path breaks at "B" (argmax).']
    assert model.traces == 1


def test_experts_that_a_router_passes_by_bring_no_warning_and_few_traces(tmp_path, recwarn):
    model = Plain(Numbers(names=[f"experts.{number}.w" for number in range(50)]))
    run, chance = start(tmp_path / "run", model=model)[0], random.Random(0)
    with run:
        for step in range(300):
            used = chance.sample(range(50), 2)
            model.skipped, model.reach = set(range(50)) - set(used), {"error": Reach(used)}
            train(run, model, step + 1)
    assert not recwarn.list and model.traces <= 2


def test_a_part_that_no_loss_uses_is_named(tmp_path):
    run, model = start(tmp_path / "run")
    model.skipped = [0]
    with pytest.warns(thaw.RunWarning, match="A.w gets no gradient: no loss"), run:
        train(run, model, 4)


@pytest.mark.parametrize("name, key, best", [
    ("F1", '"validation/F1"', 3), ("error", None, 1), ("val_auc", None, 3),
    ("jolly", '{ metric = "validation/jolly", maximize = true }', 3),
    ("dice", '{ metric = "validation/dice", maximize = false }', 1)])
def test_the_best_step_goes_by_the_name_or_by_maximize(tmp_path, name, key, best):
    run, model = start(tmp_path / "run", f"[training]\nbest_by = {key}" if key else "")
    with run:
        for step, score in enumerate([0.2, 0.5, 0.9, 0.8], 1):
            train(run, model, step)
            run.validation(mood=-score, **{name: score})
    to = str(tmp_path / "best.safetensors")
    assert thaw._core.export(run.folder, to, "best", False)[0] == best


@pytest.mark.parametrize("schedule", [
    '[training]\nbest_by = "validation/jolly"',
    '[[schedule]]\nwhen = { metric = "metric/jolly", plateau = 2 }\nstop = true'])
def test_which_way_is_better_is_never_guessed(tmp_path, schedule):
    run, model = start(tmp_path / "run", schedule)
    with pytest.raises(thaw.Error, match=r"run\.toml:\d.*jolly.*maximize"), run:
        train(run, model, 1)


def test_logged_values_and_the_rate_are_in_the_row_and_rules_see_them(tmp_path):
    run, model = start(tmp_path / "run", '[[schedule]]\nwhen = { metric = "metric/tokens", '
                                         "above = 150 }\nstop = true")
    with run:
        while not run.finished:
            run.log(tokens=100 * run.steps_done)
            train(run, model, run.steps_done + 1)
        run.validation(late=2)
        with pytest.raises(thaw.Error, match="run.log: text is not one number"):
            run.log(text="many")
    assert run.steps_done == 3 and run.row["metric/tokens"] == 200
    assert run.row["learning_rate/total"] == 0.125 and run.row["validation/late"] == 2


def test_settings_are_stored_for_comparing(tmp_path):
    settings = {"batch size": 8, "data": tmp_path, "limit": math.inf, "more": {"seeds": (1, None)}}
    start(tmp_path / "run", settings=settings)[0].close()
    stored = tomllib.loads((tmp_path / "run" / "experiment.toml").read_text())
    assert stored["settings"] == {"batch size": 8, "data": str(tmp_path), "limit": "inf",
                                  "more": {"seeds": [1, "None"]}}
    assert stored["optimizer"] == {"type": "SGD", "learning_rate": 0.125, "momentum": 0}


@pytest.mark.parametrize("display, script, said", [
    ("", None, "no display"), (":0", None, "no program `thaw` on the PATH.*bin folder"),
    (":0", "#!/no/such/shell", "failed to start"),
    (":0", "#!/bin/sh\necho libxcb is missing >&2; exit 127", "127, and said: libxcb is missing")])
def test_a_window_that_cannot_open_says_why(tmp_path, monkeypatch, display, script, said):
    for name, value in dict(DISPLAY=display, WAYLAND_DISPLAY="", QT_QPA_PLATFORM="",
                            PATH=str(tmp_path)).items():
        monkeypatch.setenv(name, value)
    if script:
        (tmp_path / "thaw").write_text(script + "\n")
        (tmp_path / "thaw").chmod(0o755)
    before = set(threading.enumerate())
    with pytest.warns(thaw.RunWarning, match=said + ".*python -m thaw status"):
        open_window(str(tmp_path))
        for thread in set(threading.enumerate()) - before:
            thread.join()


def test_an_old_framework_is_refused_with_the_least_version():
    require("torch", "2.10.0+cpu")
    require("keras", "3.7.0")
    with pytest.raises(thaw.Error, match="PyTorch 2.7 or later, and found 2.6.1"):
        require("torch", "2.6.1")


def test_bad_input_is_named_and_costs_nothing(tmp_path):
    with pytest.raises(thaw.Error, match=r"bad\.toml:3.*C"):
        start(tmp_path / "bad", '[[schedule]]\nat = 1\nfreeze = ["C"]')
    assert not (tmp_path / "bad").exists()
    with pytest.raises(thaw.Error, match="expected a torch.nn.Module or a Keras 3 model"):
        thaw.attach(object(), None)
    run, model = start(tmp_path / "run")
    with run:
        for command, named in (('freze = ["A"]', "freeze"), ("reseed = 1", "reseed"),
                               ('gradient = { A = "straight_through" }', "gradient")):
            with pytest.raises(thaw.Error, match=named) as caught:
                run.send(command)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
        with pytest.raises(thaw.Error):
            start(tmp_path / "run", resume=True)
        assert train(run, model, 1) == ["ABb"]
    with pytest.raises(thaw.Error, match="run"):
        start(tmp_path / "run")
    assert len(rows_of(tmp_path / "run")) == 1
