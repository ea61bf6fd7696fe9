"""Models, and a loop that is frozen by hand as the manual says, to compare Thaw with."""

import gc
import os
import sys
import traceback
import uuid
from collections import OrderedDict
from datetime import timedelta

import torch
import torch.distributed as dist
from accelerate.state import AcceleratorState
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from torch.nn.functional import mse_loss

import thaw
from thaw._torch import TorchAdapter


class Spy:
    """What the latest adapter has told its run."""

    last = None

    def __init__(self, adapter):
        self.adapter, self.outline = adapter, adapter.outline()
        self.rows, self.validations, self.reach, self.moved = [], [], None, None
        self.names = [variable["name"] for variable in self.outline["variables"]]

    def note(self, step):
        named = [{self.names[index]: norm for index, norm in each.items()} for each in step.norms]
        self.rows.append({"losses": step.losses, "objectives": step.objectives, "norms": named})
        self.reach = step.reach or self.reach
        if step.measure and not self.moved:
            self.moved = dict(zip(self.names, zip(*step.measure)))
        return step

    @property
    def cuts(self):
        return {cut.module: cut.cause for each in self.reach.values() for cut in each.cuts}

    @classmethod
    def install(cls, patch):
        start, end, validation = TorchAdapter.__init__, TorchAdapter.end_step, thaw.Run.validation

        def started(adapter, *arguments):
            start(adapter, *arguments)
            cls.last = adapter.spy = cls(adapter)

        def validated(run, **values):
            cls.last.validations.append((run.steps_done, values))
            validation(run, **values)
        patch(TorchAdapter, "__init__", started)
        patch(TorchAdapter, "end_step", lambda adapter: adapter.spy.note(end(adapter)))
        patch(thaw.Run, "validation", validated)


def plan(folder, commands):
    """The arguments of a run in the folder that follows these commands, by their steps."""
    folder.mkdir(exist_ok=True)
    pairs = commands.items() if isinstance(commands, dict) else commands
    (folder / "plan.toml").write_text("".join(f"[[schedule]]\nat = {at}\n{text}\n"
                                              for at, text in pairs))
    return {"out": folder / "run", "schedule": folder / "plan.toml"}


def fork(work, *arguments):
    """Starts it in a process that has imported all that this one has. Returns its id."""
    if child := os.fork():
        return child
    status = 1
    try:
        gc.freeze()  # Else the collector would touch, and so copy, all of the memory.
        work(*arguments)
        status = 0
    except KeyboardInterrupt:
        status = 130
    except SystemExit:
        status = 143
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)


def wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def on_ranks(count, folder, work, *arguments):
    """Has each of so many processes on gloo do the work. Returns how they ended."""
    def rank(number):
        dist.init_process_group("gloo", meeting.as_uri(), timedelta(seconds=120), count, number)
        os.environ.update(RANK=str(number), LOCAL_RANK=str(number), WORLD_SIZE=str(count),
                          LOCAL_WORLD_SIZE=str(count), MASTER_ADDR="127.0.0.1")
        AcceleratorState._reset_state(reset_partial_state=True)  # Of an earlier test.
        work(*arguments)
        dist.barrier()
    meeting = folder / f"meeting-{uuid.uuid4()}"
    return [wait(child) for child in [fork(rank, number) for number in range(count)]]


class Started(LightningEnvironment):
    """For ranks that `on_ranks` has started."""

    creates_processes_externally = True


class Codebook(nn.Module):
    """It learns by a moving average, within its forward pass."""

    def __init__(self, width):
        super().__init__()
        self.register_buffer("codes", torch.randn(5, width))

    def forward(self, z):
        nearest = torch.cdist(z.float(), self.codes).argmin(1)
        for code in nearest.unique() if self.training else ():
            self.codes.data[code].lerp_(z[nearest == code].detach().float().mean(0), 0.1)
        return z + 0.5 * (self.codes[nearest] - z).detach()


def chain(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(OrderedDict(
        low=nn.Sequential(nn.Linear(6, 8), nn.Tanh()),
        middle=nn.Sequential(nn.Linear(8, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh()),
        head=nn.Linear(8, 2)))


class Fork(nn.Module):
    """Two heads with a loss each, a tied weight, and a parameter directly on the root."""

    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.gain = nn.Parameter(torch.ones(6))
        self.low = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Tanh())
        self.middle = nn.Sequential(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8))
        self.middle[2].weight = self.middle[0].weight
        self.left = nn.Linear(8, 2)
        self.right = nn.Sequential(nn.Linear(8, 2), nn.BatchNorm1d(2))

    def forward(self, x):
        hidden = self.middle(self.low(x * self.gain))
        return self.left(hidden), self.right(hidden)


def batch(step, dtype=torch.float32):
    generator = torch.Generator().manual_seed(step)
    return tuple(torch.randn(8, size, generator=generator).to(dtype) for size in (6, 2))


def losses(model, x, y):
    out = model(x)
    if isinstance(out, tuple):
        return {"a": mse_loss(out[0], y), "b": mse_loss(out[1], -y)}
    return {"a": mse_loss(out, y)}


