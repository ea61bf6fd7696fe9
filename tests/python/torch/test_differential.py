"""Seeded crossings of the habits that real scripts have. With no command the bits must be those
without Thaw, and with random commands those of the same script frozen by hand."""

import copy
import random
from collections import OrderedDict
from types import SimpleNamespace

import lightning
import pytest
import torch
import transformers
from lightning.pytorch import callbacks
from lightning.pytorch.plugins import MixedPrecision
from torch import nn
from torch.nn.functional import mse_loss
from torch.optim import lr_scheduler

import thaw.lightning
import thaw.transformers
from torch_support import Codebook, batch, differing, plan

pytestmark = pytest.mark.filterwarnings("ignore")

STEPS = 12
PARTS = ["low", "middle", "tied", "head"]
KEEPERS = {
    "batch norm": lambda: nn.BatchNorm1d(8), "layer norm": lambda: nn.LayerNorm(8),
    "codebook": lambda: Codebook(8),
    "spectral norm": lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))}
OPTIMIZERS = [lambda given: torch.optim.AdamW(given, 0.02, weight_decay=0.1),
              lambda given: torch.optim.SGD(given, 0.02, 0.9, weight_decay=0.1),
              lambda given: torch.optim.Adam(given, 0.02, fused=True)]
SCHEDULERS = [lambda own: lr_scheduler.StepLR(own, 5, 0.5),
              lambda own: lr_scheduler.OneCycleLR(own, 0.02, STEPS + 1),
              lambda own: lr_scheduler.LambdaLR(own, lambda step: min(1, (step + 1) / 4))]


def habits_of(seed):
    pick = random.Random(seed).choice
    return SimpleNamespace(
        keepers=[pick(list(KEEPERS)) for _ in range(2)], frozen=pick([None, "low", "middle"]),
        precision=pick([None, torch.bfloat16, torch.float16]), batches=pick([1, 1, 3]),
        clip=pick([None, "norm", "value"]), optimizer=pick(OPTIMIZERS), scheduler=pick(SCHEDULERS),
        optimizers=pick([1, 1, 2]), is_given_all=pick([False, True]), to_none=pick([False, True]),
        zeroes_first=pick([False, True]), callback=pick(range(4)))


def commands_of(seed):
    chance = random.Random(-seed)
    return [(step, chance.choice(["freeze", "unfreeze", "unfreeze", "train_only"]),
             chance.sample(PARTS, chance.randint(1, 2)))
            for step in range(STEPS) if chance.random() < 0.5]


def make_net(habits):
    torch.manual_seed(0)
    net = nn.Sequential(OrderedDict(
        low=nn.Sequential(nn.Linear(6, 8), KEEPERS[habits.keepers[0]](), nn.Tanh()),
        middle=nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.2), KEEPERS[habits.keepers[1]]()),
        tied=nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8)), head=nn.Linear(8, 2)))
    net.tied[2].weight = net.tied[0].weight
    if habits.frozen:
        net.get_submodule(habits.frozen).requires_grad_(False)
    return net


def given_to_optimizer(net, all_of_them):
    """Thaw puts what it adopts last, and the order of a sum shows in the last bit of a norm."""
    return sorted((each for each in net.parameters() if each.requires_grad or all_of_them),
                  key=lambda each: not each.requires_grad)


def by_hand(net, commands, step):
    """Before each pass."""
    for _, key, names in (each for each in commands if each[0] == step):
        for name in PARTS if key == "train_only" else names:
            net.get_submodule(name).requires_grad_(key != "freeze" and name in names)
    for part in net:
        is_frozen = not any(each.requires_grad for each in part.parameters())
        part.train(not is_frozen)
        for module in part.modules() if is_frozen else ():
            module.training = isinstance(module, nn.Dropout)
            module.zero_grad()


def schedule_of(folder, commands, prefix=""):
    return plan(folder, [(step, f"{key} = {[prefix + name for name in names]}")
                         for step, key, names in commands])


def plain_loop(habits, folder, commands, steered):
    net = make_net(habits)
    given = given_to_optimizer(net, habits.is_given_all or bool(commands) and not steered)
    halves = [given] if habits.optimizers == 1 else [
        [each for each in given if (each.ndim > 1) == kind] for kind in (False, True)]
    optimizers = [habits.optimizer(each) for each in halves]
    schedulers = [habits.scheduler(each) for each in optimizers]
    scaler = torch.amp.GradScaler("cpu", 2.0 ** 17, enabled=habits.precision is torch.float16)
    run = steered and thaw.attach(net, dict(zip("ab", optimizers)), **schedule_of(folder, commands))

    def zero():
        for optimizer in optimizers:
            optimizer.zero_grad(habits.to_none)
    for step in range(STEPS):
        net.train() if run else by_hand(net, commands, step)
        habits.zeroes_first and zero()
        for part in range(habits.batches):
            x, y = batch(3 * step + part)
            with torch.autocast("cpu", habits.precision, enabled=bool(habits.precision)):
                loss = mse_loss(net(x).float(), y)
            if run or loss.requires_grad:
                scaler.scale((run.loss(error=loss) if run else loss) / habits.batches).backward()
        active = [each for each, own in zip(optimizers, halves)
                  if run or any(parameter.grad is not None for parameter in own)]
        for optimizer in active if habits.clip else ():
            scaler.unscale_(optimizer)
        if active and habits.clip:
            getattr(nn.utils, f"clip_grad_{habits.clip}_")(net.parameters(), 0.1)
        for optimizer in active:
            scaler.step(optimizer)
        active and scaler.update()
        for scheduler in schedulers:
            scheduler.step()
        habits.zeroes_first or zero()
        run and run.step()
    run and run.close()
    return net.state_dict(), [each.state_dict() for each in optimizers]


