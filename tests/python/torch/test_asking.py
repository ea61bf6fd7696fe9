"""Trials, probes and `restore`, and what the trainers' loggers are told."""

import copy
import itertools

import lightning
import pytest
import torch
import transformers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import thaw.lightning
import thaw.transformers
from test_trainers import Task, fit, language_model, trainer_of
from torch_support import Codebook, batch, chain, differing, losses, plan, snapshot

pytestmark = pytest.mark.filterwarnings("ignore")


class Script:
    """It has all that a step can change."""

    def __init__(self, attach, fails_at=None):
        student = chain()
        student.low.requires_grad_(False)
        student.middle.extend([nn.Dropout(0.2), Codebook(8)])
        self.model = nn.ModuleDict({"student": student,
                                    "teacher": copy.deepcopy(student).requires_grad_(False)})
        self.optimizer = torch.optim.AdamW(student[1:].parameters(), 0.02)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 2, 0.9)
        self.scaler = torch.amp.GradScaler("cpu", 64.0, growth_interval=2)
        self.calls, self.fails_at = 0, fails_at
        self.run = attach(self.model, self.optimizer)
        self.run.allow_trials(self.step, lambda seed: map(batch, itertools.count(50 * seed)),
                              lambda: losses(student.eval(), *batch(99)))

    def step(self, data):
        self.calls += 1
        student, teacher = self.model.train().values()
        self.optimizer.zero_grad(set_to_none=False)
        loss = self.run.loss(a=losses(student, data[0], data[1] + teacher(data[0]))["a"])
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        if self.calls == self.fails_at:
            raise torch.OutOfMemoryError
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.scheduler.step()
        for slow, fast in zip(teacher.parameters(), student.parameters()):
            slow.data.lerp_(fast.data, 0.1)

    def train(self, steps):
        for _ in range(steps):
            self.step(batch(self.run.steps_done))
            self.run.step()
        return self.model


@pytest.mark.parametrize("first", [0, 4])
@pytest.mark.parametrize("fails_at", [None, 9])
def test_asking_leaves_no_trace(attach, first, fails_at):
    wanted = Script(attach).train(8)
    script = Script(attach, fails_at)
    script.train(first)
    commands = 'unfreeze = ["student.low"]', 'reset_optimizer = ["*"]', "learning_rate = 1"
    try:
        assert len(script.run.trial(*commands, steps=3, seeds=2)) == 4
    except torch.OutOfMemoryError:
        assert fails_at
    script.fails_at = None
    assert script.run.probe("student")["student.low.0.weight"] > 0
    assert differing(script.train(8 - first), wanted) == []


@pytest.mark.parametrize("parts", [1, 2])
def test_a_probe_gives_autograds_gradients(attach, parts):
    model = chain()
    hand = copy.deepcopy(model)
    model.low.requires_grad_(False)
    optimizer, scaler = torch.optim.Adam(model[1:].parameters()), torch.amp.GradScaler("cpu")
    run, held = attach(model, optimizer), []

    def step(first):
        optimizer.zero_grad()
        for part in range(parts):
            scaler.scale(run.loss(**losses(model, *batch(first + part)))).backward()
        held.append(sum(each.grad is not None and bool(each.grad.any())
                        for each in model.parameters()))
        scaler.step(optimizer)
        scaler.update()
    run.allow_trials(step, lambda seed: itertools.count(seed))
    for part in range(parts):
        losses(hand, *batch(part))["a"].backward()
    assert run.probe() == pytest.approx({name: each.grad.norm().item()
                                         for name, each in hand.named_parameters()}, 1e-5)
    assert held[0] == 0


def test_restore_takes_back_an_adopted_variable_too(attach):
    script = Script(attach)
    script.run.send('unfreeze = ["student.low"]')
    best = snapshot(script.train(3))
    script.run.validation(a=0.1)
    state = copy.deepcopy(script.optimizer.state_dict()["state"])
    script.train(3)
    script.run.validation(a=9.0)
    script.run.send('restore = "best"')
    assert differing(script.model, best) == [] and script.scheduler.last_epoch == 6
    now = script.optimizer.state_dict()["state"]
    assert all(differing(now[key], state[key]) == [] for key in state.keys() | now.keys())


def read(folder):
    events = EventAccumulator(str(next(folder.rglob("events.*")))).Reload()
    texts = [each.tensor_proto.string_val[0].decode() for tag in events.Tags()["tensors"]
             if "thaw" in tag for each in events.Tensors(tag)]
    return ({tag: [each.value for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]},
            " ".join(texts))


def test_lightning_lends_its_step_and_tells_its_loggers(tmp_path):
    class Asking(lightning.Callback):
        def on_validation_end(self, trainer, task):
            if trainer.global_step == 4 and steer is steers[1]:
                answers.append(steer.run.trial(steps=2, seeds=2))
                answers.append(steer.run.probe("low"))

    answers, tasks, logs = [], [Task(), Task()], []
    steers = [thaw.lightning.Steer(**plan(tmp_path / name, {6: "learning_rate = 0.5"}))
              for name in "ab"]
    for name, task, steer in zip("ab", tasks, steers):
        task.low.requires_grad_(False)
        task.middle.append(nn.Dropout(0.2))
        torch.manual_seed(0)
        fit(tmp_path, task, None, callbacks=[steer, Asking()], val_check_interval=4,
            log_every_n_steps=1,
            logger=lightning.pytorch.loggers.TensorBoardLogger(tmp_path / name))
        logs.append(read(tmp_path / name))
    assert differing(*tasks) == [] and logs[0] == logs[1]
    assert {row["trial"] for row in answers[0]} > {"control"}
    assert answers[1]["low.0.weight"] > 0
    scalars, text = logs[0]
    assert scalars["thaw/learning_rate/total"][5:7] == pytest.approx([0.01, 0.25])
    assert len(scalars["thaw/grad_norm/left"]) == 12 and "Step 6" in text


def test_the_trainer_lends_its_step_and_tells_its_loggers(tmp_path, monkeypatch):
    class Asking(transformers.TrainerCallback):
        def on_step_end(self, settings, state, control, **_):
            if state.global_step == 3 and name == "b":
                answers.append(steer.run.trial('unfreeze = ["transformer.h.0"]', steps=2, seeds=2))
                answers.append(steer.run.probe("transformer.h.0"))

    answers, trainers = [], []
    for name in "ab":
        monkeypatch.setenv("TENSORBOARD_LOGGING_DIR", str(tmp_path / name / "board"))
        steer = thaw.transformers.Steer(**plan(tmp_path / name, {4: "learning_rate = 0.2"}))
        trainers.append(trainer_of(tmp_path / name, language_model(), steer,
                                   report_to="tensorboard", train_sampling_strategy="random"))
        trainers[-1].model.transformer.drop.p = 0.1
        trainers[-1].add_callback(Asking())
        trainers[-1].train()
    assert differing(*(each.model for each in trainers)) == [] and len(answers[0]) == 2
    assert len(trainers[0].state.log_history) == len(trainers[1].state.log_history)
    assert min(answers[1].values()) > 0
    scalars, text = read(tmp_path / "b")
    assert scalars["train/learning_rate"][3:5] == pytest.approx([0.02 * 5 / 8, 0.2 * 4 / 8])
    assert any(name.startswith("train/thaw/grad_norm/") for name in scalars) and "Step 4" in text
