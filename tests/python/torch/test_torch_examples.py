import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file

import thaw

EXAMPLES = Path(__file__).parents[3] / "resources" / "examples" / "python"


def through_fixed(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["through_fixed.py", *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / "through_fixed.py"), run_name="__main__")


def test_a_learns_through_b(tmp_path, monkeypatch, spy):
    through_fixed(monkeypatch, "--out", tmp_path / "run", "--steps", 300)
    last = spy.last.rows[-1]
    assert last["losses"]["through"] < 0.2
    assert [{name[0] for name in norms} for norms in last["norms"]] == [{"B"}, {"A"}]


def test_the_argmax_is_named(tmp_path, monkeypatch, spy):
    with pytest.warns(thaw.RunWarning, match="between"):
        through_fixed(monkeypatch, "--out", tmp_path / "run", "--steps", 20, "--argmax")
    assert spy.last.cuts == {"between": "argmax"}
    assert not any(spy.last.names[index][0] == "A" for index in spy.last.reach["through"].variables)


def test_top_down_on_two_processes(tmp_path):
    printed = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2",
         "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1",
         EXAMPLES / "top_down.py", "--out", tmp_path / "run", "--steps", "200"],
        check=True, stdout=subprocess.PIPE, text=True, timeout=900).stdout
    (error, first), (_, second) = re.findall(r"error (\S+), sum of the weights (\S+);", printed)
    assert first == second and float(error) < 0.3


def test_adapters_and_then_norms(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["adapters.py", "--out", str(tmp_path / "run"), "--steps",
                                      "200", "--adapter", str(tmp_path / "adapter")])
    runpy.run_path(str(EXAMPLES / "adapters.py"), run_name="__main__")
    trained, loaded = re.findall(r"(\S+) as (?:trained|loaded)", capsys.readouterr().out)
    assert trained == loaded
    assert any("norm" in name for name in load_file(tmp_path / "adapter/adapter_model.safetensors"))
