"""An optimizer's groups and schedulers: the rate at their peak, and how far they have got."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.optim import lr_scheduler

from thaw._torch.optimizers import Group, Objective
from thaw._torch.tree import Tree

_PROGRESS = ("lr", "last_epoch", "T_cur", "T_i", "best", "num_bad_epochs", "cooldown_counter")
_LONGEST = 22  # The peak of a script's own function is looked for within 2 ** this many steps.


def is_progress(key: str) -> bool:
    """Whether or not it was seen to change, it says how far a group or a scheduler has got."""
    return key.rpartition("/")[2] in _PROGRESS or key.endswith(("step_count", "last_lr"))


def _peak_of(factor: Callable[[int], float]) -> float:
    """A factor that has no peak, or comes near to 1 at it, counts as 1."""
    steps = [0, *(1 << power for power in range(_LONGEST))]
    values = []
    for step in steps:
        try:
            values.append(float(factor(step)))
        except (ArithmeticError, LookupError, ValueError, AssertionError):
            break  # It is made for the length of the run.
    if not values or (top := values.index(peak := max(values))) == len(values) - 1:
        return 1.0
    low, high = steps[max(top - 1, 0)], steps[top + 1]
    while high - low > 2:
        left, right = low + (high - low) // 3, high - (high - low) // 3
        low, high = (left, high) if factor(left) < factor(right) else (low, right)
    peak = max(peak, *(float(factor(step)) for step in range(low, high + 1)))
    return 1.0 if 0.9 < peak < 1 or peak <= 0 else peak


def _has_parts(value: Any) -> bool:
    """Whether it is the states of the schedulers within a sequence or a chain."""
    return isinstance(value, list) and all(
        isinstance(each, dict) and ("base_lrs" in each or "last_epoch" in each
                                    or any(map(_has_parts, each.values())))
        for each in value or [None])


def flat(state: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    found = {}
    for key, value in state.items():
        if _has_parts(value):
            for place, inner in enumerate(value):
                found.update(flat(inner, f"{prefix}{place}/"))
        elif key not in ("params", "param_names", "lr_lambdas") and _is_data(value):
            found[prefix + key] = value
    return found


def _merged(state: Mapping[str, Any], values: Mapping[str, Any],
            prefix: str = "") -> dict[str, Any]:
    return {key: [_merged(inner, values, f"{prefix}{place}/") for place, inner in enumerate(value)]
            if _has_parts(value) else value for key, value in state.items()} | {
        key.removeprefix(prefix): copy.deepcopy(value) for key, value in values.items()
        if key.startswith(prefix) and "/" not in key.removeprefix(prefix)}


def _is_data(value: Any) -> bool:
    if isinstance(value, Mapping):
        return _is_data(list(value.items()))
    if isinstance(value, (list, tuple, set)):
        return all(map(_is_data, value))
    return value is None or isinstance(value, (int, float, str)) or hasattr(value, "dtype")


class _Progress:
    """Only what has changed since the start is stored. The rest are settings, in which a script
    that resumes has the last word, as with a larger number of steps."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._start = {key: repr(value) for key, value in flat(state).items()}

    def note_new(self, state: Mapping[str, Any]) -> None:
        self._start = {key: repr(value) for key, value in flat(state).items()} | self._start

    def of(self, state: Mapping[str, Any]) -> dict[str, Any]:
        moved = {key: value for key, value in flat(state).items()
                 if is_progress(key) or repr(value) != self._start.get(key)
                 or isinstance(value, torch.Tensor) and value.ndim}
        self.note_moved(moved)
        return moved

    def note_moved(self, moved: Mapping[str, Any]) -> None:
        self._start.update(dict.fromkeys(moved, ""))


