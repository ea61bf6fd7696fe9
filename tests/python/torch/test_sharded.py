"""FSDP2 on two and three processes with gloo."""

import shutil
import subprocess
import sys

import lightning
import pytest
import torch
import torch.distributed as dist
from safetensors.torch import load_file
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

import thaw.lightning
from torch_support import Spy, Started, differing, on_ranks, plan

pytestmark = pytest.mark.filterwarnings("ignore")

COMMANDS = {2: ("unfreeze", "0"), 4: ("freeze", "2"), 6: ("freeze", "4"), 8: ("unfreeze", "2")}
STEPS = 10
DATA = torch.randn(STEPS, 12, 6, generator=torch.Generator().manual_seed(0))


def schedule(folder, prefix=""):
    """Each rank has a file of its own, so that none reads what another is writing."""
    commands = {at: f'{key} = ["{prefix}{name}"]' for at, (key, name) in COMMANDS.items()}
    return plan(folder / f"plan{dist.get_rank()}", commands) | {"out": folder / "run"}


def make():
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 7), nn.Tanh(), nn.Linear(7, 2))
    net[0].requires_grad_(False)
    return net


def shard(net, **options):
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    for part in net[0], net[2], net:
        fully_shard(part, mesh=mesh, **options)
    return net


def error(net, x):
    return (net(x).float() - 1).square().mean()


def whole(net):
    net.reshard()
    return {name: value.full_tensor() for name, value in net.state_dict().items()}


def by_hand():
    net, norms = make(), []
    optimizer = torch.optim.AdamW(net.parameters(), 0.02, weight_decay=0.1)
    for step, x in enumerate(DATA):
        if step in COMMANDS:
            net.get_submodule(COMMANDS[step][1]).requires_grad_(COMMANDS[step][0] == "unfreeze")
        optimizer.zero_grad()
        error(net, x).backward()
        norms.append({name: each.grad.norm().item() for name, each in net.named_parameters()
                      if each.grad is not None})
        optimizer.step()
    return net.state_dict(), norms


def loop(folder, until, dtype=None, tries=False):
    net = shard(make(), mp_policy=MixedPrecisionPolicy(param_dtype=dtype))
    optimizer = torch.optim.AdamW([each for each in net.parameters() if each.requires_grad], 0.02,
                                  weight_decay=0.1)

    def update(x):
        optimizer.zero_grad()
        run.loss(error=error(net, x.chunk(dist.get_world_size())[dist.get_rank()])).backward()
        optimizer.step()
    with thaw.attach(net, optimizer, **schedule(folder), resume=True) as run:
        run.allow_trials(update, lambda seed: DATA.roll(seed, 0))
        for x in DATA[run.steps_done:until]:
            update(x)
            with torch.no_grad():
                net(x)
            run.step()
            if tries and run.steps_done == 5:
                assert run.probe()["2.weight"] > 0 and run.trial(steps=2, seeds=2)
    weights = whole(net)
    if dist.get_rank() == 0:
        torch.save([weights, [row["norms"][0] for row in Spy.last.rows]], folder / "result.pt")


def result(folder, legs, *options):
    folder.mkdir()
    for ranks, until in legs:
        assert on_ranks(ranks, folder, loop, folder, until, *options) == [0] * ranks
    return torch.load(folder / "result.pt")


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_sharded_run_equals_one_process_and_resumes(tmp_path, ranks):
    wanted, norms = by_hand()
    weights, recorded = result(tmp_path / "whole", [(ranks, STEPS)])
    assert differing(weights, wanted, atol=1e-5) == []
    assert recorded == [pytest.approx(each, 1e-3) for each in norms]
    assert differing(result(tmp_path / "parts", [(ranks, 5), (ranks, STEPS)])[0], weights) == []
    other = result(tmp_path / "other", [(ranks, 5), (5 - ranks, STEPS)])[0]
    assert differing(other, wanted, atol=1e-5) == []
    program = [shutil.which("thaw")] if shutil.which("thaw") else [sys.executable, "-m", "thaw"]
    subprocess.run([*program, "export", tmp_path / "whole" / "run", "--to",
                    tmp_path / "weights.safetensors"], check=True)
    assert differing(load_file(tmp_path / "weights.safetensors"), weights) == []


def test_mixed_precision_and_asking(tmp_path):
    plain, asked = (result(tmp_path / str(tries), [(2, STEPS)], torch.bfloat16, tries)[0]
                    for tries in (False, True))
    assert differing(plain, by_hand()[0], atol=0.02) == [] and differing(plain, asked) == []


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = make()

    def configure_model(self):
        shard(self.net)

    def training_step(self, _):
        return error(self.net, DATA[self.global_step].chunk(2)[dist.get_rank()])

    def validation_step(self, _):
        return error(self.net, DATA[0])

    def configure_optimizers(self):
        return torch.optim.AdamW([each for each in self.parameters() if each.requires_grad], 0.02,
                                 weight_decay=0.1)


def under_lightning(folder, resumes):
    task = Task()
    lightning.Trainer(
        max_epochs=2, accelerator="cpu", devices=2, logger=False, enable_progress_bar=False,
        enable_model_summary=False, use_distributed_sampler=False, val_check_interval=2,
        strategy=lightning.pytorch.strategies.ModelParallelStrategy(2, 1), plugins=Started(),
        callbacks=[thaw.lightning.Steer(**schedule(folder, "net."), resume=True),
                   lightning.pytorch.callbacks.ModelCheckpoint(
                       folder, "{epoch}", save_top_k=-1, save_on_train_epoch_end=True)]
    ).fit(task, torch.utils.data.DataLoader(range(5)), torch.utils.data.DataLoader(range(1)),
          ckpt_path=folder / "epoch=0.ckpt" if resumes else None)
    assert differing(whole(task.net), by_hand()[0], atol=1e-5) == []


def test_under_lightning(tmp_path):
    for resumes in (False, True):
        assert on_ranks(2, tmp_path, under_lightning, tmp_path, resumes) == [0, 0]
