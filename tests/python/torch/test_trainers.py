import copy
from functools import partial

import lightning
import pytest
import torch
import transformers
from torch import nn
from torch.utils.data import DataLoader

import thaw.lightning
import thaw.transformers
from torch_support import (ByHand, Fork, Started, batch, chain, differing, losses, on_ranks, plan,
                           snapshot)

pytestmark = pytest.mark.filterwarnings("ignore")

MAKE = partial(torch.optim.AdamW, lr=0.02, eps=1e-3, weight_decay=0.1)


class Task(Fork, lightning.LightningModule):
    steer = None

    def training_step(self, data):
        values = losses(self, *data)
        return self.steer.run.loss(**values) if self.steer else values["a"] + values["b"]

    def validation_step(self, data):
        self.log("val_error", losses(self, *data)["a"], batch_size=8)

    def configure_optimizers(self):
        optimizer = MAKE([each for each in self.parameters() if each.requires_grad])
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 4, 0.5)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]


def fit(folder, task, steer, batches=12, resume_from=None, **options):
    trainer = lightning.Trainer(**{
        "max_epochs": 1, "accelerator": "cpu", "default_root_dir": folder, "logger": False,
        "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False,
        "gradient_clip_val": 0.5, "callbacks": [steer], **options})
    trainer.fit(task, DataLoader([batch(step) for step in range(batches)], None),
                DataLoader([batch(99)], None), ckpt_path=resume_from)
    return trainer


