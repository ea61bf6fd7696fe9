import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler

import thaw
from torch_support import batch, chain, differing, losses, train

SCHEDULE = """
[[schedule]]
at = 2
unfreeze = ["0.low"]
[[schedule]]
at = 3
rate_scale = { "0.head" = 0.5 }
[[schedule]]
at = 4
rotate = ["0.low", "0.head"]
every = 3
[[schedule]]
at = 5
learning_rate = 0.03
[[schedule]]
at = 6
reset_optimizer = ["0.middle"]
"""


def start(seed=0, dtype=torch.float32):
    model = nn.Sequential(chain(seed), nn.Dropout(0.1))
    model.register_buffer("large", torch.tensor([2 ** 60 + 1 + seed]))
    model.register_buffer("mask", torch.tensor([True, seed == 0, False]))
    model.register_buffer("phase", torch.randn(3, dtype=torch.complex64))
    model.register_buffer("empty", torch.zeros(0, 2))
    model[0].to(dtype).low.requires_grad_(False)
    return model, torch.optim.AdamW([each for each in model.parameters() if each.requires_grad],
                                    0.02, eps=1e-3)


@pytest.fixture
def where(tmp_path):
    (tmp_path / "plan.toml").write_text(SCHEDULE)
    return {"out": tmp_path / "resumed", "schedule": tmp_path / "plan.toml", "resume": True}


@pytest.fixture
def unbroken(attach, where):
    def unbroken(dtype=torch.float32, make_scheduler=lambda _: None):
        model, optimizer = start(0, dtype)
        with attach(model, optimizer, schedule=where["schedule"]) as run:
            train(run, model, optimizer, 12, make_scheduler(optimizer))
        return model
    return unbroken


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("first", [1, 6, 8])
def test_a_resumed_run_has_the_same_bits(attach, where, unbroken, dtype, first):
    for seed, steps in enumerate([first, 12 - first]):
        model, optimizer = start(seed, dtype)
        with attach(model, optimizer, **where) as run:
            train(run, model, optimizer, steps)
    assert run.steps_done == 12 and differing(model, unbroken(dtype)) == []


@pytest.mark.parametrize("winds_forward", [False, True])
@pytest.mark.parametrize("make", [
    lambda each: lr_scheduler.StepLR(each, 3, 0.5),
    lambda each: lr_scheduler.LambdaLR(each, lambda step: 1 / (1 + step)),
    lambda each: lr_scheduler.OneCycleLR(each, 0.05, 13),
    lambda each: lr_scheduler.SequentialLR(each, [lr_scheduler.LinearLR(each, 0.1, total_iters=4),
                                                  lr_scheduler.CosineAnnealingLR(each, 8)], [4])])
@pytest.mark.filterwarnings("ignore:Detected call of")
def test_schedulers_go_on(attach, where, unbroken, make, winds_forward):
    for seed, steps in enumerate([7, 5]):
        model, optimizer = start(seed)
        with attach(model, optimizer, **where) as run:
            scheduler = make(optimizer)
            for _ in range(run.steps_done * winds_forward):
                scheduler.step()
            train(run, model, optimizer, steps, scheduler)
    assert differing(model, unbroken(make_scheduler=make)) == []


@pytest.mark.parametrize("stage, kept", [(0, 7), (1, 7), (2, 7), (3, 8)])
def test_an_interrupt_at_any_stage_loses_no_step(attach, where, unbroken, stage, kept):
    model, optimizer = start()
    with pytest.raises(KeyboardInterrupt), attach(model, optimizer, **where) as run:
        train(run, model, optimizer, 7)
        optimizer.zero_grad()
        if stage >= 1:
            with torch.random.fork_rng(enabled=stage < 3):  # What it draws is not given back.
                values = losses(model, *batch(7))
        if stage >= 2:
            run.loss(**values).backward()
        if stage >= 3:
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
        raise KeyboardInterrupt
    model, optimizer = start(1)
    with attach(model, optimizer, **where) as run:
        assert run.steps_done == kept
        train(run, model, optimizer, 12 - kept)
    assert differing(model, unbroken()) == []


@pytest.mark.parametrize("end, status, kept", [
    ("os.kill(os.getpid(), 9)", -signal.SIGKILL, 5), ("1 / 0", 1, 8)])
