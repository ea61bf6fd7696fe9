"""Has a resumed run go on at the rates that its script's schedulers had reached."""

from collections.abc import Sequence
from typing import Any

from torch.optim.lr_scheduler import LRScheduler

from thaw._torch.optimizers import Objective
from thaw._torch.support import instances

_OWN = ("params", "param_names")


class Rates:
    """A script may make its schedulers after attaching, and wind them forward itself. So they are
    restored at the first update, and only if the script has left them at their start."""

    def __init__(self, objectives: Sequence[Objective]) -> None:
        self._objectives = objectives
        self._schedulers: dict[str, list[Any]] = {}
        self._saved: dict[str, Any] = {}
        self._looked_again = False
        self._find()

    def capture(self) -> dict[str, Any]:
        return {each.name: self._saved.get(each.name) or {
            "base": each.base_rate,
            "groups": [{key: value for key, value in group.items() if key not in _OWN}
                       for group in each.optimizer.param_groups],
            "schedulers": [[type(scheduler).__name__, scheduler.state_dict()]
                           for scheduler in self._schedulers[each.name]],
        } for each in self._objectives}

    def restore(self, saved: dict[str, Any]) -> None:
        for objective in self._objectives:
            own = saved[objective.name]
            is_same = objective.base_rate == own["base"]
            objective.base_rate = own["base"]
            if is_same and own["schedulers"]:
                self._saved[objective.name] = own
            elif is_same and not self._schedulers[objective.name]:
                _set_groups(objective, own["groups"], ("lr",))

    def before_update(self) -> None:
        if self._looked_again:
            return
        self._looked_again = True
        if any(not self._schedulers[each.name]
               and (each.name in self._saved or "initial_lr" in each.optimizer.param_groups[0])
               for each in self._objectives):
            self._find()
        for objective in self._objectives:
            if own := self._saved.pop(objective.name, None):
                self._go_on(objective, own)

    def _go_on(self, objective: Objective, saved: dict[str, Any]) -> None:
        schedulers = self._schedulers[objective.name]
        kinds = [type(each).__name__ for each in schedulers]
        if kinds != [name for name, _ in saved["schedulers"]]:
            return
        pairs = [(each, state) for each, (_, state) in zip(schedulers, saved["schedulers"])]
        if all(_position(each.state_dict()) in (0, _position(state)) for each, state in pairs):
            for scheduler, state in pairs:
                scheduler.load_state_dict(_progress(scheduler.state_dict(), state))
            _set_groups(objective, saved["groups"], ("lr", "momentum", "betas"))

    def _find(self) -> None:
        found = [each for each in instances(LRScheduler) if hasattr(each, "optimizer")]
        inner = {id(part) for each in found for part in getattr(each, "_schedulers", ())}
        found.sort(key=lambda each: type(each).__name__)
        for objective in self._objectives:
            self._schedulers[objective.name] = [
                each for each in found
                if id(each) not in inner and each.optimizer is objective.optimizer]


def _position(state: dict[str, Any]) -> int:
    parts = state.get("_schedulers") or [{}]
    return max(int(state.get("last_epoch", parts[0].get("last_epoch", 0))), 0)


def _progress(fresh: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """The saved progress with the script's present settings, such as a larger number of steps."""
    kept = ("last_epoch", "_step_count", "_last_lr", "T_cur", "T_i", "best", "num_bad_epochs",
            "cooldown_counter")
    state = fresh | {key: saved[key] for key in kept if key in saved}
    if "_schedulers" in fresh:
        state["_schedulers"] = list(map(_progress, fresh["_schedulers"], saved["_schedulers"]))
    return state


def _set_groups(objective: Objective, saved: list[dict[str, Any]], keys: Sequence[str]) -> None:
    groups = objective.optimizer.param_groups
    for group, values in zip(groups, saved) if len(groups) == len(saved) else ():
        for key in set(keys) & values.keys() & group.keys():
            if hasattr(group[key], "fill_"):
                group[key].fill_(float(values[key]))
            else:
                group[key] = values[key]
