#!/usr/bin/env python3
"""What is done around training, beside the same in a PyTorch script.

Run it with the Python that has PyTorch, TensorBoard and onnxruntime. A model is a classifier of
torchvision. Thaw's time is all of a command. The peer's is a function's, in a new process whose
imports are not counted; it builds its model without drawing weights, and syncs what it writes.
"""
import argparse
import copy
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
import safetensors.torch
import torch
import torch._dynamo  # An optimizer would import it within the time.
import torchvision
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from torch.utils.tensorboard import SummaryWriter

import zoo
from full_size import BATCH, apart, seconds

EXAMPLES = 64
TRIAL_STEPS = 4
TOY = Path(__file__).parent / "workloads/toy.toml"


class Script:
    """Each public method is a peer. It works in the current folder."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _model(self, weights: dict[str, Any] | None = None) -> nn.Module:
        with torch.device("meta"):
            model = torchvision.models.get_model(self._name, num_classes=10)
        model.load_state_dict(weights or safetensors.torch.load_file("start.safetensors"),
                              assign=True)
        return model.to(memory_format=torch.channels_last)

    def _resumed(self) -> tuple[nn.Module, torch.optim.Optimizer]:
        state = torch.load("state.pt")
        model = self._model(state["model"])
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        optimizer.load_state_dict(state["optimizer"])
        return model, optimizer

    @staticmethod
    def _batches() -> list[tuple[torch.Tensor, ...]]:
        return list(zip(*(torch.from_numpy(numpy.load(file)).split(BATCH)
                          for file in ("x.npy", "y.npy"))))

    def _train(self, model: nn.Module, optimizer: torch.optim.Optimizer, steps: int) -> None:
        for x, y in self._batches()[:steps]:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()

    @staticmethod
    def _sync(file: str) -> None:
        with open(file, "rb") as written:
            os.fsync(written.fileno())

    def _save(self, model: nn.Module, optimizer: torch.optim.Optimizer, file: str) -> None:
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)
        self._sync(file)

    def prepare(self) -> None:
        model = torchvision.models.get_model(self._name, num_classes=10).eval()
        safetensors.torch.save_file(model.state_dict(), "start.safetensors")
        self.export_onnx(model, "model.onnx")
        random = numpy.random.default_rng(0)
        numpy.save("x.npy", random.standard_normal((EXAMPLES, 3, 224, 224), "float32"))
        numpy.save("y.npy", random.integers(0, 10, EXAMPLES))

    def import_onnx(self) -> None:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath, options.log_severity_level = "imported.onnx", 3
        onnxruntime.InferenceSession("model.onnx", options)
        self._sync("imported.onnx")

    def first_step(self) -> None:
        model = self._model()
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        self._train(model, optimizer, 1)
        self._save(model, optimizer, "state.pt")

    def resume(self) -> None:
        model, optimizer = self._resumed()
        self._train(model, optimizer, 1)
        self._save(model, optimizer, "later.pt")

    def export_weights(self) -> None:
        weights = torch.load("state.pt", mmap=True)["model"]
        safetensors.torch.save_file({key: each.contiguous() for key, each in weights.items()},
                                    "peer.safetensors")
        self._sync("peer.safetensors")

    def export_onnx(self, model: nn.Module | None = None, file: str = "peer.onnx") -> None:
        torch.onnx.export(model or self._model().eval(), (torch.zeros(1, 3, 224, 224),), file,
                          input_names=["x"], dynamo=False, do_constant_folding=False)
        self._sync(file)

    @torch.inference_mode()
    def evaluate(self) -> None:
        model = self._model().eval()
        for x, y in self._batches():
            answers = model(x)
            nn.functional.cross_entropy(answers, y)
            answers.argmax(1)

    def trial(self) -> None:
        start = self._resumed()
        for rate in (1e-3, 1e-5):
            model, optimizer = copy.deepcopy(start)
            optimizer.param_groups[0]["lr"] = rate
            self._train(model, optimizer, TRIAL_STEPS)


def write_events(steps: int, columns: int) -> None:
    with SummaryWriter("events") as writer:
        for step in range(steps):
            for column in range(columns):
                writer.add_scalar(f"column/{column}", 1 / (1 + step), step)


def read_events() -> None:
    EventAccumulator("events", {"scalars": 0}).Reload()


class Bench:
    def __init__(self, program: str, turns: int) -> None:
        self._program, self._turns = program, turns

    def thaw(self, *words: str) -> None:
        subprocess.run([self._program, *words], check=True, capture_output=True)

    def compare(self, title: str, peer: Callable[[], None], *words: str,
                before: Callable[[], object] = lambda: None) -> None:
        ours, theirs = [], []
        for _ in range(self._turns):
            shutil.rmtree("out", ignore_errors=True)
            before()
            os.sync()
            ours.append(seconds(lambda: self.thaw(*words), 1))
            theirs.append(apart(seconds, peer, 1))
        print(f"| {title} | {min(ours):.2f} | {min(theirs):.2f} | {min(theirs) / min(ours):.2f}x |",
              flush=True)

    def model(self, name: str) -> None:
        script = Script(name)
        apart(script.prepare)
        self.compare(f"{name}: import", script.import_onnx, "import", "model.onnx", "--to=out")
        Path("out").rename("m")
        train = ["train", "m/experiment.toml", "--steps=1", "--out=out",
                 f"--set=training.batch_size={BATCH}", "--set=loss.error.type=cross_entropy",
                 f'--set=data.train={{ x = "{Path.cwd()}/x.npy", target = "{Path.cwd()}/y.npy" }}']
        self.compare(f"{name}: first step, and save", script.first_step, *train)
        Path("out").rename("run")
        self.compare(f"{name}: resume, a step, and save", script.resume, "resume", "out",
                     "--steps=2", before=lambda: shutil.copytree("run", "out"))
        self.compare(f"{name}: export the weights", script.export_weights, "export", "run",
                     "--to=weights.safetensors")
        self.compare(f"{name}: export ONNX", script.export_onnx, "export", "run", "--to=own.onnx")
        self.compare(f"{name}: evaluate", script.evaluate, "evaluate", "run", "--input=x=x.npy",
                     "--input=target=y.npy", "--to=scores.csv")
        self.compare(f"{name}: trial", script.trial, "trial", "run", "--out=out", "--seeds=1",
                     f"--steps={TRIAL_STEPS}", "--try=learning_rate = 1e-5")

    def opening(self, steps: int) -> None:
        self.thaw("train", str(TOY), f"--steps={steps}", "--out=run")
        self.thaw("export", "run", "--to=metrics.csv")
        apart(write_events, steps, Path("metrics.csv").read_text().partition("\n")[0].count(","))
        self.compare(f"Open {steps:,} steps and plot them", read_events, "export", "run",
                     "--to=plot.png")


def main() -> None:
    if not zoo.ALLOCATOR.keys() <= os.environ.keys():
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | zoo.ALLOCATOR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thaw", default=str(Path(__file__).resolve().parents[2] / "build/thaw"))
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--steps", type=int, nargs="*", default=[1000, 30_000])
    parser.add_argument("models", nargs="*", default=["shufflenet_v2_x1_0", "wide_resnet50_2"])
    options = parser.parse_args()
    warnings.filterwarnings("ignore")
    bench = Bench(str(Path(options.thaw).resolve()), options.turns)
    print("| Task | Thaw, s | Peer, s | Ratio |\n|---|---|---|---|")
    tasks = [partial(bench.model, name) for name in options.models]
    tasks += [partial(bench.opening, steps) for steps in options.steps]
    for task in tasks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            task()


if __name__ == "__main__":
    main()
