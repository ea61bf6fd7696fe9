import math

import pytest
import torch
from torch import nn

from torch_support import batch, chain, differing, losses, snapshot

pytestmark = pytest.mark.filterwarnings("ignore::thaw.RunWarning")


@pytest.mark.parametrize("generates_twice", [False, True])
def test_two_objectives(attach, spy, generates_twice):
    """Once a command has selected it, a batch norm moves only in the pass that updates it."""
    def start():
        torch.manual_seed(0)
        model = nn.ModuleDict({
            "G": nn.Sequential(nn.Linear(6, 2), nn.BatchNorm1d(2)),
            "D": nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 1))})
        return model, {name.lower(): torch.optim.AdamW(part.parameters(), 0.02)
                       for name, part in model.items()}

    def unmoved(module, x):
        return torch.func.functional_call(
            module, {name: each.clone() for name, each in module.named_buffers()}, x)

    (model, optimizers), (hand, hand_optimizers) = start(), start()
    run = attach(model, optimizers)
    run.send('unfreeze = ["G", "D"]')
    for step in range(9):
        if step in (3, 6):
            run.send('disable = ["d"]' if step == 3 else 'enable = ["d"]')
        x, y = batch(step)
        optimizers["d"].zero_grad(set_to_none=False)
        fake = model.G(x)
        run.loss(critic=model.D(fake.detach()).square().mean() - model.D(y)[0, 0]).backward()
        optimizers["d"].step()
        optimizers["g"].zero_grad(set_to_none=False)
        run.loss(fool=-model.D(model.G(x) if generates_twice else fake)[0, 0]).backward()
        optimizers["g"].step()
        run.step()

        fake = hand.G(x)
        if not 3 <= step < 6:
            hand.zero_grad()
            critic = hand.D(fake.detach()).square().mean() - hand.D(y)[0, 0]
            critic.backward()
            hand_optimizers["d"].step()
        hand.zero_grad()
        fool = -unmoved(hand.D, fake)[0, 0]
        fool.backward()
        hand_optimizers["g"].step()
        assert differing(model, hand) == [], step
        assert spy.last.rows[-1]["objectives"] == pytest.approx(
            [fool.item(), math.nan if 3 <= step < 6 else critic.item()], nan_ok=True)


def test_one_optimizer_may_step_twice(attach, spy):
    model = nn.ModuleList([chain(0), chain(1)])
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    for step in range(3):
        for name, part in zip("ab", model):
            optimizer.zero_grad()
            run.loss(**{name: losses(part, *batch(step))["a"]}).backward()
            optimizer.step()
        run.step()
    assert [part.middle[1].num_batches_tracked for part in model] == [3, 3]
    assert set(spy.last.rows[-1]["norms"][0]) == set(spy.last.names)


def test_trains_moves_a_layer_between_optimizers(attach):
    model = chain()
    optimizers = {"body": torch.optim.Adam(model[:2].parameters()),
                  "top": torch.optim.SGD(model.head.parameters(), 0.1)}
    run = attach(model, optimizers)
    run.send('trains = ["middle"]\nobjective = "body"')
    run.send('trains = ["low"]\nobjective = "top"')
    before = snapshot(model)
    run.loss(**losses(model, *batch(0))).backward()
    expected = before["low.0.weight"].add(model.low[0].weight.grad, alpha=-0.1)
    for optimizer in optimizers.values():
        optimizer.step()
    run.step()
    assert torch.equal(model.low[0].weight, expected)
    assert {name.split(".")[0] for name in differing(model, before)} == {"low", "middle"}
