"""A framework of a few lines of plain Python, for testing the binding and `Run` without one."""

import json
import math
from array import array

import thaw
from thaw._adapter import Adapter, Step

NAMES = ["A.w", "B.w", "B.b"]


class Plain(Adapter):
    """Three numbers, each pulled towards 1 by gradient descent with a step count of its own."""

    name = "Plain"

    def __init__(self, frozen=()):
        self.frozen = frozen
        self.values, self.counts = array("f", [0, 0, 0]), array("f", [0, 0, 0])
        self.plan = self.resets = self.step = self.explain = None
        self.closed = False

    def outline(self):
        return {"framework": "Plain 1.0",
                "variables": [{"name": name, "shape": [1], "frozen": name in self.frozen}
                              for name in NAMES],
                "layers": [{"name": "A", "type": "Number", "summary": "", "variables": {"A.w": 0}},
                           {"name": "B", "type": "Number", "summary": "",
                            "variables": {"B.w": 1, "B.b": 2}}],
                "objectives": [{"name": "total", "optimizer": "SGD", "learning_rate": 0.125,
                                "variables": [0, 1, 2]}],
                "losses": ["error"]}

    def obey(self, plan):
        for index, (new, old) in enumerate(zip(plan["resets"], self.resets or plan["resets"])):
            if new > old:
                self.counts[index] = 0
        self.plan, self.resets = plan, plan["resets"]

    def loss(self, values):
        rules = {name: self.plan["losses"].get(name, (True, 1.0)) for name in values}
        return sum(rules[name][1] * value for name, value in values.items() if rules[name][0])

    def train(self):
        error = sum((value - 1) ** 2 for value in self.values)
        slope, objective = self.loss({"error": 1.0}), self.plan["objectives"][0]
        norms = [-1.0] * 3
        for index, updated in enumerate(objective["updates"]):
            if updated and slope:
                gradient = 2 * slope * (self.values[index] - 1)
                rate = objective["learning_rate"] * self.plan["rate_scale"][index]
                self.values[index] -= rate * gradient
                self.counts[index] += 1
                norms[index] = abs(gradient)
        total = slope * error if objective["enabled"] else math.nan
        self.step = Step({"error": error}, [total], [norms], self.explain)

    def stepping(self):
        return self.step is not None

    def end_step(self):
        step, self.step = self.step, None
        return step

    def capture(self):
        return {"weights": {name: self.values[index:index + 1] for index, name in enumerate(NAMES)},
                "others": {"counts": self.counts}, "text": json.dumps(self.resets or [0, 0, 0])}

    def restore(self, state):
        self.values = array("f", [state["weights"][name][0] for name in NAMES])
        self.counts = array("f", state["others"]["counts"].tolist())
        self.resets = json.loads(state["text"])

    def close(self):
        self.closed = True


def train(run, model, until):
    """Returns the variables that each step updated, as letters: A, and B and b for B's two."""
    turns = []
    while run.steps_done < until:
        model.train()
        turns.append("".join(letter for letter, norm in zip("ABb", model.step.norms[0])
                             if norm >= 0))
        if not run.step():
            break
    return turns


def start(folder, schedule="", frozen=(), **options):
    file = folder.with_suffix(".toml")
    file.write_text(schedule)
    model = Plain(frozen)
    return thaw.Run(model, folder, file if schedule else None, **options), model
