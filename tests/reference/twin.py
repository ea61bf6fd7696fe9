#!/usr/bin/env python3
"""Makes the reference cases, by running their experiments in PyTorch in double precision.

    tests/reference/twin.py CASE... [--to FOLDER]

A case is a folder with an experiment.toml. This writes its expected.csv and expected.safetensors,
and draws its starting weights if it has none yet. It needs torch, numpy and safetensors, and reads
`values` and .npy fields in file order. Random streams differ between engines, so a case must do
without shuffling, dropout and noise.
"""
import argparse
import csv
import math
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from twin_layers import (ACTIVATIONS, Table, apply_function, apply_module, listed, loss_of,
                         make_module, pick)

Tensors = dict[str, Tensor]
Statistics = Callable[[str], str]

OPTIMIZERS = {"sgd": (torch.optim.SGD, ["momentum", "nesterov"]),
              "adam": (torch.optim.Adam, ["betas", "eps"]),
              "adamw": (torch.optim.AdamW, ["betas", "eps"]),
              "rmsprop": (torch.optim.RMSprop, ["momentum", "alpha", "eps"])}


def selects(names: str | list[str], path: str) -> bool:
    return any(name in ("*", path) or path.startswith(name + ".") for name in listed(names))


def by_name(table: Table, prefix: str = "") -> list[tuple[str, Any]]:
    """A table keyed by names, as (dotted name, value) pairs with the shortest names first."""
    pairs = []
    for key, value in table.items():
        nested = isinstance(value, dict)
        pairs += by_name(value, f"{prefix}{key}.") if nested else [(prefix + key, value)]
    return sorted(pairs, key=lambda pair: len(pair[0]))


