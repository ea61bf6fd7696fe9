"""Whose word stands on each variable's `requires_grad`: the script's, or a command's."""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from thaw._torch.tree import Tree

_RESTS = 20  # A variable that the script switches on and off is frozen once it is off for so long.


class Flags:
    def __init__(self, tree: Tree, optimizers: Callable[[], Sequence[Collection[int]]]) -> None:
        """`optimizers` gives the variables of each."""
        self._parameters = tree.parameters
        self._optimizers = optimizers
        # The script's. For a variable that a command has selected, the last before that.
        self.own = self._read()
        self.at_start = list(self.own)
        self.commanded: dict[int, bool] = {}
        self.resting: set[int] = set()  # What the script has frozen, and not just for one pass.
        self._last = list(self.own)
        self._on: list[bool] | None = None  # At any time in this step.
        self._said = [not flag for flag in self.own]
        self._switched: dict[int, int] = {}  # For how many whole steps each has been off.
        self._find_resting()

    def obey(self, commanded: Mapping[int, bool]) -> None:
        self.own = self.of_script()
        for index in self.commanded.keys() - commanded.keys():
            self._parameters[index].requires_grad_(self.own[index])
        self.commanded = dict(commanded)
        self.insist()
        self._last = self._read()
        self._find_resting()

    def of_script(self) -> list[bool]:
        return [self.own[index] if index in self.commanded else flag
                for index, flag in enumerate(self._read())]

    def insist(self, spares_waiting: bool = False) -> None:
        """Undoes what a library has done to commanded flags."""
        wrong = [index for index, flag in self.commanded.items()
                 if self._parameters[index].requires_grad != flag]
        for index in set(wrong) - (self._waiting() if wrong and spares_waiting else set()):
            self._parameters[index].requires_grad_(self.commanded[index])

    def look(self, before_pass: bool = False) -> bool:
        """Called several times in a step. Returns whether the script has changed a flag."""
        flags, earlier = self._read(), None if before_pass else self._on
        if flags == self._last:
            self._on = earlier or flags
            return False
        waiting = self._waiting()
        for index, (was, now) in enumerate(zip(self._last, flags)):
            if was == now or index in self.commanded:
                continue
            self.own[index] = now
            if earlier is not None or now and index in self._switched:
                self._switched[index] = 0
            elif index in waiting:
                self._switched.setdefault(index, _RESTS - 1)
        self._last = flags
        self._on = flags if earlier is None else list(map(any, zip(earlier, flags)))
        self._find_resting()
        return True

    def end_step(self) -> tuple[list[bool] | None, bool]:
        """The variables that were frozen in the whole step, if others than in the last, and
        whether `resting` has changed. A flag that is set after the update counts for the next."""
        on, self._on = self._on or self._read(), None
        for index, steps in self._switched.items():
            self._switched[index] = 0 if on[index] else min(steps + 1, _RESTS)
        changed = bool(self._switched) and self._find_resting()
        frozen = [not flag for flag in on]
        if frozen == self._said:
            return None, changed
        self._said = frozen
        return frozen, changed

    def notes(self) -> dict[str, Any]:
        return {"at_start": self.at_start, "own": self.of_script(),
                "switched": list(self._switched.items())}

    def restore(self, notes: Mapping[str, Any], flags_too: bool) -> None:
        """A flag that the script now starts otherwise than it did is one that it has changed."""
        if len(notes["own"]) != len(self.own):
            return
        for index, (start, own) in enumerate(zip(notes["at_start"], notes["own"])):
            if flags_too and start == self.at_start[index] and index not in self.commanded:
                self._parameters[index].requires_grad_(bool(own))
        self._switched = dict(notes["switched"])
        self.obey(self.commanded)

    def set_aside(self) -> Callable[[], None]:
        flags, kept = self._read(), {key: copy.copy(value) for key, value in vars(self).items()}

        def put_back() -> None:
            vars(self).update({key: copy.copy(value) for key, value in kept.items()})
            for parameter, flag in zip(self._parameters, flags):
                parameter.requires_grad_(flag)
        return put_back

    def _waiting(self) -> set[int]:
        """A script that takes its optimizers in turn switches off all that the others have."""
        groups = self._optimizers()
        return {index for own in groups if len(groups) > 1
                and not any(self._parameters[each].requires_grad for each in own) for index in own}

    def _read(self) -> list[bool]:
        return [each.requires_grad for each in self._parameters]

    def _find_resting(self) -> bool:
        before = self.resting
        self.resting = {index for index, flag in enumerate(self.own)
                        if not flag and index not in self.commanded
                        and self._switched.get(index, _RESTS) == _RESTS}
        return self.resting != before