def train(run, model, optimizer, steps, scheduler=None):
    for _ in range(steps):
        model.train()
        optimizer.zero_grad(set_to_none=False)
        data = batch(run.steps_done, next(model.parameters()).dtype)
        run.loss(**losses(model, *data)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        if scheduler:
            scheduler.step()
        run.step()


def snapshot(model):
    return {name: value.clone() for name, value in model.state_dict().items()}


def differing(first, second, **tolerance):
    first, second = (each if isinstance(each, dict) else each.state_dict()
                     for each in (first, second))
    assert first.keys() == second.keys()
    same = (lambda a, b: torch.allclose(a, b, **tolerance)) if tolerance else torch.equal
    return [name for name in first if not same(first[name], second[name])]


def below(names, name):
    return any(name == each or name.startswith(each + ".") for each in names)


class ByHand:
    """One optimizer for each variable, so that nothing is shared between them."""

    def __init__(self, model, make_optimizer, rate):
        self.model, self.make_optimizer, self.rate = model, make_optimizer, rate
        self.variables = dict(model.named_parameters())
        self.frozen = {name for name, each in self.variables.items() if not each.requires_grad}
        self.trains = set(self.variables)
        self.optimizers, self.scales, self.weights, self.disabled = {}, {}, {}, set()
        self.members, self.every, self.turn, self.used = [], 0, 0, 0
        self.norms = {}

    def select(self, names):
        return {name for name in self.variables if below(names, name)}

    def apply(self, key, value):
        """Returns the command's text."""
        if key in ("freeze", "unfreeze", "train_only"):
            chosen = self.select(value)
            self.frozen = {"freeze": self.frozen | chosen, "unfreeze": self.frozen - chosen,
                           "train_only": set(self.variables) - chosen}[key]
        elif key == "trains":
            self.trains = self.select(value)
        elif key in ("enable", "disable"):
            self.disabled = self.disabled - set(value) | set(value if key == "disable" else ())
        elif key == "reset_optimizer":
            for name in self.select(value):
                self.optimizers.pop(name, None)
        elif key == "learning_rate":
            self.rate = value
        elif key == "rotate":
            self.members = [self.select([each]) for each in value]
            self.every, self.turn, self.used = 2, 0, 0
            return f"rotate = {value}" + "\nevery = 2" * bool(value)
        else:
            name, factor = value
            if key == "rate_scale":
                self.scales.update(dict.fromkeys(self.select([name]), factor))
            else:
                self.weights[name] = factor
            return f'{key} = {{ "{name}" = {factor} }}'
        return f"{key} = {value}"

    def waiting(self):
        if all(member <= self.frozen for member in self.members):
            return set()
        while self.used >= self.every or self.members[self.turn] <= self.frozen:
            self.turn, self.used = (self.turn + 1) % len(self.members), 0
        self.used += 1
        return set().union(*self.members) - self.members[self.turn]

    def step(self, batches, factor=1.0):
        """Several batches are those of several ranks: the statistics follow the first."""
        updates = self.trains - self.frozen - self.waiting()
        for name, variable in self.variables.items():
            variable.requires_grad_(name in updates)
            variable.grad = None
        norms = [each for each in self.model.modules() if isinstance(each, nn.BatchNorm1d)]
        for name, module in self.model.named_modules():
            module.train(module not in norms or not self.select([name]) <= self.frozen)
        before, after = [snapshot(norm) for norm in norms], None
        for data in batches:
            total = sum(value * self.weights.get(name, 1.0) for name, value
                        in losses(self.model, *data).items() if name not in self.disabled)
            if torch.is_tensor(total) and total.requires_grad:
                (total / len(batches)).backward()
            after = after or [snapshot(norm) for norm in norms]
        for norm, old, new in zip(norms, before, after):
            norm.load_state_dict(old if norm.weight.grad is None else new)
        self.norms = {name: each.grad.norm().item() for name, each in self.variables.items()
                      if each.grad is not None}
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.5)
        for name in self.norms:
            if name not in self.optimizers:
                self.optimizers[name] = self.make_optimizer([self.variables[name]])
            rate = self.rate * factor * self.scales.get(name, 1.0)
            self.optimizers[name].param_groups[0]["lr"] = rate
            self.optimizers[name].step()


def random_command(random):
    parts = ["gain", "low", "middle", "left", "right"]
    names = random.sample(parts + ["low.1", "right.0.bias"], random.randint(1, 3))
    return random.choice([
        ("freeze", names), ("unfreeze", names), ("unfreeze", parts), ("train_only", names),
        ("trains", names), ("trains", parts), ("reset_optimizer", names),
        ("rotate", random.sample(parts, random.choice([2, 3]))),
        ("disable", [random.choice("ab")]), ("enable", ["a", "b"]),
        ("loss_weight", (random.choice("ab"), random.choice([0.3, 1.0, 2.0]))),
        ("rate_scale", (names[0], random.choice([0.1, 1.0, 3.0]))),
        ("learning_rate", random.choice([0.005, 0.02]))])