class Twin:
    """One run of an experiment."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.spec = tomllib.loads(path.read_text())
        self.data = {name: self.read(field) for name, field in self.spec["data"]["train"].items()}
        self.layers: list[Table] = []
        self.modules: dict[str, nn.Module | None] = {}
        for layer in self.spec["model"]["layers"]:
            inputs = listed(layer.get("input") or self.layers[-1]["name"])
            self.layers.append({**layer, "input": inputs})
        self.forward(self.batch(0), lambda _: "stored")  # The first pass makes the modules.
        self.variables = self.tensors(lambda module: dict(module.named_parameters()))
        self.ties: dict[str, str] = dict(by_name(self.spec["model"].get("tie", {})))
        for alias, owner in self.ties.items():
            name, key = alias.rsplit(".", 1)
            setattr(self.modules[name], key, self.variables[owner])
            del self.variables[alias]
        self.losses = {loss["name"]: loss for loss in self.spec["loss"]}
        self.objectives: list[Table] = (self.spec.get("objective")
                                        or [{"name": "total", "losses": list(self.losses)}])
        for objective in self.objectives:
            objective["optimizer"] = {"type": "adam", "learning_rate": 0.001,
                                      **self.spec.get("optimizer", {}),
                                      **objective.get("optimizer", {})}
        self.frozen: set[str] = set()
        self.scales: dict[str, float] = {}
        self.optimizers: dict[tuple[str, str], torch.optim.Optimizer] = {}
        self.members: list[set[str]] = []
        self.every = self.turn = self.left = 0

    def read(self, given: str | Table) -> Tensor:
        field: Table = {"file": given} if isinstance(given, str) else given
        array = field["values"] if "values" in field else np.load(self.folder / field["file"])
        values = torch.tensor(array, dtype=torch.get_default_dtype()) * field.get("scale", 1)
        return values.reshape(len(values), *field["shape"]) if "shape" in field else values

    def tensors(self, named: Callable[[nn.Module], Tensors]) -> Tensors:
        return {f"{name}.{key}".removesuffix(".bare"): tensor
                for name, module in self.modules.items() if module
                for key, tensor in named(module).items() if key != "num_batches_tracked"}

    def state(self) -> Tensors:
        return self.tensors(lambda module: dict(module.state_dict()))

    def batch(self, step: int) -> Tensors:
        size = min(self.spec["training"].get("batch_size", 32), *map(len, self.data.values()))
        rows = torch.arange(size) + step * size
        return {name: x[rows % len(x)] for name, x in self.data.items()}

    def forward(self, values: Tensors, statistics: Statistics, layers: list[Table] | None = None,
                outside: Tensor | None = None) -> Tensors:
        for layer in layers or self.layers:
            name, xs = layer["name"], [values.get(source, outside) for source in layer["input"]]
            if "call" in layer:
                inner = [other for other in self.layers if selects(layer["call"], other["name"])]
                y = self.forward({}, statistics, inner, xs[0])[layer["call"]]
            else:
                if name not in self.modules:
                    self.modules[name] = make_module(layer, xs[0])
                module = self.modules[name]
                y = (apply_function(layer, xs) if module is None
                     else apply_module(layer, module, xs[0], statistics(name)))
            y = ACTIVATIONS[layer["activation"]](y) if "activation" in layer else y
            for depth in range(name.count(".") + 1):  # A submodel's value is its last layer's.
                values[name.rsplit(".", depth)[0]] = y
        return values

    def loss(self, spec: Table, values: Tensors) -> Tensor:
        if spec["type"] not in ("l1", "l2"):
            return loss_of(spec, values)
        return sum(self.variables[name].abs().pow(int(spec["type"][1])).sum()
                   for name in sorted(self.select(spec["over"])))

    def select(self, names: str | list[str]) -> set[str]:
        return {self.ties.get(name, name) for name in [*self.variables, *self.ties]
                if selects(names, name)}

    def command(self, entry: Table) -> None:
        self.frozen |= self.select(entry.get("freeze", []))
        self.frozen -= self.select(entry.get("unfreeze", []))
        if "train_only" in entry:
            self.frozen = set(self.variables) - self.select(entry["train_only"])
        if "rotate" in entry:
            self.members = [self.select(member) for member in entry["rotate"]]
            self.every, self.turn, self.left = entry.get("every", 5), entry.get("start", 0) - 1, 0
        for item in [*self.losses.values(), *self.objectives]:
            if item["name"] in entry.get("enable", []) + entry.get("disable", []):
                item["enabled"] = "enable" in entry
        for name, weight in by_name(entry.get("loss_weight", {})):
            self.losses[name]["weight"] = weight
        for objective in self.objectives:
            if entry.get("objective", objective["name"]) == objective["name"]:
                objective["optimizer"].update(pick(entry, "learning_rate"))
                objective.update(pick(entry, "trains"))
        for name, gradient in by_name(entry.get("gradient", {})):
            next(layer for layer in self.layers if layer["name"] == name)["gradient"] = gradient
        for name, scale in by_name(entry.get("rate_scale", {})):
            self.scales.update(dict.fromkeys(self.select(name), scale))
        forget = self.select(entry.get("reset_optimizer", []))
        self.optimizers = {key: kept for key, kept in self.optimizers.items()
                           if key[1] not in forget}

    def waiting(self) -> set[str]:
        """Advances the rotation by one step, and returns the variables whose turn it is not."""
        if all(member <= self.frozen for member in self.members):
            return set()
        while self.left == 0 or self.members[self.turn] <= self.frozen:
            self.turn, self.left = (self.turn + 1) % len(self.members), self.every
        self.left -= 1
        return {name for member in self.members for name in member} - self.members[self.turn]

    def total(self, objective: Table, done: int, updated: set[str]) -> Tensor:
        values = self.forward(self.batch(done), self.statistics(updated))
        terms = [self.losses[name] for name in objective["losses"]]
        return sum((term.get("weight", 1) * self.loss(term, values)
                    for term in terms if term.get("enabled", True)), torch.zeros(()))

    def gradients(self, total: Tensor, wanted: set[str]) -> Tensors:
        names = sorted(wanted)
        if not names or not total.requires_grad:
            return {}
        found = torch.autograd.grad(total, [self.variables[n] for n in names], allow_unused=True)
        return {name: gradient for name, gradient in zip(names, found) if gradient is not None}

    def statistics(self, updated: set[str]) -> Statistics:
        def mode(layer: str) -> str:
            own = self.select(layer)
            return "stored" if own <= self.frozen else "update" if own & updated else "batch"
        return mode

    def update(self, objective: Table, gradients: Tensors, done: int) -> None:
        settings = objective["optimizer"]
        rate = settings["learning_rate"] * min(1, (done + 1) / settings.get("warmup_steps", 1))
        rate *= (1 + math.cos(math.pi * min(1, done / settings.get("cosine_steps", math.inf)))) / 2
        for name, gradient in gradients.items():
            self.variables[name].grad = gradient.clone()
        if "clip_norm" in settings:
            nn.utils.clip_grad_norm_([self.variables[n] for n in gradients], settings["clip_norm"])
        for name in gradients:
            key = (objective["name"], name)
            if key not in self.optimizers:
                make, keys = OPTIMIZERS[settings["type"]]
                self.optimizers[key] = make([self.variables[name]],
                                            **pick(settings, "weight_decay", *keys))
            self.optimizers[key].param_groups[0]["lr"] = rate * self.scales.get(name, 1)
            self.optimizers[key].step()

    def step(self, done: int) -> dict[str, float]:
        for entry in self.spec.get("schedule", []):
            if entry["at"] == done:
                self.command(entry)
        held = self.waiting() | self.frozen
        values = self.forward(self.batch(done), self.statistics(set()))
        row: dict[str, float] = {"step": done + 1}
        for name, loss in self.losses.items():
            row[f"loss/{name}"] = self.loss(loss, values).item()
        for objective in (each for each in self.objectives if each.get("enabled", True)):
            free = self.select(objective.get("trains", "*")) - held
            # A dry run finds what is updated, and so which statistics move.
            reached = set(self.gradients(self.total(objective, done, set()), free))
            total = self.total(objective, done, reached)
            gradients = self.gradients(total, reached)
            row[f"objective/{objective['name']}"] = total.item()
            suffix = f"@{objective['name']}" if len(self.objectives) > 1 else ""
            for submodel in sorted({name.split(".")[0] for name in gradients}):
                squares = sum(gradient.square().sum().item() for name, gradient in gradients.items()
                              if selects(submodel, name))
                row[f"grad_norm/{submodel}{suffix}"] = math.sqrt(squares)
            self.update(objective, gradients, done)
        return row

    def save(self, file: Path) -> None:
        save_file({name: tensor.float().clone() for name, tensor in self.state().items()}, file)

    def run(self, out: Path) -> None:
        start = self.folder / self.spec["model"]["weights"]
        if not start.exists():
            self.save(start)
        for name, value in load_file(start).items():
            self.state()[name].copy_(value)
        rows = [self.step(done) for done in range(self.spec["training"]["steps"])]
        self.save(out / "expected.safetensors")
        with open(out / "expected.csv", "w", newline="") as file:
            headings = list(dict.fromkeys(key for row in rows for key in row))
            writer = csv.DictWriter(file, headings, lineterminator="\n")
            writer.writeheader()
            writer.writerows({key: f"{value:.8g}" for key, value in row.items()} for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASE")
    parser.add_argument("--to", type=Path, metavar="FOLDER",
                        help="write into FOLDER/CASE, and not into the case itself")
    arguments = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    for case in arguments.cases:
        out = arguments.to / case.name if arguments.to else case
        out.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        Twin(case / "experiment.toml").run(out)


if __name__ == "__main__":
    main()
