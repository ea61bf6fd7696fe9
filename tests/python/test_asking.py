"""Trials, probes, `restore` and the status of a script's run, without a framework."""

import json
import math
import random
import subprocess
import sys
import threading

import pytest
from plain_model import program, rows_of, start, train

import thaw
from thaw.__main__ import main

# What a window sends now and then.
REPORT = '{"request":"report","argument":{},"checksum":"61969166f1e13685"}\n'


def lend(run, model, step=None):
    run.allow_trials(step or (lambda batch: model.train(batch + random.random() / 100)),
                     lambda seed: [1 + seed / 100] * 3, lambda: {"error": model.error()})


def test_a_trial_ranks_the_candidates_and_leaves_no_trace(tmp_path):
    def script(folder, asks):
        random.seed(0)
        run, model = start(tmp_path / folder, frozen=["A.w", "B.w", "B.b"][:3])
        with run:
            run.send('unfreeze = ["B.b"]')
            model.values[0] = -3
            train(run, model, 2, noise=1)
            lend(run, model)
            answers = asks and (run.trial(steps=8, seeds=2), run.probe("A"))
            assert train(run, model, 4, noise=1) == ["b", "b"]
        return answers, (model.values, model.counts, rows_of(tmp_path / folder))

    with pytest.warns(thaw.RunWarning, match="Everything is frozen"):
        ((rows, norms), after), (_, unasked) = script("asked", True), script("quiet", False)
    assert [row["trial"] for row in rows] == ['unfreeze = ["A"]', 'unfreeze = ["B"]', "control"]
    assert (rows[0]["metric"], rows[0]["seeds"], rows[0]["trained_parameters"]) == (
        "validation/error", 2, 2)
    assert rows[2]["mean"] == pytest.approx(17, abs=0.01) and norms == {"A.w": 8}
    assert after == unasked


def test_a_step_that_raises_in_a_trial_leaves_no_trace(tmp_path):
    def step(batch):
        model.train(random.random())
        if model.counts[0] == 4:
            raise MemoryError("out of it")

    run, model = start(tmp_path / "run")
    with run:
        with pytest.raises(thaw.Error, match="allow_trials"):
            run.trial("learning_rate = 0.5", steps=2)
        train(run, model, 2)
        before = model.values[:], random.getstate(), model.plan
        lend(run, model, step)
        with pytest.raises(MemoryError):
            run.trial("learning_rate = 0.5", steps=5)
        lend(run, model, lambda batch: run.step())
        with pytest.raises(thaw.Error, match="run.step was called by a function"):
            run.trial("learning_rate = 0.5", steps=5)
        assert (model.values, random.getstate(), model.plan) == before
        assert train(run, model, 3) == ["ABb"]


def test_a_candidate_that_diverges_comes_last(tmp_path):
    run, model = start(tmp_path / "run")
    with run:
        model.error = lambda target=1: sum((each - target) * (each - target)
                                           for each in model.values)
        lend(run, model)
        rows = run.trial("learning_rate = 1e30", steps=20, seeds=1)
    assert rows[0]["trial"] == "control" and math.isnan(rows[1]["mean"])


def ruin(run, model, send):
    for step in range(run.steps_done + 1, 9):
        train(run, model, step)
        run.validation(error=model.error())
        if step == 3:
            send("learning_rate = 2")
        if step == 6:
            send("restore = 3")
            send("learning_rate = 0.125")
    return model.values, model.counts


def test_restore_takes_back_the_weights_and_an_exported_schedule_follows_it(tmp_path):
    run, model = start(tmp_path / "run")
    with run:
        with pytest.raises(thaw.Error, match="no best step to restore"):
            run.send('restore = "best"')
        values, counts = ruin(run, model, run.send)
        with pytest.raises(thaw.Error, match="no checkpoint of step 5 to restore, but of 0"):
            run.send("restore = 5")
    assert (run.steps_done, counts.tolist(), values[0]) == (8, [5] * 3, 1 - 0.75 ** 5)
    assert main(["export", run.folder, "--to", str(tmp_path / "clicks.toml")]) == 0
    run, model = start(tmp_path / "again", (tmp_path / "clicks.toml").read_text())
    with run:
        assert ruin(run, model, lambda command: None) == (values, counts)


def test_a_rule_restores_the_best_at_a_plateau(tmp_path):
    run, model = start(tmp_path / "run", """
        [[schedule]]
        when = { metric = "validation/error", plateau = 2 }
        restore = "best"
        [[schedule]]
        when = "then"
        unfreeze = ["A"]""", frozen=["A.w"])
    with run:
        for step, error in enumerate([3, 1, 2, 2], 1):
            train(run, model, step)
            run.validation(error=error)
        assert model.counts.tolist() == [0, 2, 2]
    run, model = start(tmp_path / "run", frozen=["A.w"], resume=True)
    with run:
        assert train(run, model, 5) == ["ABb"] and model.counts.tolist() == [1, 3, 3]


def test_a_gradient_that_is_not_finite_raises_unless_a_window_watches(tmp_path, monkeypatch):
    def window():
        for request in 'restore = "best"', "continue":
            program("send", run.folder, request)

    run, model = start(tmp_path / "run")
    with run:
        train(run, model, 2)
        run.validation(error=1)
        model.values[0] = math.nan
        with pytest.raises(thaw.Error, match="not finite"):
            train(run, model, 3)
        pause_at = thaw._core.Script.pause_at
        helper = threading.Thread(target=window)
        monkeypatch.setattr(thaw._core.Script, "pause_at",
                            lambda *given: [pause_at(*given), helper.start()][0])
        (tmp_path / "run" / "request-1-window.sent").write_text(REPORT)
        with pytest.warns(thaw.RunWarning, match="has paused at step 2"):
            train(run, model, 3)
        helper.join()
    assert model.values[0] == 1 - 0.75 ** 3


def test_the_status_is_the_same_in_the_script_the_module_and_the_program(tmp_path, capsys):
    run, model = start(tmp_path / "<run>", name="a <b> run")
    with run:
        run.send('freeze = ["A"]')
        train(run, model, 3)
        assert "loss/error" in str(run) and "a &lt;b" in run._repr_html_()
        assert main(["status", run.folder, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["training"]
    status = subprocess.check_output([sys.executable, "-m", "thaw", "status", run.folder],
                                     text=True)
    assert status == program("status", run.folder) == str(run) + "\n"
    assert json.loads(program("status", run.folder, "--json"))["frozen"] == run.frozen == ["A.w"]
    assert main(["send", run.folder, "pause"]) == main(["status", str(tmp_path)]) == 2
    assert main(["export", run.folder, "--to", str(tmp_path / "figure.png")]) == 2
    assert capsys.readouterr().err.count("thaw: ") == 3


def test_the_module_steers_a_live_run(tmp_path):
    run, model = start(tmp_path / "run")
    with run, subprocess.Popen([sys.executable, "-m", "thaw", "send", run.folder, 'freeze = ["B"]'],
                               stdout=subprocess.PIPE, text=True) as sender:
        while sender.poll() is None:
            train(run, model, run.steps_done + 1)
            threading.Event().wait(0.01)
        assert sender.stdout.read().startswith("Froze B at step")
        assert train(run, model, run.steps_done + 1) == ["A"]