@pytest.mark.filterwarnings("ignore:Went back")
def test_a_script_that_is_killed_or_raises(attach, where, unbroken, end, status, kept):
    script = f"""
import os, thaw
from test_resume import start, train
model, optimizer = start()
run = thaw.attach(model, optimizer, out="{where['out']}", schedule="{where['schedule']}")
train(run, model, optimizer, 5)
run.save()
train(run, model, optimizer, 3)
{end}"""
    done = subprocess.run([sys.executable, "-Bc", script], cwd=Path(__file__).parent)
    assert done.returncode == status
    model, optimizer = start(1)
    with attach(model, optimizer, **where) as run:
        assert kept <= run.steps_done <= 8
        train(run, model, optimizer, 12 - run.steps_done)
    assert differing(model, unbroken()) == []


def test_another_model_or_optimizer_is_refused(attach, where):
    model, optimizer = start()
    with attach(model, optimizer, **where) as run:
        train(run, model, optimizer, 1)
    model = start()[0]
    with pytest.raises(thaw.Error, match="SGD"):
        attach(model, torch.optim.SGD(model.parameters()), **where)
    model[0].head = nn.Linear(8, 3)
    with pytest.raises(thaw.Error, match="0.head"):
        attach(model, torch.optim.AdamW(model.parameters()), **where)
    with attach(*start(), **where) as run:
        assert run.steps_done == 1


def test_flags_groups_scalers_and_gathered_gradients_go_on(tmp_path):
    def result(name, legs):
        for until in legs:
            model = chain()
            optimizers = {"a": torch.optim.Adam(model.head.parameters()),
                          "b": torch.optim.SGD(model.middle.parameters(), 0.1, 0.9)}
            model.low.requires_grad_(False)
            with thaw.attach(model, optimizers, out=tmp_path / name, resume=True) as run:
                scaler = torch.amp.GradScaler("cpu", 2.0, growth_interval=1)
                for step in range(run.steps_done, until):
                    if step == 2:
                        optimizers["a"].add_param_group({"params": model.low.parameters()})
                        model.low.requires_grad_(True)
                    scaler.scale(run.loss(**losses(model, *batch(step)))).backward()
                    for optimizer in optimizers.values() if step % 2 else ():
                        scaler.step(optimizer)
                        optimizer.zero_grad()
                    step % 2 and scaler.update()
                    run.step()
        return model, scaler.get_scale()
    (whole, scale), (parts, again) = result("whole", [10]), result("parts", [5, 5, 10])
    assert differing(whole, parts) == [] and scale == again


def test_a_second_start_has_the_last_word_on_settings(tmp_path):
    for rate, length, until in (0.1, 10, 5), (0.05, 20, 6):
        model = chain()
        optimizer = torch.optim.SGD(model.parameters(), rate, weight_decay=rate)
        scheduler = lr_scheduler.CosineAnnealingLR(optimizer, length)
        with thaw.attach(model, optimizer, out=tmp_path / "run", resume=True) as run:
            first = optimizer.param_groups[0]["lr"]
            train(run, model, optimizer, until - run.steps_done, scheduler)
    assert first == pytest.approx(0.025) and run.row["learning_rate/total"] == pytest.approx(0.025)
    assert (scheduler.last_epoch, scheduler.T_max) == (6, 20)
    assert optimizer.param_groups[0]["weight_decay"] == 0.05


def test_a_later_stage_keeps_its_new_optimizer(tmp_path):
    def result(steered):
        model = chain()
        for stage, kind in enumerate([torch.optim.Adam, torch.optim.RMSprop, torch.optim.RMSprop]):
            model.low.requires_grad_(stage > 0)
            optimizer = kind([each for each in model.parameters() if each.requires_grad],
                             0.02 / (stage + 1))
            run = steered and thaw.attach(model, optimizer, out=tmp_path / "run", resume=True)
            for step in range(3):
                optimizer.zero_grad()
                losses(model, *batch(step))["a"].backward()
                optimizer.step()
                run and run.step()
            run and run.close()
        return model
    assert differing(result(True), result(False)) == []


def test_a_run_of_format_2_goes_on(tmp_path, attach, unbroken):
    """The sample has the first 7 of `unbroken`'s steps, and was written by Thaw 1.1."""
    def make(optimizer):
        return lr_scheduler.StepLR(optimizer, 3, 0.5)
    shutil.copytree(Path(__file__).with_name("format_2_run"), tmp_path / "old")
    model, optimizer = start(1)
    scheduler = make(optimizer)
    with attach(model, optimizer, out=tmp_path / "old", resume=True) as run:
        assert run.steps_done == 7
        train(run, model, optimizer, 5, scheduler)
    assert differing(model, unbroken(make_scheduler=make), atol=1e-5) == []
