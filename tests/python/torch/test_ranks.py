"""Two processes on gloo."""

import copy
import random
from datetime import timedelta
from functools import partial

import pytest
import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel

import thaw
from thaw._torch import private
from torch_support import (ByHand, Fork, Spy, batch, chain, differing, losses, on_ranks,
                           plan, random_command, snapshot)

pytestmark = pytest.mark.filterwarnings("ignore")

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


def stop(folder):
    wrapped, optimizer = start(chain())
    schedule = plan(folder / str(dist.get_rank()), {4: "stop = true"})["schedule"]
    with thaw.attach(wrapped, optimizer, out=folder / "run", schedule=schedule) as run:
        assert [step(run, wrapped, optimizer) for _ in range(4)] == [True, True, True, False]
        assert private.time_out(Spy.last.adapter.control.ranks._group) == timedelta(seconds=120)
    assert run.steps_done == 4


def trial(folder):
    models = []
    for tries in (False, True):
        models.append(chain())
        wrapped, optimizer = start(models[-1])

        def update(data):
            optimizer.zero_grad()
            run.loss(**losses(wrapped, *data)).backward()
            optimizer.step()
        with thaw.attach(wrapped, optimizer, out=folder / str(tries)) as run:
            run.allow_trials(update, lambda seed: (batch(100 * seed + 2 * each + dist.get_rank())
                                                   for each in range(99)))
            for number in range(4):
                step(run, wrapped, optimizer)
                if tries and number == 1:
                    assert len(run.trial(steps=3, seeds=2)) == 2
                    assert run.probe()["low.0.weight"] > 0
    assert differing(*models) == []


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
    for model, reason in [(chain(), "Wrap it first"),
                          (DistributedDataParallel(chain(), static_graph=True), "static_graph")]:
        with pytest.raises(thaw.Error, match=reason):
            thaw.attach(model, MAKE(model.parameters()), out=folder / "run")
    with pytest.MonkeyPatch.context() as patch, \
            pytest.raises(thaw.Error, match="GLOO_SOCKET_IFNAME"):
        wrapped, optimizer = start(chain())
        patch.setenv("GLOO_SOCKET_IFNAME", "missing0")
        thaw.attach(wrapped, optimizer, out=folder / "run")


@pytest.mark.parametrize("case", [random_schedules, compiled, stop, trial, resume, errors,
                                  refusals])
def test_two_processes(tmp_path, case):
    assert on_ranks(2, tmp_path, case, tmp_path) == [0, 0]
