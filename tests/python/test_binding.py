"""The binding and `Run`, without a framework. CTest names the program in THAW_PROGRAM."""

import csv
import json
import os
import pickle
import signal
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from plain_model import Plain, start, train

import thaw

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


def program(*words):
    return subprocess.run([os.environ["THAW_PROGRAM"], *map(str, words)], check=True, text=True,
                          stdout=subprocess.PIPE, timeout=120).stdout


def rows_of(folder):
    program("export", folder, "--to", folder.with_suffix(".csv"))
    with folder.with_suffix(".csv").open() as file:
        return list(csv.DictReader(file))


def python(code, *words, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], text=True,
                            cwd=Path(__file__).parent, stdout=subprocess.PIPE, **options)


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
    assert [struct.unpack_from("<f", data, 8 + size + header[name]["data_offsets"][0])[0]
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


def test_a_variable_without_a_gradient_is_named_with_the_cut(tmp_path):
    run, model = start(tmp_path / "run")
    model.explain = [0], {"B": "argmax"}
    with pytest.warns(thaw.RunWarning, match="argmax") as caught, run:
        train(run, model, 3)
    assert len(caught) == 1 and "A" in str(caught[0].message)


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
