"""Sets a model and its optimizers up for a plan, and for what the script itself has switched."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from thaw._torch.adoption import hosts
from thaw._torch.checkpointing import Checkpointing
from thaw._torch.compiling import Compiling
from thaw._torch.distributed import Ranks
from thaw._torch.flags import Flags
from thaw._torch.holds import Holds
from thaw._torch.optimizers import Objective
from thaw._torch.peft_files import PeftFiles
from thaw._torch.rates import settings_of
from thaw._torch.statistics import Statistics
from thaw._torch.teachers import Teachers
from thaw._torch.tensors import Devices
from thaw._torch.tree import Tree

if TYPE_CHECKING:
    from thaw._core import Outline, Plan

_LONG_TURN = 10  # Steps. After a shorter turn, moving a variable's optimizer state costs too much.

# The parameters that a script had frozen and a command thawed. To a later run of the same model,
# which finds them as `close` left them, they would look like the script's own.
_once_thawed = WeakIdKeyDictionary()


def _chosen(flags: Sequence[bool]) -> set[int]:
    return {index for index, flag in enumerate(flags) if flag}


class Control:
    def __init__(self, tree: Tree, objectives: Sequence[Objective], ranks: Ranks) -> None:
        self.tree = tree
        self.objectives = objectives
        self.ranks = ranks
        self.plan: Plan | None = None
        self.commanded: set[int] = set()
        self.held: set[int] = set()  # By commands: frozen, waiting, or left out of the objectives.
        self.trained: set[int] = set()  # As far as commands go.
        self.strict: set[int] = set()  # For these, "One step" comes before the script's habits.
        self.resets: list[int] | None = None
        self.steps = 0
        self.devices = Devices({each.device for each in tree.parameters})
        self.flags = Flags(tree, lambda: [each.members for each in objectives])
        self.holds = Holds(tree, self.devices)
        self.teachers = Teachers(tree, self.holds.by_name)
        self.statistics = Statistics(tree, len(objectives))
        self.checkpointing = Checkpointing(tree)
        self.peft = PeftFiles(tree)
        self.compiling = Compiling(bool(tree.compiled))
        self.on_assigned: Callable[[], None] = lambda: None
        self.before_thaw: Callable[[set[int]], None] = lambda _: None
        # A reentrant checkpoint gives its weights no gradient unless an input needs one. So in a
        # model that has one, what a command holds keeps its flag, and its gradient is dropped.
        self.keeps_flags = self.checkpointing.is_suspected
        self.probed: Collection[int] = ()
        self._frozen: set[int] = set()
        self._thawed: set[int] = set()
        self._resting: set[int] | None = None
        self._turn_began: dict[int, int] = {}
        self._unhosted: set[int] = set()
        self.list_variables()

    def list_variables(self) -> None:
        """What the script has frozen, and so given to no optimizer, goes to the one that suits."""
        tree, objectives, own = self.tree, self.objectives, self.flags.of_script()
        for objective in objectives:
            objective.listed = set(objective.members)
            objective.listed.update(objective.state.parked())
        listed = set().union(*(each.listed for each in objectives)) | tree.untrainable.keys()
        found = hosts(tree, [each.optimizer for each in objectives],
                      [each.members for each in objectives],
                      [index for index, parameter in enumerate(tree.parameters)
                       if index not in listed and (not own[index] or parameter in _once_thawed)])
        self._unhosted = {index for index, number in found.items() if number is None}
        for index, number in found.items():
            if number is not None:
                objectives[number].listed.add(index)

    def outline(self, frozen: Sequence[bool]) -> Outline:
        tree, kinds = self.tree, [type(each.optimizer).__name__ for each in self.objectives]
        variables: list[Any] = [
            {"name": name, "shape": list(each.shape), "frozen": flag}
            for name, each, flag in zip(tree.names, tree.parameters, frozen)]
        for index in self.peft.adapters:
            variables[index]["adapter"] = True
        reasons = dict.fromkeys(self._unhosted, f"cannot be updated by {' or '.join(kinds)}")
        for index, reason in (reasons | tree.untrainable).items():
            variables[index].update(untrainable=reason, frozen=True)
        objectives: list[Any] = []
        for each, kind in zip(self.objectives, kinds):
            objectives.append({"name": each.name, "optimizer": kind,
                               "variables": sorted(each.listed), "learning_rate": each.base_rate,
                               "settings": settings_of(each.lead)})
            if why := each.why_no_rate_scale():
                objectives[-1]["no_rate_scale"] = why
        return {"framework": f"PyTorch {torch.__version__}", "variables": variables,
                "layers": tree.layers, "losses": [], "objectives": objectives}

    def obey(self, plan: Plan) -> None:
        self.ranks.reshard()
        self.plan, trained = plan, self.trained
        self.commanded = _chosen(plan["commanded"]) - self.tree.untrainable.keys()
        self._frozen = self.commanded & _chosen(plan["frozen"])
        self.assign()
        self.before_thaw(self.peft.base & self._thawed)
        for index, (was, now) in enumerate(zip(self.resets or (), plan["resets"])):
            for objective in self.objectives if now > was else ():
                objective.forget(index)
        self.resets = list(plan["resets"])
        self._turn_began.update(dict.fromkeys(self.trained - trained, self.steps))
        resting = self._frozen | {index for index in trained - self.trained
                                  if self.steps - self._turn_began.get(index, 0) >= _LONG_TURN}
        for objective in self.objectives:
            objective.state.to_host(resting)
        self.set_flags()
        self.set_modes()

    def assign(self) -> None:
        """Works out what each optimizer updates."""
        assert self.plan is not None
        plan, parameters, own = self.plan, self.tree.parameters, self.flags.of_script()
        allowed = set().union(*(_chosen(each["allowed"]) for each in plan["objectives"]))
        self.held = self.commanded.union(*(each.listed for each in self.objectives)) - allowed
        self._thawed = {index for index in self.commanded & allowed
                        if not own[index] or parameters[index] in _once_thawed}
        for objective, part in zip(self.objectives, plan["objectives"]):
            objective.obey(part, self.commanded, self.held, plan["rate_scale"], self._thawed)
        self.trained = set().union(*(each.allowed for each in self.objectives))
        self.strict = self.trained if self.has_disabled_loss else self.trained & self.commanded
        self.on_assigned()

    @property
    def has_disabled_loss(self) -> bool:
        return self.plan is not None and not all(on for on, _ in self.plan["losses"].values())

    def set_flags(self) -> None:
        own, parameters = self.flags.of_script(), self.tree.parameters
        flags = {index: index in self.trained or self.keeps_flags and own[index]
                 for index in self.commanded} | dict.fromkeys(self.probed, True)
        self.flags.obey(flags)
        self.ranks.rebuild({id(parameters[index]) for index in flags},
                           self.has_disabled_loss or bool(self.probed))
        self.compiling.allow((frozenset(flags.items()), frozenset(self.held)))
        self.on_assigned()

    def set_modes(self) -> None:
        if self.flags.resting != self._resting:
            self._resting = self.flags.resting
            self.teachers.watch(self._resting)
        frozen = self._frozen | (self.flags.resting - self.teachers.free)
        held = frozen | (self.held - self.teachers.free)
        if self.holds.set_modes(frozen, held, self._thawed, self.commanded,
                                self.compiling.is_in_use()):
            self.compiling.forget()
        self.statistics.set_modes(held, self.commanded, self.strict - self.flags.resting)

    def follow_groups(self) -> bool:
        """Returns whether the script has given an optimizer a variable that it does not list."""
        if not any([each.regroup() for each in self.objectives]):
            return False
        self.assign()
        return any(each.members.keys() - each.listed for each in self.objectives)

    def look(self, before_pass: bool) -> None:
        """At what the script has switched or rewritten."""
        if before_pass:
            if torch.is_grad_enabled():
                self.flags.insist(spares_waiting=True)
            self.checkpointing.refresh()
        switched = self.flags.look(before_pass)
        if self.probed:
            return
        if switched:
            self.on_assigned()
        if before_pass and self.teachers.look(step_ends=False) or switched:
            self.set_modes()

    def end_step(self, updated: Collection[int], trained: bool) -> list[bool] | None:
        """Returns the script's frozen flags, if they are others than in the last step."""
        self.steps += 1
        for objective in self.objectives:
            objective.end_step()
        self.statistics.end_step(holds_too=trained)
        self.holds.end_step(trained)
        if self.peft.base:
            self.peft.note(self._thawed.intersection(updated))
        frozen, changed = self.flags.end_step()
        self.flags.insist()
        if self.teachers.look(step_ends=True) or changed:
            self.set_modes()
        return frozen

    def notes(self) -> dict[str, Any]:
        """What has been learnt of the script, in plain values."""
        names = self.tree.names
        return {"flags": self.flags.notes(), "teachers": self.teachers.notes(),
                "holds": self.holds.notes(),
                "changed": sorted(names[index] for index in self.peft.changed),
                "resets": {name: count for name, count in zip(names, self.resets or ()) if count}}

    def restore(self, notes: Mapping[str, Any], flags_too: bool) -> None:
        names = self.tree.names
        if "flags" in notes:
            self.flags.restore(notes["flags"], flags_too)
        self._resting = self.flags.resting
        self.teachers.restore(notes.get("teachers", {}), self._resting)
        self.holds.restore(notes.get("holds", {}))
        changed = set(notes.get("changed", ()))
        self.peft.note(index for index, name in enumerate(names) if name in changed)
        self.resets = [notes["resets"].get(name, 0) for name in names]

    def flags_at_close(self, as_found: bool) -> list[bool]:
        return [flag if as_found or index not in self.commanded else index not in self._frozen
                for index, flag in enumerate(self.flags.of_script())]

    def close(self, as_found: bool) -> None:
        """`as_found` gives the script its own flags back."""
        self.ranks.reshard()
        parts: list[Any] = [self.holds, self.statistics, self.checkpointing, self.compiling]
        for part in (*parts, *self.objectives):
            part.close()
        parameters, own = self.tree.parameters, self.flags.of_script()
        flags = self.flags_at_close(as_found)
        for index in self.commanded:
            parameters[index].requires_grad_(flags[index])
            if flags[index] and not own[index]:
                _once_thawed[parameters[index]] = True
        self.ranks.rebuild({id(parameters[index]) for index in self.commanded}, False)
        self.ranks.close()