class Rates:
    """A script may make its schedulers after attaching, or wind them forward itself. So what a
    resume has restored is looked at again at the first backward pass."""

    def __init__(self, objective: Objective, tree: Tree) -> None:
        self.schedulers: list[Any] = []
        self._objective = objective
        self._tree = tree
        self._progress: dict[int, _Progress] = {}  # By a scheduler's id.
        self._groups: list[_Progress] = []
        self._first_rates: list[float] = []
        self._saved: Mapping[str, Any] | None = None
        self._is_applied = False
        self._note_groups()

    def take(self, candidates: Sequence[Any]) -> None:
        """Those of the schedulers that are this optimizer's. It finds their peak."""
        own = [each for each in candidates if getattr(each, "optimizer", None) is not None
               and each.optimizer.param_groups is self._objective.optimizer.param_groups]
        inner = {id(part) for each in own for value in vars(each).values()
                 if isinstance(value, (list, tuple)) for part in value}
        self.schedulers = sorted((each for each in own if id(each) not in inner), key=_settings)
        for each in self.schedulers:
            self._progress.setdefault(id(each), _Progress(each.state_dict()))
        self._note_groups()
        groups, lead = self._objective.optimizer.param_groups, self._objective.lead
        place = [each is lead for each in groups].index(True)
        base = float(lead.get("max_lr", lead.get("initial_lr", self._first_rates[place])))
        for each in own:
            if isinstance(each, lr_scheduler.CyclicLR) and place < len(each.max_lrs):
                base = float(each.max_lrs[place])
            elif isinstance(each, lr_scheduler.LambdaLR) and own == [each]:
                base *= _peak_of(each.lr_lambdas[min(place, len(each.lr_lambdas) - 1)])
        self._objective.base_rate = base

    def is_explained(self) -> bool:
        """Whether the rate is the first, or one that a known scheduler has set."""
        rate = float(self._objective.optimizer.param_groups[0]["lr"])
        return rate == self._first_rates[0] or any(
            float(each.get_last_lr()[0]) == rate for each in self.schedulers)

    def first_rates(self) -> list[float]:
        return list(self._first_rates)

    def starts(self) -> list[float]:
        """Each group's rate before any scheduler's factor."""
        return [self._first_of(place) for place in range(len(self._first_rates))]

    def set_first_rates(self, rates: Sequence[float]) -> None:
        """After a trainer has loaded its own checkpoint into the optimizer."""
        self._first_rates[:len(rates)] = rates[:len(self._first_rates)]
        self.take(self.schedulers)

    def capture(self) -> Mapping[str, Any]:
        if self._saved is not None and not self._is_applied:
            return self._saved
        self._note_groups()
        tree, groups = self._tree, self._objective.optimizer.param_groups
        return {
            "groups": [{"first": self._first_of(place), "moved": self._groups[place].of(group),
                        "settings": {key: value for key, value in flat(group).items()
                                     if not isinstance(value, torch.Tensor)},
                        "variables": [tree.names[tree.index[id(each)]] for each in group["params"]
                                      if id(each) in tree.index] if place else []}
                       for place, group in enumerate(groups)],
            "schedulers": [[type(each).__name__, self._progress[id(each)].of(each.state_dict())]
                           for each in self.schedulers]}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self._saved = saved
        # A scheduler that is yet to be made would take a restored rate for the first.
        self._is_applied = (len(self.schedulers) >= len(saved["schedulers"])
                            and len(self._objective.optimizer.param_groups) >= len(saved["groups"]))
        if self._is_applied:
            self._apply(saved)

    def go_on(self, sequel: Mapping[str, Any] | None) -> None:
        """At the first backward pass. `sequel` is what `capture` gave there in the earlier run."""
        saved, self._saved = self._saved, None
        if saved is None:
            return
        ahead = [_position(flat(each.state_dict())) - _position(state)
                 for each, (_, state) in zip(self.schedulers, saved["schedulers"])]
        if not self._is_applied or any(each > 1 for each in ahead):
            self._apply(saved)
        if sequel is not None:
            self._apply(sequel)

    def set_aside(self) -> Callable[[], None]:
        groups = self._objective.optimizer.param_groups
        kept = [(group, list(group["params"]), set(group), copy.deepcopy(flat(group)))
                for group in groups]
        states = [(each, copy.deepcopy(flat(each.state_dict()))) for each in self.schedulers]

        def put_back() -> None:
            for scheduler, state in states:
                scheduler.load_state_dict(_merged(scheduler.state_dict(), state))
            self._objective.optimizer.param_groups[:] = [each[0] for each in kept]
            for group, parameters, keys, values in kept:
                group["params"][:] = parameters
                for key in group.keys() - keys:
                    del group[key]
                _set(group, values)
        return put_back

    def _first_of(self, place: int) -> float:
        group = self._objective.optimizer.param_groups[place]
        return float(group.get("initial_lr", self._first_rates[place]))

    def _note_groups(self) -> None:
        for place, group in enumerate(self._objective.optimizer.param_groups):
            if place == len(self._groups):
                self._groups.append(_Progress(group))
                self._first_rates.append(float(group["lr"]))
            self._groups[place].note_new({key: group[key] for key in group.keys() & {
                "initial_lr", "max_lr", "min_lr", "max_momentum", "base_momentum", "swa_lr"}})

    def _apply(self, saved: Mapping[str, Any]) -> None:
        waiting = list(saved["schedulers"])
        for scheduler in self.schedulers:
            if entry := next((each for each in waiting if each[0] == type(scheduler).__name__), ()):
                waiting = [each for each in waiting if each is not entry]
                scheduler.load_state_dict(_merged(scheduler.state_dict(), entry[1]))
                self._progress[id(scheduler)].note_moved(entry[1])
        optimizer = self._objective.optimizer
        for place, stored in enumerate(saved["groups"]):
            if place == len(optimizer.param_groups) and not self._add_group(stored):
                break
            moved, first = dict(stored["moved"]), self._first_of(place)
            if stored["first"] and first not in (stored["first"], moved["lr"]):
                moved["lr"] = moved["lr"] * (first / stored["first"])
            _set(optimizer.param_groups[place], moved)
            self._groups[place].note_moved(moved)

    def _add_group(self, stored: Mapping[str, Any]) -> bool:
        """The script added it at a step that it does not come to again."""
        tree, optimizer = self._tree, self._objective.optimizer
        by_name = dict(zip(tree.names, tree.parameters))
        has = {id(each) for group in optimizer.param_groups for each in group["params"]}
        own = [(name, by_name[name]) for name in stored["variables"] if name in by_name]
        if not own or any(id(each) in has for _, each in own):
            return False
        is_named = "param_names" in optimizer.param_groups[0]
        optimizer.add_param_group({**stored["settings"], "lr": stored["first"],
                                   "params": own if is_named else [each for _, each in own]})
        self._note_groups()
        return True


