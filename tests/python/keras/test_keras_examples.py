import runpy
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[3] / "resources" / "examples" / "python"


def run(monkeypatch, name, out, steps):
    monkeypatch.setattr(sys, "argv", [name, "--out", str(out), "--steps", str(steps)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_two_branches_stall_until_the_thaw(monkeypatch, tmp_path, rows):
    run(monkeypatch, "keras_two_branches.py", tmp_path / "run", 5000)
    assert rows[2499].losses["loss"] > 10 and rows[2499].norms[0][2:] == [-1, -1]
    assert rows[-1].losses["loss"] < 1.35e-6


def test_four_submodels_take_turns_and_part_the_voices(monkeypatch, tmp_path, rows):
    run(monkeypatch, "keras_separator.py", tmp_path / "run", 200)
    turns = [tuple(norm >= 0 for norm in row.norms[0]) for row in rows]
    assert len(set(turns)) == 4 and all(sum(turn) == 5 for turn in turns)
    assert turns == [turns[step // 5 % 4 * 5] for step in range(200)]
    for step, row in enumerate(rows):
        rest = row.losses["mse"] + 1e-5 * row.losses["l2"]
        on = not 80 <= step < 120
        assert abs(row.objectives[0] - rest - on * row.losses["si_sdr"]) < 1e-5
    assert rows[0].losses["si_sdr"] > -1 and rows[-1].losses["si_sdr"] < -4