def under_lightning(habits, folder, commands, steered):
    class Task(lightning.LightningModule):
        def training_step(self, data):
            steered or by_hand(self.net, commands, self.global_step)
            loss = mse_loss(self.net(data[0]).float(), data[1])
            return loss if loss.requires_grad or steered else None

        def validation_step(self, data):
            self.log("val_error", mse_loss(self.net(data[0]).float(), data[1]), batch_size=8)

        def configure_gradient_clipping(self, *arguments, **named):
            if steered or any(each.grad is not None for each in self.parameters()):
                super().configure_gradient_clipping(*arguments, **named)

        def configure_optimizers(self):
            optimizer = habits.optimizer(given_to_optimizer(
                self.net, habits.is_given_all or bool(commands) and not steered))
            return [optimizer], [{"scheduler": habits.scheduler(optimizer), "interval": "step"}]

    task = Task()
    task.net = make_net(habits)
    stock = [callbacks.ModelCheckpoint(folder / "own", "last"), [
        callbacks.EarlyStopping("val_error", patience=9), callbacks.Timer(),
        callbacks.GradientAccumulationScheduler({0: 1}) if habits.batches == 1
        else callbacks.Timer(),
        callbacks.WeightAveraging()][habits.callback]]
    scaler = torch.amp.GradScaler("cpu", 1024.0) if habits.precision is torch.float16 else None
    plugins = habits.precision and MixedPrecision("16-mixed" if scaler else "bf16-mixed", "cpu",
                                                  scaler)
    clips = habits.clip and habits.optimizer is not OPTIMIZERS[2]
    lightning.Trainer(
        max_epochs=3, accelerator="cpu", logger=False, enable_progress_bar=False, plugins=plugins,
        enable_model_summary=False, accumulate_grad_batches=habits.batches,
        gradient_clip_val=0.1 if clips else None, gradient_clip_algorithm=habits.clip,
        callbacks=stock + [thaw.lightning.Steer(**schedule_of(folder, commands, "net."))] * steered
    ).fit(task, torch.utils.data.DataLoader(list(map(batch, range(4 * habits.batches))), None),
          torch.utils.data.DataLoader([batch(99)], None))
    return task.state_dict(), torch.load(folder / "own" / "last.ckpt")["optimizer_states"]


def under_transformers(habits, folder, commands, steered):
    class Model(nn.Module):
        def forward(self, x, labels):
            if self.training and not steered:
                by_hand(self.net, commands, trainer.state.global_step)
            loss = mse_loss(self.net(x).float(), labels)
            return {"loss": loss if loss.requires_grad or steered else loss.requires_grad_()}

        def state_dict(self, **named):  # Safetensors takes no tied weights.
            return super().state_dict(**named) if named else copy.deepcopy(
                {name: each.clone() for name, each in super().state_dict().items()})

    model = Model()
    model.net = make_net(habits)
    examples = [{"x": x, "labels": y} for step in range(6) for x, y in zip(*batch(step))]
    settings = transformers.TrainingArguments(
        folder / "own", max_steps=STEPS, learning_rate=0.02, weight_decay=0.1, warmup_steps=2,
        gradient_accumulation_steps=habits.batches, max_grad_norm=0.1 * bool(habits.clip),
        bf16=bool(habits.precision), eval_strategy="steps", eval_steps=4, save_steps=STEPS,
        use_cpu=True, report_to="none", disable_tqdm=True, metric_for_best_model="loss")
    stock = [transformers.EarlyStoppingCallback(9)] * (habits.callback % 2)
    trainer = transformers.Trainer(
        model, settings, train_dataset=examples, eval_dataset=examples[:8], callbacks=stock + [
            thaw.transformers.Steer(**schedule_of(folder, commands, "net."))] * steered)
    if commands and not steered:
        model.requires_grad_(True)
        trainer.create_optimizer()
        habits.frozen and model.net.get_submodule(habits.frozen).requires_grad_(False)
    trainer.train()
    return model.state_dict(), [torch.load(folder / "own" / f"checkpoint-{STEPS}" / "optimizer.pt")]


CASES = [(script, seed) for script, count in [(plain_loop, 40), (under_lightning, 12),
                                              (under_transformers, 8)] for seed in range(count)]


@pytest.mark.parametrize("script, seed", CASES)
def test_without_a_command_nothing_changes(tmp_path, script, seed):
    (got, states), (wanted, own) = (script(habits_of(seed), tmp_path / str(steered), [], steered)
                                    for steered in (True, False))
    assert differing(got, wanted) == []
    for first, second in zip(states, own, strict=True):
        assert first["param_groups"] == second["param_groups"]
        torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0)


@pytest.mark.parametrize("script, seed", CASES)
def test_commands_equal_freezing_by_hand(tmp_path, script, seed):
    got, wanted = (script(habits_of(seed), tmp_path / str(steered), commands_of(seed), steered)[0]
                   for steered in (True, False))
    assert differing(got, wanted) == []