@pytest.mark.parametrize("names_losses", [False, True])
def test_lightning(tmp_path, spy, names_losses):
    task = Task()
    task.low.requires_grad_(False)
    hand = ByHand(Fork(), MAKE, 0.02)
    hand.apply("freeze", ["low"])
    commands = {2: ("unfreeze", ["low"]), 3: ("rate_scale", ("left", 0.1)),
                5: ("rotate", ["low", "middle"]), 7: ("learning_rate", 0.01),
                8: ("disable", ["b"]) if names_losses else ("freeze", ["right"])}
    texts = {10: "stop = true"}
    for step in range(10):
        if step in commands:
            texts[step] = hand.apply(*commands[step])
        hand.step([batch(step)], 0.5 ** (step // 4))
    steer = thaw.lightning.Steer(**plan(tmp_path, texts))
    task.steer = steer if names_losses else None
    assert fit(tmp_path, task, steer, val_check_interval=4).global_step == 10
    assert differing(task, hand.model) == []
    assert list(spy.last.rows[0]["losses"]) == (["a", "b"] if names_losses else ["loss"])
    assert [(at, list(values)) for at, values in spy.last.validations[:2]] == [
        (4, ["error"]), (8, ["error"])]


def test_lightning_accumulates_and_resumes(tmp_path, spy):
    def result(name, legs):
        (tmp_path / name).mkdir()
        where, saved = plan(tmp_path / name, {1: 'unfreeze = ["low"]'}), None
        for seed, epochs in enumerate(legs):
            task = Task(seed)
            task.low.requires_grad_(False)
            trainer = fit(tmp_path, task, thaw.lightning.Steer(**where, resume=True), 6, saved,
                          max_epochs=epochs, accumulate_grad_batches=2, precision="bf16-mixed")
            saved = tmp_path / name / "trainer.ckpt"
            trainer.save_checkpoint(saved)
        return task
    whole = result("whole", [2])
    first = [sum(losses(Fork(), *batch(step)).values()).item() for step in range(2)]
    assert len(spy.last.rows) == 6
    assert spy.last.rows[0]["losses"]["loss"] == pytest.approx(sum(first) / 2, rel=0.2)
    assert differing(whole, result("parts", [1, 2])) == []


def test_lightning_resumes_from_an_earlier_checkpoint_of_its_own(tmp_path):
    class Failure(lightning.Callback):
        def on_train_batch_start(self, trainer, *_):
            if trainer.global_step == 5:
                raise MemoryError

    def go(name, task, *more, saved=None):
        (tmp_path / name).mkdir(exist_ok=True)
        where = plan(tmp_path / name, {1: 'freeze = ["left"]', 4: 'unfreeze = ["left"]'})
        steer = thaw.lightning.Steer(**where, resume=True)
        fit(tmp_path / name, task, None, 3, saved, max_epochs=3, enable_checkpointing=True,
            callbacks=[steer, *more])
        return task
    with pytest.raises(MemoryError):
        go("parts", Task(), Failure())
    saved = next((tmp_path / "parts" / "checkpoints").glob("*step=3.ckpt"))
    assert differing(go("parts", Task(1), saved=saved), go("whole", Task())) == []


def test_lightning_with_two_optimizers(tmp_path, spy):
    class Manual(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.automatic_optimization, self.net = False, chain()

        def training_step(self, data):
            for optimizer in self.optimizers():
                with self.toggled_optimizer(optimizer):
                    optimizer.zero_grad()
                    self.manual_backward(losses(self.net, *data)["a"])
                    optimizer.step()

        def configure_optimizers(self):
            return MAKE(self.net[:2].parameters()), MAKE(self.net.head.parameters())

    task = Manual()
    before = snapshot(task.net)
    where = plan(tmp_path, {0: 'freeze = ["net.middle"]', 2: 'disable = ["optimizer_1"]'})
    fit(tmp_path, task, thaw.lightning.Steer(**where), 4, gradient_clip_val=None)
    assert [[len(each) for each in row["norms"]] for row in spy.last.rows] == [
        [2, 2], [2, 2], [2, 0], [2, 0]]
    assert {name.split(".")[0] for name in differing(task.net, before)} == {"low", "head"}


def language_model(seed=0):
    """Its head is tied to its embedding, and the trainer sums its batches' losses."""
    torch.manual_seed(seed)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(
        vocab_size=16, n_positions=6, n_embd=8, n_layer=2, n_head=2, bos_token_id=0,
        eos_token_id=0, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, initializer_range=0.3))
    model.transformer.h[0].requires_grad_(False)
    return model


WORDS = torch.randint(16, (64, 6), generator=torch.Generator().manual_seed(0))


def trainer_of(folder, model, steer, **options):
    examples = [{"input_ids": words, "labels": words} for words in WORDS]
    settings = transformers.TrainingArguments(folder / "trainer", **{
        "max_steps": 8, "per_device_train_batch_size": 4, "gradient_accumulation_steps": 2,
        "learning_rate": 0.02, "weight_decay": 0.1, "adam_epsilon": 1e-3, "max_grad_norm": 0.3,
        "train_sampling_strategy": "sequential", "eval_strategy": "steps", "eval_steps": 4,
        "logging_steps": 1, "use_cpu": True, "save_strategy": "no", "report_to": "none",
        "disable_tqdm": True, **options})
    return transformers.Trainer(model, settings, train_dataset=examples, eval_dataset=examples[:4],
                                callbacks=[steer] if steer else [])


COMMANDS = {2: 'unfreeze = ["transformer.h.0"]', 5: 'freeze = ["lm_head"]'}


@pytest.mark.parametrize("is_added_later", [False, True])
def test_transformers(tmp_path, spy, is_added_later):
    model = language_model()
    hand = copy.deepcopy(model)
    optimizer = torch.optim.AdamW([{"params": [each], "weight_decay": 0.1 * (each.ndim > 1)}
                                   for each in hand.parameters()], 0.02, eps=1e-3)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 8)
    for step, words in enumerate(WORDS.chunk(8)[:7]):
        hand.transformer.h[0].requires_grad_(step >= 2)
        hand.lm_head.requires_grad_(step < 5)
        optimizer.zero_grad()
        hand(words, labels=words).loss.backward()
        nn.utils.clip_grad_norm_(hand.parameters(), 0.3)
        optimizer.step()
        scheduler.step()

    steer = thaw.transformers.Steer(**plan(tmp_path, COMMANDS | {7: "stop = true"}))
    trainer = trainer_of(tmp_path, model, None if is_added_later else steer)
    if is_added_later:
        trainer.add_callback(steer)
    trainer.model_accepts_loss_kwargs = False
    trainer.train()
    assert differing(model, hand, rtol=1e-4, atol=1e-5) == []
    logs = [each for each in trainer.state.log_history if "loss" in each]
    rows = spy.last.rows
    assert [row["losses"]["loss"] for row in rows] == pytest.approx(
        [each["loss"] for each in logs], 1e-3)
    assert [torch.tensor(list(row["norms"][0].values())).norm().item() for row in rows] == (
        pytest.approx([each["grad_norm"] for each in logs], 1e-3))
    assert [(at, list(values)) for at, values in spy.last.validations[:1]] == [(4, ["loss"])]


def test_transformers_resumes_after_an_error(tmp_path):
    """The trainer's last checkpoint is of step 4, and the run's of step 7."""
    class Failure(transformers.TrainerCallback):
        def on_step_begin(self, settings, state, control, **_):
            if state.global_step == 7:
                raise MemoryError

    def trainer(name, seed):
        (tmp_path / name).mkdir(exist_ok=True)
        steer = thaw.transformers.Steer(**plan(tmp_path / name, COMMANDS), resume=True)
        return trainer_of(tmp_path / name, language_model(seed), steer, save_strategy="steps",
                          save_steps=4)
    whole, first, second = trainer("whole", 0), trainer("parts", 0), trainer("parts", 1)
    whole.train()
    first.add_callback(Failure)
    with pytest.raises(MemoryError):
        first.train()
    second.train(resume_from_checkpoint=True)
    assert differing(whole.model, second.model) == []


def test_a_second_fit_follows_the_scripts_flags(tmp_path):
    task, steer = Task(), thaw.lightning.Steer(**plan(tmp_path, {1: 'freeze = ["left"]'}))
    task.low.requires_grad_(False)
    fit(tmp_path, task, steer, 3)
    before = snapshot(task)
    task.low.requires_grad_(True)
    fit(tmp_path, task, steer, 3)
    assert {name.split(".")[0] for name in differing(task, before)} == {
        "gain", "low", "middle", "right"}
    assert steer.run.steps_done == 6


def test_a_finished_fit_is_not_made_again(tmp_path):
    trainers = [trainer_of(tmp_path, language_model(seed),
                           thaw.transformers.Steer(**plan(tmp_path, COMMANDS), resume=True))
                for seed in range(2)]
    for trainer in trainers:
        trainer.train()
    assert trainers[1].state.global_step == 0
    assert differing(*(each.model for each in trainers)) == []


def test_the_trainer_finds_its_batch_size(tmp_path):
    def refuse(module, arguments, named):
        if len(named["input_ids"]) > 3 and module.training:
            raise RuntimeError("CUDA out of memory.")
    steer = thaw.transformers.Steer(**plan(tmp_path, COMMANDS))
    trainer = trainer_of(tmp_path, language_model(), steer, auto_find_batch_size=True)
    trainer.model.register_forward_pre_hook(refuse, with_kwargs=True)
    trainer.train()
    assert steer.run.steps_done == 8 and not trainer.model.lm_head.weight.requires_grad


def on_two_ranks(folder, kind, resumes):
    class Asking(lightning.Callback if kind == "lightning" else transformers.TrainerCallback):
        def on_train_epoch_end(self, *_):
            assert len(steer.run.trial("learning_rate = 0.1", steps=2, seeds=1)) == 2

        def on_evaluate(self, *_, **__):
            self.on_train_epoch_end()

    rank = torch.distributed.get_rank()
    if kind == "lightning":
        where = plan(folder / str(rank), {1: 'unfreeze = ["low"]', 4: 'freeze = ["left"]'})
        steer, model = thaw.lightning.Steer(**where | {"out": folder / "run"}, resume=True), Task()
        model.low.requires_grad_(False)
        fit(folder, model, None, 6, folder / "epoch=0.ckpt" if resumes else None, max_epochs=2,
            devices=2, strategy="ddp", plugins=Started(), enable_checkpointing=True,
            use_distributed_sampler=False, callbacks=[
                steer, *[Asking()] * resumes,
                lightning.pytorch.callbacks.ModelCheckpoint(folder, "{epoch}", save_top_k=-1)])
    else:
        where, model = plan(folder / str(rank), COMMANDS), language_model()
        steer = thaw.transformers.Steer(**where | {"out": folder / "run"}, resume=True)
        trainer = trainer_of(folder, model, steer, save_strategy="steps", save_steps=4,
                             ddp_backend="gloo")
        load = torch.load  # The Trainer asks it for "cpu:0", which it does not know.
        torch.load = lambda file, **named: load(file, **named | {"map_location": "cpu"})
        resumes and trainer.add_callback(Asking())
        trainer.train(str(folder / "trainer" / "checkpoint-4") if resumes else None)
    torch.save(dict(model.named_parameters()), folder / f"{resumes}-{rank}.pt")


@pytest.mark.parametrize("kind", ["lightning", "transformers"])
def test_two_ranks_resume_and_try(tmp_path, kind):
    for resumes in (False, True):
        assert on_ranks(2, tmp_path, on_two_ranks, tmp_path, kind, resumes) == [0, 0]
    first, *others = map(torch.load, tmp_path.glob("*.pt"))
    assert [differing(first, each) for each in others] == [[], [], []]
