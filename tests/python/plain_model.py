"""A framework of a few lines of plain Python, for testing the binding and `Run` without one."""

import copy
import csv
import math
import os
import random
import subprocess
import sys
from array import array
from pathlib import Path

import thaw
from thaw._adapter import Adapter, NotFinite, Step
from thaw._state import State, Stored

NAMES = ["A.w", "B.w", "B.b"]


class Numbers:
    """The model: its values, the step count of each, and the script's own flags."""

    def __init__(self, frozen=(), names=NAMES):
        self.names = list(names)
        self.values, self.counts = array("d", [0] * len(names)), array("q", [0] * len(names))
        self.frozen = [name in frozen for name in names]


class Plain(Adapter):
    """Pulls each number towards a target by gradient descent."""

    name = "Plain"

    def __init__(self, model=None, rate=0.125, optimizer="SGD", weights=None):
        self.model = model or Numbers()
        self.rate, self.optimizer, self.weights = rate, optimizer, weights or {}
        self.plan = self.resets = self.step = self.reach = self.failure = self.hook = None
        self.skipped, self.traces, self.traced = (), 0, False
        self.closed = False

    values = property(lambda self: self.model.values)
    counts = property(lambda self: self.model.counts)

    def flags(self):
        if self.plan is None or len(self.plan["frozen"]) != len(self.model.frozen):
            return list(self.model.frozen)
        return [frozen if commanded else own for frozen, commanded, own
                in zip(self.plan["frozen"], self.plan["commanded"], self.model.frozen)]

    def outline(self):
        names, layers = self.model.names, {}
        for index, name in enumerate(names):
            layers.setdefault(name.rpartition(".")[0], {})[name] = index
        return {"framework": "Plain 1.0",
                "variables": [{"name": name, "shape": [1], "frozen": frozen}
                              for name, frozen in zip(names, self.flags())],
                "layers": [{"name": name, "type": "Number", "summary": "", "variables": own}
                           for name, own in layers.items()],
                "objectives": [{"name": "total", "optimizer": self.optimizer,
                                "learning_rate": self.rate, "variables": list(range(len(names))),
                                "settings": {"momentum": 0.0}}],
                "losses": ["error"], "loss_weights": self.weights}

    def obey(self, plan):
        for index, (new, old) in enumerate(zip(plan["resets"], self.resets or plan["resets"])):
            if new > old:
                self.counts[index] = 0
        self.plan, self.resets = plan, plan["resets"]

    def loss(self, values):
        rules = {name: self.plan["losses"].get(name, (True, 1.0)) for name in values}
        return sum(rules[name][1] * value for name, value in values.items() if rules[name][0])

    def error(self, target=1):
        return sum((value - target) ** 2 for value in self.values)

    def train(self, target=1):
        if hook := self.hook:
            self.hook = None
            hook()
        error, norms = self.error(target), {}
        slope, objective = self.loss({"error": 1.0}), self.plan["objectives"][0]
        rate = objective["learning_rate"] if objective["rate_commanded"] else self.rate
        if not math.isfinite(error):
            self.failure = "The gradient of A.w is not finite. The update was not made"
        for index, (allowed, frozen) in enumerate(zip(objective["allowed"], self.flags())):
            if allowed and slope and not (frozen or index in self.skipped or self.failure):
                gradient = 2 * slope * (self.values[index] - target)
                self.values[index] -= rate * self.plan["rate_scale"][index] * gradient
                self.counts[index] += 1
                norms[index] = abs(gradient)
        total = slope * error if objective["enabled"] else math.nan
        reach, self.traced = self.reach if self.traced else None, False
        losses = {name: error for name in self.reach or ["error"]}
        self.step = Step(losses, [total], [norms], rates=[rate], frozen=list(self.model.frozen),
                         reach=reach)

    def stepping(self):
        return self.step is not None

    def intact(self):
        return self.step is None or bool(self.failure)

    def end_step(self):
        (step, failure), self.step, self.failure = (self.step, self.failure), None, None
        if failure:
            raise NotFinite(failure)
        return step

    def before_next_step(self, call):
        self.hook = call
        return True

    def trace_next_step(self):
        self.traced = True
        self.traces += 1

    def own_flags(self):
        return self.model.frozen

    def capture(self):
        return State({name: Stored("F64", [1], self.values[index:index + 1].tobytes)
                      for index, name in enumerate(self.model.names)},
                     {"counts": Stored("I64", [len(self.counts)], self.counts.tobytes)}, "plain")

    def restore(self, state, only_weights=False):
        real, whole = "ff" if state.format == 2 else "dq"
        self.values[:] = array("d", [array(real, state.weights[name].read())[0]
                                     for name in self.model.names])
        self.counts[:] = array("q", map(int, array(whole, state.others["counts"].read())))

    def set_aside(self, variables):
        def put_back():
            vars(self.model).update(copy.deepcopy(kept))
            self.step = self.failure = None

        kept = copy.deepcopy(vars(self.model))
        return put_back

    def probe(self, variables, step):
        return {index: abs(2 * (self.values[index] - 1)) for index in variables}

    def close(self):
        self.model.frozen, self.closed = self.flags(), True


def train(run, model, until, noise=0):
    """Returns the variables that each step updated, as letters: A, and B and b for B's two."""
    turns = []
    while run.steps_done < until:
        model.train(1 + noise * random.random())
        turns.append("".join("ABb?"[min(index, 3)] for index in model.step.norms[0]))
        if not run.step():
            break
    return turns


def start(folder, schedule="", frozen=(), model=None, **options):
    file = folder.with_suffix(".toml")
    file.write_text(schedule)
    model = model or Plain(Numbers(frozen))
    return thaw.Run(model, folder, file if schedule else None, **options), model


def program(*words):
    """CTest names it in THAW_PROGRAM."""
    return subprocess.run([os.environ["THAW_PROGRAM"], *map(str, words)], check=True, text=True,
                          stdout=subprocess.PIPE, timeout=120).stdout


def rows_of(folder):
    thaw._core.export(str(folder), str(folder.with_suffix(".csv")), None, False)
    with folder.with_suffix(".csv").open() as file:
        return list(csv.DictReader(file))


def python(code, *words, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], text=True,
                            cwd=Path(__file__).parent, stdout=subprocess.PIPE, **options)
