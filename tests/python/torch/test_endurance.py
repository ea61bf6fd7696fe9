"""Scripts are killed, terminated and interrupted at random moments, and started again until they
end. They must end with the bits of an unbroken run.

THAW_ROUNDS sets the rounds for each kind of script, and THAW_FIRST_ROUND the first one's seed.
"""

import contextlib
import json
import os
import random
import signal
import time

import lightning
import pytest
import torch
import torch.distributed as dist
import transformers
from lightning.pytorch.plugins import MixedPrecision
from torch import nn
from torch.nn.functional import mse_loss
from torch.utils.data import DataLoader, DistributedSampler

import thaw.lightning
import thaw.transformers
from torch_support import chain, differing, fork, on_ranks, wait

pytestmark = pytest.mark.filterwarnings("ignore")

FIRST = int(os.environ.get("THAW_FIRST_ROUND", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("THAW_ROUNDS", 3)))
EPOCHS, BREAKS = 4, 2


def write_schedule(path, seed):
    chance = random.Random(seed)
    path.write_text(f"""
[[schedule]]
at = {chance.randrange(1, 6)}
unfreeze = ["net.low"]
[[schedule]]
at = {chance.randrange(6, 10)}
rotate = ["net.low", "net.head"]
every = 3
[[schedule]]
when = {{ metric = "validation/loss", plateau = 1, min_change = 0.9 }}
learning_rate = 0.01
[[schedule]]
when = {{ metric = "loss/loss", below = 99, average = {chance.randrange(2, 5)} }}
freeze = ["net.middle"]
[[schedule]]
when = "then"
reset_optimizer = ["net.head"]
""")


class Model(lightning.LightningModule):
    def __init__(self, seed):
        super().__init__()
        self.net, self.dropout = chain(seed), nn.Dropout(0.2)
        self.net.low.requires_grad_(False)
        self.examples = [{"x": torch.randn(6), "labels": torch.randn(2)} for _ in range(32)]

    def forward(self, x, labels):
        return {"loss": mse_loss(self.net(self.dropout(x)).float(), labels)}

    def training_step(self, batch):
        return self(**batch)

    def validation_step(self, batch):
        self.log("val_loss", self(**batch)["loss"], batch_size=8)

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW([each for each in self.parameters() if each.requires_grad])
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.03, 8 * EPOCHS + 1)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]


def plain_loop(seed, folder, where, begin):
    model = wrapped = Model(seed)
    (optimizer,), (config,) = model.configure_optimizers()
    scaler = torch.amp.GradScaler("cpu", 2.0 ** 17, growth_interval=3)
    loader = DataLoader(model.examples, 8, shuffle=True)
    if dist.is_initialized():
        wrapped = nn.parallel.DistributedDataParallel(model)
        loader = DataLoader(model.examples, 4, sampler=DistributedSampler(model.examples))
        torch.manual_seed(dist.get_rank())
    with thaw.attach(wrapped, optimizer, **where, checkpoints=0.02) as run:
        begin()
        for batch in run.batches(loader, epochs=EPOCHS):
            wrapped.train()
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.float16):
                scaler.scale(run.loss(**wrapped(**batch))).backward()
            scaler.step(optimizer)
            scaler.update()
            seed % 2 or config["scheduler"].step()
            run.step()
            seed % 2 and config["scheduler"].step()
            if run.steps_done % 4 == 0:
                with torch.no_grad():
                    run.validation(**model.eval()(**batch))
    return model


def under_lightning(seed, folder, where, begin):
    """Lightning stores no random state, and cannot go on amid an epoch."""
    class Seeding(lightning.Callback):
        def on_train_start(self, *_):
            begin()

        def on_train_batch_start(self, trainer, *_):
            torch.manual_seed(trainer.global_step)

    model, saved = Model(seed), sorted(folder.glob("own/*.ckpt"))
    lightning.Trainer(
        max_epochs=EPOCHS, accelerator="cpu", logger=False, enable_progress_bar=False,
        enable_model_summary=False, num_sanity_val_steps=0,
        plugins=MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", growth_interval=3)),
        callbacks=[thaw.lightning.Steer(**where), Seeding(),
                   lightning.pytorch.callbacks.ModelCheckpoint(folder / "own", "{epoch}",
                                                               save_top_k=-1)]
    ).fit(model, DataLoader(model.examples, 8, sampler=DistributedSampler(model.examples, 1, 0)),
          DataLoader(model.examples[:8], 8), ckpt_path=last_whole(saved, torch.load))
    return model


def under_transformers(seed, folder, where, begin):
    class Beginning(transformers.TrainerCallback):
        def on_train_begin(self, *_, **__):
            begin()

    model = Model(seed)
    settings = transformers.TrainingArguments(
        folder / "own", num_train_epochs=EPOCHS, learning_rate=0.02, eval_strategy="steps",
        eval_steps=4, save_steps=random.Random(seed).choice([3, 4, 5]), use_cpu=True,
        report_to="none", disable_tqdm=True, seed=seed)
    trainer = transformers.Trainer(model, settings, train_dataset=model.examples,
                                   eval_dataset=model.examples[:8],
                                   callbacks=[thaw.transformers.Steer(**where), Beginning()])
    trainer.remove_callback(transformers.PrinterCallback)
    saved = sorted(folder.glob("own/checkpoint-*"), key=lambda each: int(each.name[11:]))
    trainer.train(last_whole(list(map(str, saved)),
                             lambda each: json.load(open(f"{each}/trainer_state.json"))))
    return model


def last_whole(checkpoints, read):
    """A trainer that is killed leaves the checkpoint that it was writing."""
    for each in reversed(checkpoints):
        with contextlib.suppress(Exception):
            read(each)
            return each
    return None


def start(script, seed, folder, number=None, seconds=0.0, ranks=()):
    """The signal comes after so much of the processor's time, so the machine's load has no say."""
    def begin():
        began.append(time.process_time())
        if number is not None and rank in ranks:
            signal.signal(signal.SIGPROF, signal.SIG_DFL if number == signal.SIGKILL
                          else lambda *_: os.kill(os.getpid(), number))
            signal.setitimer(signal.ITIMER_PROF, seconds)

    began, rank = [], dist.get_rank() if dist.is_initialized() else 0
    signal.signal(signal.SIGINT, signal.default_int_handler)
    where = {"out": folder / "run", "schedule": folder.parent / "plan.toml", "resume": True}
    model = script(seed, folder, where, begin)
    signal.setitimer(signal.ITIMER_PROF, 0)
    if rank == 0:
        torch.save([model.state_dict(), time.process_time() - sum(began)], folder / "result.pt")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("script, ranks", [(plain_loop, 1), (under_lightning, 1),
                                           (under_transformers, 1), (plain_loop, 2)])
def test_a_broken_run_ends_as_an_unbroken_one(tmp_path, script, ranks, seed, record_property):
    def ends(name, *trouble):
        (tmp_path / name).mkdir(exist_ok=True)
        work = start, script, seed, tmp_path / name, *trouble
        return not any([wait(fork(*work))] if ranks == 1 else on_ranks(ranks, tmp_path, *work))

    write_schedule(tmp_path / "plan.toml", seed)
    assert ends("whole")
    whole, seconds = torch.load(tmp_path / "whole" / "result.pt")
    chance = random.Random(seed)
    record_property("breaks", sum(
        not ends("broken", chance.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]),
                 chance.uniform(0.001, 0.6 * seconds), chance.choice([[0], [ranks - 1], [0, 1]]))
        for _ in range(BREAKS)))
    assert ends("broken")
    assert differing(torch.load(tmp_path / "broken" / "result.pt")[0], whole) == []
