"""What a run asks of PyTorch, answered by the parts beside this file."""

from __future__ import annotations

import json
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from thaw._adapter import Adapter, Step
from thaw._core import Error
from thaw._state import State, Stored, pack, unpack
from thaw._torch import aside, format_2, loaders, private, state, tensors
from thaw._torch.compiling import uncompiled
from thaw._torch.control import Control
from thaw._torch.distributed import Ranks, reshard
from thaw._torch.hooks import outside_autocast
from thaw._torch.optimizers import Objective, unwrap
from thaw._torch.steps import Steps
from thaw._torch.surroundings import Surroundings
from thaw._torch.tree import Tree

if TYPE_CHECKING:
    from thaw._core import Outline, Plan

_steered: set[int] = set()  # The ids of the parameters of all open runs.
# For a model or an optimizer, the mark of the last checkpoint of steps that it took itself. If it
# resumes from that one, whatever differs is what the script has changed between two stages.
_marks: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


class TorchAdapter(Adapter):
    def __init__(self, model: Any, optimizer: Any) -> None:
        private.require_all()
        given = optimizer if isinstance(optimizer, Mapping) else {"total": optimizer}
        optimizers = {name: unwrap(each, name) for name, each in given.items()}
        if not isinstance(model, nn.Module):
            raise Error(f"attach: expected a torch.nn.Module, found a {type(model).__name__}")
        if not optimizers or len(set(map(id, optimizers.values()))) < len(optimizers):
            raise Error("attach: expected one optimizer, or a different one for each objective")
        reshard(model)
        tree = self._tree = Tree(model, (parameter for each in optimizers.values()
                                         for group in each.param_groups
                                         for parameter in group["params"]))
        if not _steered.isdisjoint(tree.index):
            raise Error("attach: another run is steering this model. Call its close() first")
        self.model, self.name = tree.root, type(tree.root).__name__
        self.gives_flags_back = False  # At `close`, in place of leaving those of commands.
        self._objectives = [Objective(name, each, tree) for name, each in optimizers.items()]
        self._ranks = Ranks(tree)
        self.rank, self.ranks = self._ranks.rank, self._ranks.count
        self.sharded = bool(self._ranks.shards)
        self._surroundings = Surroundings(self._objectives, tree)
        # Nothing refuses from here on, so nothing is left behind.
        self.control = Control(tree, self._objectives, self._ranks)
        self.steps = Steps(self.control, self._surroundings)
        self._closed = False
        self._mark, self._marked_at = "", 0
        self._before_each: Callable[[], None] = lambda: None
        _steered.update(tree.index)

    def outline(self) -> Outline:
        return self.control.outline(
            [not flag for flag in self.control.flags_at_close(self.gives_flags_back)])

    @uncompiled
    @torch.inference_mode(False)  # A rule may fire during validation.
    def obey(self, plan: Plan) -> None:
        steps = self.steps
        if steps.losses.settings != plan["losses"] and not all(
                enabled for enabled, _ in plan["losses"].values()):
            for index in steps.last_updated:  # Zeroed, they would count in clipping.
                self._tree.parameters[index].grad = None
        steps.losses.obey(plan["losses"])
        self.control.obey(plan)
        if not steps.is_under_way():
            steps.expect()

    @uncompiled
    def loss(self, values: Mapping[str, Any], is_part: bool = False) -> Any:
        return self.steps.loss(values, is_part)

    @uncompiled
    def end_step(self) -> Step:
        return self.steps.end()

    def stepping(self) -> bool:
        return self.steps.is_under_way()

    def intact(self) -> bool:
        """When a rank leaves, the others' loops are cut off within `run.step`, and so perhaps
        before they step a scheduler."""
        return not self.steps.updates and (
            not self._ranks.has_lost_one or self._surroundings.knows_habits())

    def completed(self) -> bool:
        return self.steps.is_complete()

    def trace_next_step(self) -> None:
        self.steps.cuts.is_asked = True

    def own_flags(self) -> Sequence[bool]:
        return [not flag for flag in self.control.flags.of_script()]

    def peak_memory(self) -> int | None:
        return self.control.devices.peak_memory()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            _steered.difference_update(self._tree.index)
            self.steps.close()
            self._surroundings.scalers.close()
            self.control.close(self.gives_flags_back)

    def capture(self) -> State:
        # A step that was broken off may have moved statistics.
        broken_off = self.stepping() or sys.exc_info()[1] or hasattr(sys, "last_value")
        if not self.stepping():
            self._ranks.reshard()
        for objective in self._objectives:
            objective.withdraw()
        if self._marked_at != self.control.steps:  # One state is the same bytes each time.
            self._mark, self._marked_at = os.urandom(8).hex(), self.control.steps
        mark = self._mark
        for owner in (self.model, *(each.optimizer for each in self._objectives)):
            _marks[owner] = mark if self.control.steps else ""
        self.steps.sequel_of = lambda: json.dumps(pack(self._surroundings.sequel(), self, "")[0])
        return state.capture(
            self, self._tree, self._objectives,
            self.control.statistics.at_last_step() if broken_off else {},
            self.steps.has_gathered and not self.stepping(),
            {**self.control.notes(), "mark": mark,
             "surroundings": self._surroundings.capture(is_final=self.steps.is_calling)})

    @torch.inference_mode(False)
    def restore(self, saved: State, only_weights: bool = False) -> None:
        sequel = unpack(json.loads(saved.sequel or "null"), {}, self)
        random: dict[str, Any] = {}
        if saved.format == 2:
            saved, notes, random = format_2.converted(saved, self._tree.names)
        else:
            notes = state.read_notes(self, saved)
        mark = notes.get("mark")
        goes_on = bool(mark) and _marks.get(self.model) == mark
        alike = [each for each in self._objectives
                 if self._is_alike(each, notes["optimizers"], goes_on or only_weights)
                 and (only_weights or not (goes_on and self._is_next_stage(each, notes)))]
        self.steps.abandon()
        self._ranks.reshard()
        state.restore_weights(self._tree, saved, notes["extra"])
        for objective in alike:
            state.restore_optimizer(self._tree, objective, notes["optimizers"][objective.name],
                                    saved.others)
        if only_weights:
            for parameter in self._tree.parameters:
                parameter.grad = None
            self.control.teachers.restore(self.control.teachers.notes(), self.control.flags.resting)
            self.control.assign()
        else:
            state.restore_gradients(self._tree, saved)
            self.steps.has_gathered = any(name.startswith("gradient/") for name in saved.others)
            self.control.restore(notes, flags_too=not goes_on)
            self._mark, self._marked_at = mark or "", self.control.steps
            names = [each.name for each in alike if not mark or _marks.get(each.optimizer) != mark]
            if names:
                self._surroundings.restore(notes["surroundings"], sequel, names)
            if self.rank == 0:  # The others must not draw the same numbers.
                self.set_random_state(random)
        self.steps.expect()

    def notes(self) -> dict[str, Any]:
        """What goes into a trainer's checkpoint beside the steering."""
        return {**self.control.notes(), "first_rates": {
            name: each.first_rates() for name, each in self._surroundings.rates.items()}}

    def take_notes(self, notes: Mapping[str, Any]) -> None:
        self.control.restore(notes, flags_too=False)
        for name in self._surroundings.rates.keys() & notes["first_rates"].keys():
            self._surroundings.rates[name].set_first_rates(notes["first_rates"][name])

    def stored(self, value: Any) -> Stored | None:
        return tensors.stored(value) if isinstance(value, torch.Tensor) else None

    def loaded(self, stored: Stored) -> Any:
        return tensors.loaded(stored)

    def random_state(self) -> Mapping[str, Any]:
        return self.control.devices.random_state()

    def set_random_state(self, state: Mapping[str, Any]) -> None:
        self.control.devices.set_random_state(state)

    def generators(self, loader: Any) -> Sequence[Any]:
        return loaders.generators(loader)

    def begin_epoch(self, loader: Any, epoch: int) -> None:
        loaders.begin_epoch(loader, epoch)

    @torch.inference_mode(False)
    def set_aside(self, variables: Sequence[int]) -> Callable[[], None]:
        return aside.set_aside(self.control, self.steps, self._surroundings.set_aside(), variables)

    def probe(self, variables: Sequence[int], step: Callable[[], object]) -> Mapping[int, float]:
        if not self._ranks.is_wrapped:
            put_back, random = self.set_aside(()), self.random_state()
            probe = aside.Probe(self.control, self.steps, variables, frees=True)
            found = probe.run(step)
            if probe.is_whole:
                return found
            put_back()
            self.set_random_state(random)
        return aside.Probe(self.control, self.steps, variables, frees=False).run(step)

    def seed(self, seed: int) -> None:
        self.control.devices.seed(seed)

    def share(self, message: Any) -> Any:
        return self._ranks.share(message)

    def gather(self, message: Any) -> Sequence[Any]:
        return self._ranks.gather(message)

    def before_each_step(self, call: Callable[[], None]) -> None:
        self._before_each = partial(outside_autocast, call, self._tree.parameters[0].device)
        self._ranks.before_each_pass(self._before_each)

    def before_next_step(self, call: Callable[[], None]) -> bool:
        """A script may average a teacher before its first pass, and compiled code runs no hook."""
        control = self.control
        if control.compiling.is_in_use() or control.teachers.possible(control.flags.resting):
            return False
        self.steps.next_call = partial(outside_autocast, call, self._tree.parameters[0].device)
        return True

    def begin_step(self) -> None:
        """A trainer tells of a step's start, before it has entered the optimizer or the model."""
        self.steps.call_next()
        self._before_each()

    def _is_next_stage(self, objective: Objective, notes: Mapping[str, Any]) -> bool:
        """Whether the script has made another optimizer for the model that it has just trained,
        and not the same one again, as a notebook's cell does."""
        name = objective.name
        rates = [group["first"] for group in notes["surroundings"]["rates"][name]["groups"]]
        return _marks.get(objective.optimizer) != notes["mark"] and (
            len(objective.members) != notes["optimizers"][name]["members"]
            or self._surroundings.rates[name].starts() != rates)

    def _is_alike(self, objective: Objective, saved: Mapping[str, Any], may_differ: bool) -> bool:
        was, now = saved.get(objective.name, {}).get("kind"), type(objective.optimizer).__name__
        if was != now and not may_differ:
            raise Error(f"resume: the optimizer of '{objective.name}' is {now}, and in the "
                        f"checkpoint it is {was or 'missing'}")
        return bool(was == now)
