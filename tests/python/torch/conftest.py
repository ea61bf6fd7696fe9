import gc
import os

import pytest
import torch

import thaw
from torch_support import Spy

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def spy(monkeypatch):
    """`spy.last` has what the latest run was told."""
    Spy.install(monkeypatch.setattr)
    return Spy


@pytest.fixture(autouse=True, scope="session")
def small_heap():
    """Each run searches the collector's objects, which need not include the libraries'."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def attach(tmp_path):
    runs = []

    def attach(model, optimizer, **options):
        options.setdefault("out", tmp_path / f"run{len(runs)}")
        runs.append(thaw.attach(model, optimizer, **options))
        return runs[-1]
    yield attach
    for run in runs:
        run.close()
