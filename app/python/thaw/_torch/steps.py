"""Follows a script through its step: first pass, losses, backward passes and updates."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from thaw._adapter import NotFinite, Step
from thaw._core import Error
from thaw._torch.compiling import uncompiled
from thaw._torch.control import Control
from thaw._torch.cuts import NO_GRAD, Cuts
from thaw._torch.gradients import Gradients, Norms
from thaw._torch.hooks import FirstPass
from thaw._torch.losses import COMPILED, REENTRANT, Losses
from thaw._torch.movement import Movement
from thaw._torch.optimizers import Objective
from thaw._torch.readings import Reading, Readings
from thaw._torch.surroundings import Surroundings


@dataclass
class _Update:
    variables: list[int]
    norms: Norms
    losses: int  # Its number among the updates that the step's losses led to.
    scale: Reading | None  # A gradient scaler's.
    rate: Any


class Onlooker(Protocol):
    """Takes the place of the updates, in a probe."""

    def before_backward(self) -> None: ...

    def at_update(self, objective: Objective, scale: float) -> None: ...


class Steps:
    def __init__(self, control: Control, surroundings: Surroundings) -> None:
        tree = self._tree = control.tree
        self._control = control
        self._objectives = control.objectives
        self._surroundings = surroundings
        self.readings = Readings()
        self.gradients = Gradients(tree, self.readings, control.ranks, self._before_backward,
                                   self._after_backward)
        self.losses = Losses(self.readings, self.gradients.begin_backward)
        self.cuts = Cuts(tree, control.devices, control.ranks.count == 1)
        self.updates: dict[Objective, list[_Update]] = {}
        self.last_updated: set[int] = set()
        self.has_gathered = False  # Whether the last step left gradients for a later update.
        self.steered_rate: float | None = None  # Of the last step, if a command has set it.
        self.onlooker: Onlooker | None = None
        self.sequel_of: Callable[[], str] | None = None  # Set while a sequel is owed.
        self._sequel: str | None = None
        self._movement = Movement(tree, self.readings)
        self._first_pass = FirstPass([*tree.model.modules()], self._enter)
        self.next_call: Callable[[], None] | None = None  # Before the next step's first pass.
        self.is_calling = False
        self._has_begun = self._is_updating = self._regrouped = self._knows_graph = False
        self._failure = ""
        for objective in self._objectives:
            objective.install(self._before_update, self._after_update)
        self._watch = register_optimizer_step_pre_hook(uncompiled(self._any_step))
        control.on_assigned = self.follow_plan

    def follow_plan(self) -> None:
        control = self._control
        if self.onlooker is None:
            self.gradients.train([each.allowed for each in self._objectives], control.held,
                                 control.strict)

    def expect(self) -> None:
        """The next step. Compiled code runs no global hook, so there it is prepared for at once."""
        self._has_begun = False
        if not self._control.compiling.is_in_use():
            self._control.statistics.forget()
            self._first_pass.arm()
        else:
            self._first_pass.disarm()
            self._control.checkpointing.refresh()
            self._control.statistics.note_early()

    def call_next(self) -> None:
        call, self.next_call = self.next_call, None
        if call is not None:
            self.is_calling = True
            try:
                call()
            finally:
                self.is_calling = False

    def loss(self, values: Mapping[str, Any], is_part: bool) -> Any:
        _refuse_capture()
        if not self._has_begun and torch.is_grad_enabled():
            self._before_pass()
        total = self.losses.record(values, is_part)
        self.cuts.note_losses(values)
        return total

    def has_unused_loss(self) -> bool:
        """Whether the script has recorded a loss that no backward pass has gone through yet."""
        return any(call.update is None and call.total is not None for call in self.losses.calls)

    def is_under_way(self) -> bool:
        return bool(self.gradients.passes or self.updates
                    or self._tree.root.training and self.has_unused_loss())

    def is_complete(self) -> bool:
        return not (self._is_updating or self._failure) and all(
            each in self.updates for each in self._objectives)

    def end(self) -> Step:
        control, self.next_call = self._control, None
        if self._failure:
            failure = self._failure
            control.statistics.rewind()
            for index in control.trained:
                self._tree.parameters[index].grad = None
            self.abandon()
            raise NotFinite(failure)
        try:
            step = self._summary()
            step.frozen = control.end_step(self.last_updated, bool(self.gradients.passes))
            self._surroundings.end_step()
            if self._regrouped:
                control.list_variables()
                step.remodel = True
            self._learn_of_graph(step)
            return step
        finally:
            self._clear()

    def abandon(self) -> None:
        """Forgets the step that is under way."""
        self.cuts.stop()
        for objective in self._objectives:
            objective.end_step()
        self._clear()

    def close(self) -> None:
        self._first_pass.disarm()
        self._watch.remove()
        self.gradients.close()
        self.cuts.stop()

    def _clear(self) -> None:
        self.gradients.clear()
        self.losses.clear()
        self.updates, self._failure, self._sequel = {}, "", None
        self._is_updating = self._regrouped = False
        self.expect()

    def _enter(self) -> None:
        # After a pass without gradients, nobody knows to which step its moves belong.
        if (self.next_call is not None and torch.is_grad_enabled()
                and not self._control.statistics.has_moved()):
            self.call_next()
        self._control.statistics.note_held()
        self._before_pass()

    def _before_pass(self) -> None:
        self._control.look(before_pass=True)
        if not self._has_begun:
            self._has_begun = True
            self._surroundings.before_pass()
            if not self._control.statistics.is_noted:
                self._control.statistics.note()

    def _before_gradients(self) -> None:
        if not self._has_begun:
            self._before_pass()
        if self.gradients.passes <= 1 and not self.updates:
            self._first_pass.disarm()
            if not self._surroundings.has_begun:  # The script may move its model after attaching.
                self._control.devices.follow({each.device for each in self._tree.parameters})
            self._surroundings.before_backward()
            if self.sequel_of is not None:
                self._sequel, self.sequel_of = self.sequel_of(), None
        self._regrouped |= self._control.follow_groups()
        self._control.look(before_pass=False)

    @uncompiled
    def _before_backward(self) -> None:
        self._before_gradients()
        for objective in self._objectives:
            objective.begin_backward()
        if self.onlooker is not None:
            self.onlooker.before_backward()
        elif self._control.commanded and self._surroundings.scalers.any_in_use():
            self.gradients.widened = [each for own in self._objectives for each in own.halves()]

    def _after_backward(self) -> None:
        if self._control.held or self._control.strict or self.onlooker is not None:
            for objective in self._objectives:
                objective.lend_gradient()

    def _any_step(self, optimizer: Any, *_: object) -> None:
        for each in self._objectives:
            if each.in_step or optimizer.param_groups is each.optimizer.param_groups:
                return
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                if (index := self._tree.index.get(id(parameter))) is not None:
                    raise Error(f"{self._tree.names[index]} is in an optimizer that Thaw was not "
                                "given. Attach all of them, as a dict. For a later stage, close "
                                "the run and attach with another \"out\"")

    def _before_update(self, objective: Objective) -> bool:
        _refuse_capture()
        if not self.gradients.passes:
            self._before_gradients()
        scaler = self._surroundings.scalers.stepping(objective.optimizer)
        if self.onlooker is not None:
            self.onlooker.at_update(objective, 1.0 if scaler is None else scaler.get_scale())
            return False
        parameters, norms = self._tree.parameters, self.gradients.norms()
        lengths, allowed = norms.by_variable(), objective.allowed
        variables = [index for index in lengths
                     if index in allowed and parameters[index].grad is not None]
        own = [lengths[index] for index in variables]
        if 0 in own:
            variables = self._drop_unreached(variables, lengths)
        if not math.isfinite(sum(own)):
            if scaler is not None:  # It has a fused optimizer skip the update by itself.
                return True
            self._failure = self._failure or self._not_finite(variables)
        if self._failure:
            return False
        scale = None
        if scaler is not None and variables:
            one = torch.ones((), device=parameters[variables[0]].device)
            scale = self.readings.number(scaler.scale(one))
        if self._control.ranks.rank == 0:
            self._movement.before_update()
        self._control.statistics.update(variables)
        self._is_updating = True
        self.updates.setdefault(objective, []).append(
            _Update(variables, norms, self.losses.close_update(), scale, self._rate_of(objective)))
        return True

    def _after_update(self) -> None:
        self._is_updating = False

    def _rate_of(self, objective: Objective) -> float:
        return float(objective.steered_rate(objective.lead["lr"]))

    def _drop_unreached(self, variables: list[int], lengths: Mapping[int, float]) -> list[int]:
        """Momentum and decay would move a variable whose gradient is only zeros that the script
        has left, or that compiled code has filled in for the output of a disabled loss."""
        filled_in = self.losses.any_disabled and self.losses.went_through(COMPILED)
        tree, is_sharded = self._tree, bool(self._control.ranks.shards)
        for index in variables:
            parameter = tree.parameters[index]
            if (lengths[index] == 0
                    and (filled_in or index in self.gradients.untouched
                         or index < tree.inside and index in self._control.flags.resting)
                    and (is_sharded or not parameter.grad.to_dense().any())):
                parameter.grad = None
        return [index for index in variables if tree.parameters[index].grad is not None]

    def _not_finite(self, variables: list[int]) -> str:
        """Empty if the script has mended the gradients since they were measured."""
        parameters = self._tree.parameters
        lengths = self.gradients.measure([(each, parameters[each]) for each in variables])
        for index, length in reversed(lengths.by_variable().items()):
            if not (math.isfinite(length) or not self._control.ranks.shards
                    and parameters[index].grad.to_dense().isfinite().all()):
                losses = [name for name, value in self.losses.values().items()
                          if not math.isfinite(value)]
                return (f"The gradient of {self._tree.names[index]} is not finite"
                        + "".join(f", nor is the loss '{name}'" for name in losses)
                        + ". The update was not made")
        return ""

    def _summary(self) -> Step:
        losses = self.losses.values()
        values, rates, norms = [], [], []
        updated: set[int] = set()
        for objective in self._objectives:
            own: dict[int, float] = {}
            value, updates = math.nan, self.updates.get(objective, [])
            for update in reversed(updates):  # A variable's first update is the one recorded.
                lengths = update.norms.by_variable()
                scale = update.scale.values()[0] if update.scale else 1.0
                own.update({index: lengths[index] / scale for index in update.variables})
            if objective.enabled and len(self._objectives) == 1:
                value = self.losses.weighted(losses)
            elif objective.enabled and updates:
                value = self.losses.objective(updates[0].losses)
            updated.update(own)
            values.append(value)
            norms.append(own)
            rates.append(updates[0].rate if updates else self._rate_of(objective))
        self.last_updated = updated
        self.has_gathered = self.gradients.passes > 0 and len(self.updates) < len(self._objectives)
        self.steered_rate = None if self._objectives[0].rate is None else rates[0]
        reach = self.cuts.end_step(lambda: self._control.trained - self._control.flags.resting,
                                   updated if self.updates else None)
        return Step(losses, values, norms, measure=self._movement.end_step(), rates=rates,
                    reach=reach, sequel=self._sequel)

    def _learn_of_graph(self, step: Step) -> None:
        """Whether the model has reentrant checkpoints of its own."""
        control = self._control
        keeps = control.keeps_flags
        if not self._knows_graph and self.gradients.passes and self.losses.calls:
            self._knows_graph = True
            keeps = not control.checkpointing.is_on and self.losses.went_through(REENTRANT)
        if step.reach and control.held and control.ranks.count == 1:
            keeps |= any(cut.cause == NO_GRAD and all(
                set(cut.variables).isdisjoint(other.variables) for other in step.reach.values())
                for each in step.reach.values() for cut in each.cuts)
        if keeps != control.keeps_flags:
            control.keeps_flags = keeps
            control.set_flags()


def _refuse_capture() -> None:
    if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        raise Error("The step is being captured in a CUDA graph, whose replays run no hooks, so "
                    "they could not be steered. Use torch.compile(mode=\"reduce-overhead\") on the "
                    "model instead")
