import copy
import math
import random
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torch.utils.checkpoint import checkpoint

import thaw
from torch_support import (ByHand, Fork, batch, chain, differing, losses, random_command, snapshot,
                           train)

pytestmark = pytest.mark.filterwarnings("ignore::thaw.RunWarning")

OPTIMIZERS = [partial(torch.optim.AdamW, lr=0.02, weight_decay=0.1),
              partial(torch.optim.SGD, lr=0.02, momentum=0.9, weight_decay=0.1),
              partial(torch.optim.RMSprop, lr=0.02, momentum=0.5),
              partial(torch.optim.Adagrad, lr=0.02, initial_accumulator_value=0.1),
              partial(torch.optim.NAdam, lr=0.02, foreach=True),
              partial(torch.optim.Adam, lr=0.02, fused=True)]


@pytest.mark.parametrize("seed", range(36))
def test_random_schedules_equal_a_loop_frozen_by_hand(attach, spy, seed):
    chance, make = random.Random(seed), OPTIMIZERS[seed % len(OPTIMIZERS)]
    model = Fork()
    model.get_submodule(chance.choice(["low", "middle", "right"])).requires_grad_(False)
    hand = ByHand(copy.deepcopy(model), make, 0.02)
    optimizer = make([each for each in model.parameters() if each.requires_grad or seed % 4 == 0])
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 10, 0.5)
    run = attach(model, optimizer, losses=["a", "b"])
    for step in range(30):
        if chance.random() < 0.6:
            run.send(hand.apply(*random_command(chance)))
        train(run, model, optimizer, 1, scheduler)
        hand.step([batch(step)], 0.5 ** (step // 10))
        assert differing(model, hand.model) == [], step
        assert spy.last.rows[-1]["norms"][0] == pytest.approx(hand.norms)


def test_watching_changes_nothing(attach):
    def result(steered):
        model = nn.Sequential(chain(), nn.Dropout(0.2))
        optimizer = torch.optim.Adam(model.parameters())
        run = attach(model, optimizer) if steered else None
        for step in range(5):
            optimizer.zero_grad()
            loss = losses(model, *batch(step))["a"]
            (run.loss(a=loss) if run else loss).backward()
            optimizer.step()
            if run:
                run.step()
                run.save()
        return model
    assert differing(result(True), result(False)) == []


def test_the_tree_has_the_models_own_names(attach, spy):
    model = Fork()
    model.attention = nn.MultiheadAttention(4, 2)
    model.left = torch.compile(model.left, backend="eager")
    temperature = nn.Parameter(torch.ones(()))
    attach(torch.compile(model, backend="eager"),
           torch.optim.SGD([*model.parameters(), temperature], 0.1))
    layers = {layer["name"]: layer["variables"] for layer in spy.last.outline["layers"]}
    assert list(layers) == [
        "gain", "low.0", "low.1", "low.2", "middle.0", "middle.1", "middle.2", "left", "right.0",
        "right.1", "attention.in_proj_weight", "attention.in_proj_bias", "attention.out_proj",
        "outside_model.0"]
    assert layers["middle.2"]["middle.2.weight"] == layers["middle.0"]["middle.0.weight"]


class Sequence(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.low = nn.utils.parametrizations.weight_norm(nn.Conv1d(1, 4, 3, padding=1))
        self.middle = nn.LSTM(4, 4, batch_first=True)
        self.top = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, batch_first=True)
        self.mix = nn.ParameterList([torch.randn(4, 2)])

    def forward(self, x):
        return self.top(self.middle(self.low(x[:, None]).mT)[0]).mean(1) @ self.mix[0]


def test_recurrent_and_attention_layers(attach):
    model, hand = Sequence(), ByHand(Sequence(), OPTIMIZERS[0], 0.02)
    optimizer = OPTIMIZERS[0](model.parameters())
    run = attach(model, optimizer)
    for step, command in enumerate([
            ("freeze", ["middle.weight_hh_l0", "top.self_attn.in_proj_weight"]),
            ("train_only", ["low"]), ("unfreeze", ["mix", "top.self_attn", "middle"]),
            ("rate_scale", ("top", 0.1)), ("rotate", ["middle", "low"])]):
        run.send(hand.apply(*command))
        train(run, model, optimizer, 2)
        hand.step([batch(2 * step)])
        hand.step([batch(2 * step + 1)])
    assert differing(model, hand.model) == []


def test_a_bare_layer_is_a_model(attach):
    model = nn.Linear(6, 2)
    optimizer, before = torch.optim.Adam(model.parameters()), snapshot(model)
    run = attach(model, optimizer)
    run.send('freeze = ["weight"]')
    train(run, model, optimizer, 2)
    assert differing(model, before) == ["bias"]


def test_either_name_holds_a_tied_weight(attach):
    model = Fork()
    optimizer, before = torch.optim.Adam(model.parameters()), snapshot(model)
    run = attach(model, optimizer)
    run.send('freeze = ["middle.2"]')
    train(run, model, optimizer, 2)
    assert [name for name in differing(model, before) if "middle" in name] == ["middle.0.bias"]


def test_a_thawed_layer_joins_its_kind_and_the_scripts_checkpoints_load(attach):
    def start():
        model = chain()
        model.low.requires_grad_(False)
        given = [each for each in model.named_parameters() if each[1].requires_grad]
        return model, torch.optim.AdamW([
            {"params": [each for each in given if each[1].ndim > 1]},
            {"params": [each for each in given if each[1].ndim == 1], "weight_decay": 0.0}])
    model, optimizer = start()
    run = attach(model, optimizer)
    run.send('unfreeze = ["low"]')
    seen = []
    optimizer.register_step_pre_hook(
        lambda *_: seen.append([group["param_names"][-1] for group in optimizer.param_groups]))
    train(run, model, optimizer, 3)
    assert seen[-1] == ["low.0.weight", "low.0.bias"]
    assert not any("low" in name for group in optimizer.param_groups
                   for name in group["param_names"])
    saved, weights = copy.deepcopy(optimizer.state_dict()), snapshot(model)
    train(run, model, optimizer, 1)
    for loads_first in (True, False):
        again, fresh = start()
        again.load_state_dict(weights)
        if loads_first:
            fresh.load_state_dict(copy.deepcopy(saved))
        other = attach(again, fresh)
        other.send('unfreeze = ["low"]')
        if not loads_first:
            fresh.load_state_dict(copy.deepcopy(saved))
        train(other, again, fresh, 1)
        assert fresh.state["thaw/low.0.weight"]["step"] == 4


def test_accumulated_batches_are_one_step(attach, spy):
    model = chain()
    hand = copy.deepcopy(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    run = attach(model, optimizer)
    values = []
    for part in range(3):
        (run.loss(**losses(model, *batch(part))) / 3).backward()
        values.append(losses(hand, *batch(part))["a"])
        (values[-1] / 3).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1e-3)
    optimizer.step()
    run.step()
    assert spy.last.rows[0]["losses"] == pytest.approx({"a": sum(values).item() / 3})
    assert spy.last.rows[0]["norms"][0] == pytest.approx(
        {name: each.grad.norm().item() for name, each in hand.named_parameters()})


def test_steps_without_an_update_keep_what_has_accumulated(attach):
    def result(run_of):
        model = chain()
        optimizer = torch.optim.Adam(model.parameters())
        run = run_of(model, optimizer)
        for step in range(6):
            losses(model, *batch(step))["a"].backward()
            if step % 2:
                optimizer.step()
                optimizer.zero_grad()
            if run:
                run.step()
        return model
    assert differing(result(attach), result(lambda *_: None)) == []


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("clips", [False, True])
def test_a_gradient_scaler(attach, spy, fused, clips):
    model = chain()
    model.low.requires_grad_(False)
    hand = copy.deepcopy(model)
    optimizer = torch.optim.Adam([each for each in model.parameters() if each.requires_grad],
                                 fused=fused)
    hand_optimizer = torch.optim.Adam(hand.parameters(), fused=fused)
    scaler, hand_scaler = (torch.amp.GradScaler("cpu", 1024.0) for _ in range(2))
    run = attach(model, optimizer)

    def step(model, optimizer, scaler, record, number):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.float16):
            loss = losses(model, *batch(number))["a"]
        scaler.scale(record(a=loss) * (1e9 if number == 2 else 1)).backward()
        norms = {name: each.grad.norm().item() / scaler.get_scale()
                 for name, each in model.named_parameters() if each.grad is not None}
        if clips:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 0.01)
        scaler.step(optimizer)
        scaler.update()
        return norms

    for number in range(5):
        if number == 1:
            run.send('unfreeze = ["low"]')
            hand.requires_grad_(True)
        step(model, optimizer, scaler, run.loss, number)
        run.step()
        norms = step(hand, hand_optimizer, hand_scaler, lambda a: a, number)
        assert spy.last.rows[-1]["norms"][0] == pytest.approx({} if number == 2 else norms)
    assert differing(model, hand) == []
    run.send('freeze = ["*"]')
    step(model, optimizer, scaler, run.loss, 5)
    run.step()
    assert differing(model, hand) == []


