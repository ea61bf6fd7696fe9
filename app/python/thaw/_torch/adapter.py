"""Puts the parts together: what happens at a plan, a loss, an update and the end of a step."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from thaw._adapter import Adapter, Step
from thaw._core import Error
from thaw._torch import state as stored
from thaw._torch.compiling import Compiling, uncompiled
from thaw._torch.cuts import Cuts
from thaw._torch.distributed import Ranks
from thaw._torch.gradients import Gradients, Norms, can_train
from thaw._torch.losses import Losses
from thaw._torch.movement import Movement
from thaw._torch.optimizers import Objective, closest, unwrap
from thaw._torch.rates import Rates
from thaw._torch.readings import Reading, Readings
from thaw._torch.statistics import Statistics
from thaw._torch.tree import Tree

if TYPE_CHECKING:
    from thaw._core import Outline, Plan, State

_steered: set[int] = set()  # The ids of the parameters of all open runs.
_WATCHED_STEPS = 100  # For so long, every optimizer's step is checked: it may be a forgotten one.


@dataclass
class _Update:
    variables: list[int]
    norms: Norms
    losses: int  # Its number among the updates that the step's losses led to.
    scale: Reading | None  # A gradient scaler's.


class TorchAdapter(Adapter):
    def __init__(self, model: Any, optimizer: Any) -> None:
        given = optimizer if isinstance(optimizer, Mapping) else {"total": optimizer}
        optimizers = {name: unwrap(each, name) for name, each in given.items()}
        if not isinstance(model, nn.Module):
            raise Error(f"attach: expected a torch.nn.Module, found a {type(model).__name__}")
        if not optimizers or len(set(map(id, optimizers.values()))) < len(optimizers):
            raise Error("attach: expected one optimizer, or a different one for each objective")
        tree = self._tree = Tree(model, (parameter for each in optimizers.values()
                                         for group in each.param_groups
                                         for parameter in group["params"]))
        if not _steered.isdisjoint(tree.index):
            raise Error("attach: another run is steering this model. Call its close() first")
        self.name = type(tree.root).__name__
        self._objectives = [Objective(name, each, tree) for name, each in optimizers.items()]
        self._readings = Readings()
        self._gradients = Gradients(tree, self._readings, self._after_backward)
        self._losses = Losses(self._readings, self._gradients.begin_backward)
        self._movement = Movement(tree, self._readings)
        self._cuts = Cuts(tree)
        self._rates = Rates(self._objectives)
        self._plan: Plan | None = None
        self._idles = False
        self._steps = 0
        self._resets: list[int] | None = None
        self._updates: dict[Objective, list[_Update]] = {}
        self._last_updated: set[int] = set()
        self._updating = False
        self._failure = ""
        self._outline = self._describe()
        self._ranks = Ranks(tree)
        self.rank, self.ranks = self._ranks.rank, self._ranks.count
        self._gradients.is_averaged = self._ranks.is_wrapped
        self._compiling = Compiling()
        # Nothing refuses from here on, so nothing is left behind.
        self._statistics = Statistics(tree, len(self._objectives))
        for objective in self._objectives:
            objective.install(self._before_update, self._after_update)
        self._watch = register_optimizer_step_pre_hook(uncompiled(self._any_step))
        _steered.update(tree.index)

    def outline(self) -> Outline:
        return self._outline

    @uncompiled
    @torch.inference_mode(False)  # A rule may fire during validation.
    def obey(self, plan: Plan) -> None:
        before, self._plan = self._plan, plan
        for objective, own in zip(self._objectives, plan["objectives"]):
            objective.obey(own, plan["rate_scale"], self._idles)
        for index, (was, now) in enumerate(zip(self._resets or (), plan["resets"])):
            for objective in self._objectives if now > was else ():
                objective.forget(index)
        self._resets = list(plan["resets"])
        trained = [any(index in each.updates for each in self._objectives)
                   for index in range(len(self._tree.parameters))]
        if self._losses.settings != plan["losses"]:  # Zeroed, they would count in clipping.
            for index in self._last_updated:
                self._tree.parameters[index].grad = None
        self._losses.settings = plan["losses"]
        self._gradients.train([each.updates for each in self._objectives])
        if self._statistics.obey(plan["frozen"], trained):
            self._compiling.forget()
        self._ranks.rebuild(self._losses.any_disabled())
        self._compiling.allow((tuple(trained), tuple(plan["frozen"])))
        self._cuts.start_afresh(before is None or before["losses"] != plan["losses"])

    def idle(self, idles: bool) -> None:
        """While it idles, steps update nothing."""
        if idles != self._idles:
            self._idles = idles
            self.obey(self._plan)

    @uncompiled
    def loss(self, values: Mapping[str, Any], is_part: bool = False) -> Any:
        total = self._losses.record(values, is_part)
        self._cuts.note_loss(total)
        return total

    def has_unused_loss(self) -> bool:
        """Whether the script has recorded a loss that no backward pass has gone through yet."""
        return any(call.update is None and call.graph is not None for call in self._losses.calls)

    @uncompiled
    def end_step(self) -> Step:
        try:
            self._cuts.stop()
            if self._failure:
                self._statistics.rewind()
                raise Error(self._failure)
            return self._summary()
        finally:
            for objective in self._objectives:
                objective.end_step(objective in self._updates)
            self._statistics.end_step()
            self._gradients.clear()
            self._losses.clear()
            self._updates, self._updating, self._failure = {}, False, ""
            self._steps += 1
            if self._steps == _WATCHED_STEPS:
                self._watch.remove()

    def stepping(self) -> bool:
        return bool(self._gradients.seen or self._updates
                    or self._tree.root.training and self.has_unused_loss())

    def intact(self) -> bool:
        return self._idles or not self._updates

    def completed(self) -> bool:
        return not (self._updating or self._failure or self._idles) and all(
            each in self._updates for each in self._objectives)

    def capture(self) -> State:
        # A step that was broken off may have moved statistics.
        broken_off = self.stepping() or sys.exc_info()[1] or hasattr(sys, "last_value")
        random = {"cpu": torch.get_rng_state()}
        if torch.cuda.is_initialized():
            random["cuda"] = torch.cuda.get_rng_state()
        notes = {"resets": self._resets, "rates": self._rates.capture(), "random": random}
        return stored.capture(self._tree, self._objectives,
                              self._statistics.at_last_step() if broken_off else {}, notes)

    def restore(self, state: State) -> None:
        notes = stored.restore(self._tree, self._objectives, state)
        self._resets = notes["resets"]
        self._rates.restore(notes["rates"])
        if self.rank == 0:  # The others must not draw the same numbers.
            torch.set_rng_state(notes["random"]["cpu"])
            if "cuda" in notes["random"] and torch.cuda.is_available():
                torch.cuda.set_rng_state(notes["random"]["cuda"])

    def share(self, message: Any) -> Any:
        return self._ranks.share(message)

    def before_each_step(self, call: Callable[[], None]) -> None:
        self._ranks.before_each_pass(call)

    def close(self) -> None:
        _steered.difference_update(self._tree.index)
        self._watch.remove()
        self._gradients.close()
        self._statistics.close()
        self._compiling.close()
        for objective in self._objectives:
            objective.close()
        self._cuts.stop()
        if self._plan is not None:
            for parameter, frozen in zip(self._tree.parameters, self._plan["frozen"]):
                parameter.requires_grad_(not frozen and can_train(parameter))
            self._ranks.rebuild(may_go_unused=False)
        self._ranks.close()

    def _describe(self) -> Outline:
        """What no optimizer was given because it is frozen goes to that of its closest relative."""
        tree = self._tree
        lists = [list(objective.members()) for objective in self._objectives]
        owners = {index: own for own in lists for index in own}
        for index, parameter in enumerate(tree.parameters):
            if index in owners or parameter.requires_grad or not can_train(parameter):
                continue
            if len(lists) == 1:
                lists[0].append(index)
            elif kin := [other for other in owners if tree.kinship(index, other)]:
                owners[closest(tree, index, kin)].append(index)
        return {"framework": f"PyTorch {torch.__version__}", "variables": tree.variables(),
                "layers": tree.layers, "losses": [],
                "objectives": [{"name": each.name, "optimizer": type(each.optimizer).__name__,
                                "learning_rate": each.base_rate, "variables": sorted(own)}
                               for each, own in zip(self._objectives, lists)]}

    def _any_step(self, optimizer: Any, *_: object) -> None:
        for each in self._objectives:
            if each.in_step or optimizer.param_groups is each.optimizer.param_groups:
                return
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                if (index := self._tree.index.get(id(parameter))) is not None:
                    raise Error(f"{self._tree.names[index]} is in an optimizer that Thaw was not "
                                "given. Attach all of them, as a dict")

    def _after_backward(self, found_any: bool) -> None:
        for objective in self._objectives:
            if not (objective.updates and found_any) or self._losses.any_disabled():
                objective.lend_gradient()

    def _before_update(self, objective: Objective) -> bool:
        self._rates.before_update()
        parameters, norms = self._tree.parameters, self._gradients.norms()
        variables = [index for index in norms.gradients
                     if index in objective.updates and parameters[index].grad is not None]
        scaler, scale = _calling_scaler(), None
        if scaler is not None and variables:
            one = torch.ones((), device=parameters[variables[0]].device)
            scale = self._readings.number(scaler.scale(one))
        # With several updates in a step on a device, each check would be one more transfer.
        if (len(self._objectives) == 1 or parameters[0].is_cpu or self._losses.any_disabled()
                or not self._gradients.untouched.isdisjoint(variables)):
            lengths = norms.by_variable()
            own = [lengths[index] for index in variables]
            if 0 in own:
                variables = self._drop_unreached(variables, lengths)
            if not math.isfinite(sum(own)):
                if scaler is not None:  # It has a fused optimizer skip the update by itself.
                    return True
                self._failure = self._failure or self._not_finite(variables)
        if self._failure:
            return False
        if self.rank == 0:
            self._movement.before_update()
        self._statistics.update(variables)
        self._updating = True
        update = _Update(variables, norms, self._losses.close_update(), scale)
        self._updates.setdefault(objective, []).append(update)
        return True

    def _after_update(self) -> None:
        self._updating = False

    def _drop_unreached(self, variables: list[int], lengths: Mapping[int, float]) -> list[int]:
        """Momentum and decay would move a variable whose gradient is only zeros that the script
        has left, or that compiled code has filled in for the output of a disabled loss."""
        filled_in = self._losses.any_disabled() and self._losses.went_through_compiled_code()
        parameters = self._tree.parameters
        for index in variables:
            if (lengths[index] == 0 and (filled_in or index in self._gradients.untouched)
                    and not parameters[index].grad.to_dense().any()):
                parameters[index].grad = None
        return [index for index in variables if parameters[index].grad is not None]

    def _not_finite(self, variables: list[int]) -> str:
        """Empty if the script has mended the gradients since they were measured."""
        for index in reversed(variables):
            if not self._tree.parameters[index].grad.to_dense().isfinite().all():
                losses = [name for name, value in self._losses.values().items()
                          if not math.isfinite(value)]
                return (f"The gradient of {self._tree.names[index]} is not finite"
                        + "".join(f", nor is the loss '{name}'" for name in losses)
                        + ". The update was not made")
        return ""

    def _summary(self) -> Step:
        losses = self._losses.values()
        values, norms = [], []
        updated: set[int] = set()
        asked: set[int] = set()
        for objective in self._objectives:
            own, value = [-1.0] * len(self._tree.parameters), math.nan
            updates = self._updates.get(objective, [])
            for update in reversed(updates):  # A variable's first update is the one recorded.
                lengths = update.norms.by_variable()
                scale = update.scale.values()[0] if update.scale else 1.0
                for index in update.variables:
                    own[index] = lengths[index] / scale
                updated.update(update.variables)
                asked |= objective.updates
            if objective.enabled and len(self._objectives) == 1:
                value = self._losses.weighted(losses)
            elif objective.enabled and updates:
                value = self._losses.objective(updates[0].losses)
            values.append(value)
            norms.append(own)
        self._last_updated = updated
        missed = asked - updated if self._updates else None
        explain = self._cuts.end_step(missed, updated, trace=self.rank == 0)
        return Step(losses, values, norms, explain, self._movement.end_step())


def _calling_scaler() -> Any:
    """The gradient scaler that is stepping the optimizer, if one is. Nothing else tells of it."""
    code = torch.amp.GradScaler.step.__code__
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    scaler = None if frame is None else frame.f_locals["self"]
    return scaler if scaler is not None and scaler.is_enabled() else None