def _settings(scheduler: Any) -> str:
    """The collector gives schedulers in no order."""
    return type(scheduler).__name__ + repr([
        value for key, value in flat(scheduler.state_dict()).items()
        if not (is_progress(key) or key.startswith("_"))])


def _position(state: Mapping[str, Any]) -> int:
    return int(state.get("last_epoch", state.get("0/last_epoch", 0)))


def _set(group: Group, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(own := group.get(key), torch.Tensor) and own.shape == getattr(value, "shape",
                                                                                    ()):
            own.copy_(torch.as_tensor(value, dtype=own.dtype))
        else:
            group[key] = copy.deepcopy(value)


def without_tensors(value: Any) -> Any:
    """For a sequel, which is text. A larger tensor does not change between two steps."""
    if isinstance(value, dict):
        return {key: without_tensors(each) for key, each in value.items()
                if not getattr(each, "ndim", 0)}
    if isinstance(value, (list, tuple)):
        return type(value)(map(without_tensors, value))
    return value.tolist() if hasattr(value, "tolist") else value


def settings_of(group: Group) -> dict[str, Any]:
    """For comparing runs."""
    plain = {key: value for key, value in without_tensors(flat(group)).items()
             if key not in ("lr", "initial_lr") and isinstance(value, (int, float, str, tuple))
             and None not in (value if isinstance(value, tuple) else ())}
    return dict(json.loads(json.dumps(plain)))