@pytest.mark.parametrize("command", ['freeze = ["*"]', 'disable = ["a"]', 'disable = ["total"]'])
@pytest.mark.parametrize("clip", [nn.utils.clip_grad_norm_, nn.utils.clip_grad_value_])
def test_steps_go_on_with_nothing_to_update(attach, spy, command, clip):
    model = chain()
    optimizer = torch.optim.AdamW(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    run.send(command)
    before = snapshot(model)
    for step in range(3):
        optimizer.zero_grad(set_to_none=False)
        loss = run.loss(**losses(model, *batch(step)))
        loss /= 2
        loss.backward()
        clip(model.parameters(), 0.1)
        optimizer.step()
        assert run.step()
    assert differing(model, before) == []
    assert spy.last.rows[-1]["losses"]["a"] > 0 and spy.last.rows[-1]["norms"] == [{}]


def test_a_closure(attach):
    model = chain()
    hand = ByHand(copy.deepcopy(model), OPTIMIZERS[0], 0.02)
    optimizer = OPTIMIZERS[0](model.parameters())
    run = attach(model, optimizer)

    def closure():
        optimizer.zero_grad(set_to_none=False)
        run.loss(**losses(model, *batch(run.steps_done))).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
    for step, command in enumerate([("rate_scale", ("low", 0.1)), ("freeze", ["middle"])] * 2):
        run.send(hand.apply(*command))
        optimizer.step(closure)
        run.step()
        hand.step([batch(step)])
    assert differing(model, hand.model) == []
    assert [group["lr"] for group in optimizer.param_groups] == [0.02]


def test_sparse_gradients_and_recomputed_activations(attach, spy):
    model = nn.ModuleDict({"words": nn.Embedding(5, 6, sparse=True), "head": nn.Linear(6, 2)})
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    run = attach(model, optimizer)
    out = checkpoint(model.head, model.words(torch.tensor([1, 1, 3])), use_reentrant=True)
    run.loss(a=out.square().mean()).backward()
    norms = {name: each.grad.to_dense().norm().item() for name, each in model.named_parameters()}
    nn.utils.clip_grad_norm_(model.head.parameters(), 1e-3)
    optimizer.step()
    run.step()
    assert spy.last.rows[0]["norms"][0] == pytest.approx(norms)


def test_a_script_cannot_thaw_what_is_held(attach):
    model = chain()
    optimizer, before = torch.optim.Adam(model.parameters()), snapshot(model.low)
    run = attach(model, optimizer)
    run.send('freeze = ["low"]')
    model.requires_grad_(True)
    train(run, model, optimizer, 1)
    assert differing(model.low, before) == []


def test_a_command_within_a_step_waits_for_its_end(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.parameters())
    run, before = attach(model, optimizer), snapshot(model.head)
    run.loss(**losses(model, *batch(0))).backward()
    run.send('freeze = ["head"]')
    optimizer.step()
    run.step()
    assert differing(model.head, before) and not model.head.weight.requires_grad


def test_nothing_moves_after_a_stop(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    run.send("stop = true")
    before = snapshot(model)
    train(run, model, optimizer, 2)
    assert differing(model, before) == [] and run.steps_done == 2 and not run.step()


def test_a_thaw_during_validation(attach):
    model = chain()
    model.low.requires_grad_(False)
    optimizer, before = torch.optim.Adagrad(model.head.parameters()), snapshot(model.low)
    run = attach(model, optimizer)
    run.validation(a=1.0)
    train(run, model, optimizer, 2)
    with torch.inference_mode():
        run.validation(a=torch.tensor(0.5))
        run.send('unfreeze = ["low"]')
    train(run, model, optimizer, 1)
    assert differing(model.low, before) == ["0.weight", "0.bias"]


def test_a_warm_up_may_start_from_no_rate(attach):
    model = chain()
    optimizer, before = torch.optim.SGD(model.parameters(), 0.0), snapshot(model.head)
    run = attach(model, optimizer)
    train(run, model, optimizer, 1)
    assert differing(model.head, before) == []
    optimizer.param_groups[0]["lr"] = 0.1
    train(run, model, optimizer, 1)
    assert differing(model.head, before) == ["weight", "bias"]


def test_a_gradient_that_is_not_finite_updates_nothing(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    before, (x, y) = snapshot(model), batch(2)
    run.loss(a=mse_loss(model(x / 0), y)).backward()
    optimizer.step()
    with pytest.raises(thaw.Error, match="head.bias is not finite, nor is the loss 'a'"):
        run.step()
    assert differing(model, before) == [] and run.steps_done == 2


def test_a_disabled_loss_may_be_anything(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer, losses=["a", "wild"])
    run.send('disable = ["wild"]')
    loss = losses(model, *batch(0))["a"]
    run.loss(a=loss, wild=loss * math.nan).backward()
    optimizer.step()
    assert run.step() and model.head.weight.isfinite().all()


def test_a_step_fetches_from_the_device_once(attach, monkeypatch):
    model = Fork()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    run, fetches = attach(model, optimizer), []
    train(run, model, optimizer, 3)  # One of these is traced.
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    for name in ("item", "tolist", "__float__", "__bool__"):
        original = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name,
                            lambda tensor, way=original: fetches.append(way) or way(tensor))
    train(run, model, optimizer, 4)
    assert len(fetches) == 4


def test_movement_is_measured(attach, spy):
    model = nn.Sequential(nn.Linear(6, 400), nn.Linear(400, 400), nn.Linear(400, 2))
    model[0].requires_grad_(False)
    optimizer, before = torch.optim.Adam(model.parameters()), snapshot(model)
    run = attach(model, optimizer)
    train(run, model, optimizer, 1)
    expected = {name: ((value - before[name]).norm().item(), value.norm().item())
                for name, value in model.state_dict().items()}
    train(run, model, optimizer, 1)
    for name, pair in expected.items():
        assert spy.last.moved[name] == pytest.approx(pair, rel=0.02)
