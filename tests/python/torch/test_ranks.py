"""Two processes on gloo. Starting them is slow, so this file is their script too."""

import copy
import random
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel

import thaw
from torch_support import (ByHand, Fork, Spy, batch, chain, differing, losses, random_command,
                           snapshot)

MAKE = partial(torch.optim.AdamW, lr=0.02, eps=1e-3, weight_decay=0.1)


def step(run, wrapped, optimizer):
    optimizer.zero_grad(set_to_none=False)
    run.loss(**losses(wrapped, *batch(2 * run.steps_done + dist.get_rank()))).backward()
    torch.nn.utils.clip_grad_norm_(wrapped.parameters(), 0.5)
    optimizer.step()
    return run.step()


def start(model, **options):
    model.low.requires_grad_(False)
    return (DistributedDataParallel(model, **options),
            MAKE([each for each in model.parameters() if each.requires_grad]))


def assert_ranks_equal(model):
    both = [None, None]
    dist.all_gather_object(both, {name: each.data for name, each in model.named_parameters()})
    assert differing(*both) == []


def random_schedules(folder):
    for seed in range(6):
        chance, model, buckets = random.Random(seed), Fork(), []
        wrapped, optimizer = start(model, gradient_as_bucket_view=seed == 1,
                                   find_unused_parameters=seed == 2, broadcast_buffers=True)
        hand = ByHand(copy.deepcopy(model), MAKE, 0.02)
        wrapped.register_comm_hook(
            None, lambda state, bucket: buckets.append(1) or allreduce_hook(state, bucket))
        with thaw.attach(model if seed == 3 else wrapped, optimizer, out=folder / str(seed),
                         losses=["a", "b"]) as run:
            for number in range(25):
                if chance.random() < 0.6:
                    command = hand.apply(*random_command(chance))
                    if seed % 2 or dist.get_rank() == 0:
                        run.send(command)
                buckets.clear()
                step(run, wrapped, optimizer)
                hand.step([batch(2 * number), batch(2 * number + 1)])
                assert_ranks_equal(model)
                assert buckets or not hand.norms
                if dist.get_rank() == 0:
                    assert differing(model, hand.model, rtol=1e-4, atol=1e-5) == [], (seed, number)
                    assert Spy.last.rows[-1]["norms"][0] == pytest.approx(hand.norms, 1e-3, 1e-5)


def compiled(folder):
    model = chain()
    wrapped, optimizer = start(model)
    wrapped, before = torch.compile(wrapped, backend="aot_eager"), snapshot(model.low)
    with thaw.attach(wrapped, optimizer, out=folder / "run") as run:
        for number in range(4):
            if number == 2:
                run.send('unfreeze = ["low"]')
            step(run, wrapped, optimizer)
            assert bool(differing(model.low, before)) == (number >= 2)
    assert_ranks_equal(model)


def pause_and_stop(folder):
    waits = [0.01] * 3

    class Paused(Spy):
        def attend(self):
            return waits.pop() if waits and self.steps_done == 2 else self._script.attend()
    thaw._run.Script = Paused
    wrapped, optimizer = start(chain())
    plan = folder.parent / f"plan{dist.get_rank()}.toml"
    plan.write_text("[[schedule]]\nat = 4\nstop = true\n")
    with thaw.attach(wrapped, optimizer, out=folder / "run", schedule=plan) as run:
        assert [step(run, wrapped, optimizer) for _ in range(4)] == [True, True, True, False]
    thaw._run.Script = Spy
    assert run.steps_done == 4 and (dist.get_rank() == 1 or not waits)


def resume(folder):
    models = []
    for seed, (name, steps) in zip([0, 0, 1], [("whole", 6), ("parts", 3), ("parts", 3)]):
        models.append(chain(seed))
        wrapped, optimizer = start(models[-1])
        with thaw.attach(wrapped, optimizer, out=folder / name, resume=True) as run:
            if run.steps_done == 0:
                run.send('unfreeze = ["low"]')
            for _ in range(steps):
                step(run, wrapped, optimizer)
    assert run.steps_done == 6 and differing(models[0].low, models[2].low) == []
    assert_ranks_equal(models[2])


def errors(folder):
    wrapped, optimizer = start(chain())
    with pytest.raises(thaw.Error, match="missing.toml"):
        thaw.attach(wrapped, optimizer, out=folder / "run", schedule=folder / "missing.toml")
    with pytest.raises(thaw.Error, match="nowhere" if dist.get_rank() == 0 else "has left the run"):
        with thaw.attach(wrapped, optimizer, out=folder / "other") as run:
            run.send('freeze = ["nowhere"]')
            step(run, wrapped, optimizer)


def refusals(folder):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard
    sharded = fully_shard(chain(), mesh=init_device_mesh("cpu", (2,)))
    for model, reason in [(chain(), "Wrap it first"), (sharded, "FSDP"),
                          (DistributedDataParallel(chain(), static_graph=True), "static_graph")]:
        with pytest.raises(thaw.Error, match=reason):
            thaw.attach(model, MAKE(model.parameters()), out=folder / "run")


CASES = [random_schedules, compiled, pause_and_stop, resume, errors, refusals]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    ranks = [subprocess.Popen([sys.executable, __file__, str(rank), folder]) for rank in range(2)]
    try:
        for rank in ranks:
            if rank.wait(timeout=900):
                break
    finally:
        for rank in ranks:
            rank.kill()
    return folder


@pytest.mark.parametrize("case", CASES)
def test_two_processes(folder, case):
    assert all((folder / f"{case.__name__}.passed{rank}").exists() for rank in range(2))


if __name__ == "__main__":
    own_rank, root = int(sys.argv[1]), Path(sys.argv[2])
    warnings.simplefilter("ignore", thaw.RunWarning)
    thaw._run.Script = Spy
    dist.init_process_group("gloo", (root / "meet").as_uri(), rank=own_rank, world_size=2)
    for each_case in CASES:
        each_case(root / each_case.__name__)
        (root / f"{each_case.__name__}.passed{own_rank}").touch()
    dist.destroy_process_group()
