"""Tells a part that the script rewrites by itself, as an averaged teacher, from a frozen one."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch
from torch import nn

from thaw._torch import private
from thaw._torch.tensors import is_plain, local, overwrite
from thaw._torch.tree import Tree, join

_SAMPLE = 64  # Numbers of a part's last matrix.
_DOUBT = 2  # Steps for which a copy of a part that has begun to train may yet begin to follow it.
_EAGER = 8  # Steps in which new parts are always looked at, and then the pause between two looks.


def _shapes(module: nn.Module) -> list[tuple[str, torch.Size]]:
    return [(name, each.shape) for name, each in module.named_parameters()]


def _sample(parameter: torch.Tensor) -> torch.Tensor:
    flat = local(parameter).detach().reshape(-1)
    return flat[::len(flat) // _SAMPLE + 1].to("cpu", torch.float32, copy=True)


class _Part:
    """As large a module as the script has wholly frozen."""

    def __init__(self, tree: Tree, name: str, twins: list[str]) -> None:
        self.variables = tree.below[name]
        self.has_twin = bool(twins)
        self.changes = 0
        own = list(tree.modules[name].parameters())
        place = max(range(len(own)), key=lambda each: (own[each].ndim > 1, each))
        self._marker = own[place]
        self._seen, self._stamp = _sample(self._marker), self._stamp_now()
        others = (list(tree.modules[each].parameters())[place] for each in twins)
        self._twin = next((each for each in others if each.ndim > 1
                           and torch.equal(_sample(each), self._seen)), None)
        self.doubt = 0 if self._twin is None else _DOUBT
        buffers = tree.modules[name].buffers() if self.doubt else ()
        self._buffers = [(each, each.clone()) for each in buffers]

    @property
    def is_rewritten(self) -> bool:
        """Without a twin, one change is more likely the loading of weights."""
        return self.changes > (0 if self.has_twin else 1)

    def look(self, step_ends: bool) -> None:
        sample, stamp = _sample(self._marker), self._stamp_now()
        if not torch.equal(sample, self._seen) or self.doubt and stamp != self._stamp:
            self.changes += 1
        self._seen, self._stamp = sample, stamp
        if self.is_rewritten:
            self.doubt, self._buffers = 0, []
        elif self.doubt and step_ends and not torch.equal(_sample(self._twin), sample):
            self.doubt -= 1
            for buffer, value in () if self.doubt else self._buffers:
                overwrite(buffer, value)

    def _stamp_now(self) -> tuple[int, int]:
        return private.version(self._marker), local(self._marker).data_ptr()


class Teachers:
    """An exact copy of a part that trains is taken for a teacher until it fails to follow it. Then
    its statistics are put back. Any other part is frozen until it is seen to change."""

    def __init__(self, tree: Tree, keepers: Collection[str]) -> None:
        """`keepers` are the modules that a freeze holds. Elsewhere nothing is at stake, so a
        language model's hundreds of frozen layers are not looked at."""
        self.free: set[int] = set()  # The variables of teachers.
        self._tree = tree
        self._around = {".".join(name.split(".")[:length])
                        for name in keepers for length in range(name.count(".") + 2)}
        self._parts: dict[str, _Part] = {}
        self._names: set[str] = set()
        self._steps = 0
        self._changes: dict[str, int] = {}

    def watch(self, resting: set[int]) -> None:
        tree = self._tree
        whole = {name for name, below in tree.below.items() if below and below <= resting}
        largest = {name for name in whole if name and name.rpartition(".")[0] not in whole}
        self._changes.update({name: part.changes for name, part in self._parts.items()})
        self._parts = {name: part for name, part in self._parts.items() if name in largest}
        for name in sorted(largest - self._names):
            own = list(tree.modules[name].parameters())
            if name in self._around and all(map(is_plain, own)):
                self._parts[name] = _Part(tree, name, self._twins(name, whole))
                self._parts[name].changes = self._changes.get(name, 0)
                self._steps = 0
        self._names = largest
        self._gather()

    def look(self, step_ends: bool) -> bool:
        """Returns whether `free` has changed."""
        self._steps += step_ends
        if not self._parts or self._steps > _EAGER and (self._steps % _EAGER or not step_ends):
            return False
        for part in self._parts.values():
            if not part.is_rewritten:
                part.look(step_ends)
        return self._gather()

    def possible(self, resting: set[int]) -> set[int]:
        """The variables that a step of the script may rewrite, whether or not they are held."""
        whole = {name for name, below in self._tree.below.items() if below and below <= resting}
        return self.free.union(*(
            self._tree.below[name] for name in whole
            if name and name.rpartition(".")[0] not in whole
            and not name.rpartition(".")[2].isdigit() and self._twins(name, whole)))

    def notes(self) -> dict[str, Any]:
        return {name: [part.changes, part.doubt] for name, part in self._parts.items()}

    def restore(self, notes: Mapping[str, Any], resting: set[int]) -> None:
        """After weights have been loaded, which is no rewriting by the script."""
        self._parts, self._names = {}, set()
        self.watch(resting)
        for name in self._parts.keys() & notes.keys():
            self._parts[name].changes = notes[name][0]
            self._parts[name].doubt = min(self._parts[name].doubt, notes[name][1])
        self._gather()

    def set_aside(self) -> Callable[[], None]:
        kept = [(each, dict(vars(each))) for each in (self, *self._parts.values())]

        def put_back() -> None:
            for owner, values in kept:
                vars(owner).update(values)
        return put_back

    def _twins(self, name: str, frozen: Collection[str]) -> list[str]:
        """Parts of the same build that train, beside it or at the top of the model."""
        module, parent = self._tree.modules[name], name.rpartition(".")[0]
        near = [join(around, each) for around in dict.fromkeys([parent, ""])
                for each in dict(self._tree.modules[around].named_children())]
        return [each for each in near
                if each not in frozen and type(self._tree.modules[each]) is type(module)
                and _shapes(self._tree.modules[each]) == _shapes(module)]

    def _gather(self) -> bool:
        before = self.free
        self.free = {index for part in self._parts.values() if part.is_rewritten or part.doubt
                     for index in part.variables}
        return self.free != before
