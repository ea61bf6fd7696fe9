"""`thaw trial` on a script that is running."""

import csv
import os
import signal
import subprocess

import pytest
from plain_model import start, train

pytestmark = pytest.mark.filterwarnings("ignore::thaw.RunWarning")


def ask(run, model, folder, steps, when_busy=None):
    """Trains on until the program has ended, and returns its status and errors."""
    words = ["trial", folder.parent / "run", "--out", folder, "--steps", steps, "--seeds", "2"]
    process = subprocess.Popen([os.environ["THAW_PROGRAM"], *map(str, words)], text=True,
                               stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if when_busy is not None:
        when_busy.append(process)
    while process.poll() is None:
        train(run, model, run.steps_done + 1)
    return process.returncode, process.communicate()[1]


def test_the_program_asks_a_live_script_and_can_cancel(tmp_path):
    run, model = start(tmp_path / "run", frozen=["A.w", "B.w", "B.b"])
    to_interrupt = []

    def step(batch):
        if to_interrupt:
            to_interrupt.pop().send_signal(signal.SIGINT)
        model.train(batch)

    with run:
        before = model.values.tolist()
        status, errors = ask(run, model, tmp_path / "unlent", 8)
        assert status == 2 and "run.allow_trials" in errors and "resume" not in errors

        run.allow_trials(step, lambda seed: [1 + seed / 100] * 3, lambda: {"error": model.error()})
        assert ask(run, model, tmp_path / "cancelled", 10 ** 9, to_interrupt)[0] == 1
        assert ask(run, model, tmp_path / "asked", 8) == (0, "")
        assert model.values.tolist() == before
        own = run.trial(steps=8, seeds=2)
    with open(tmp_path / "asked" / "summary.csv") as file:
        assert [(row["trial"], float(row["mean"])) for row in csv.DictReader(file)] == [
            (row["trial"], pytest.approx(row["mean"])) for row in own]
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["asked", "run"]
    assert not list((tmp_path / "run").glob("trial-*"))
