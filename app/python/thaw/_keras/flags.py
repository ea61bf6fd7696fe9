"""What trains: the script's own `trainable` flags, and the commands that stand above them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from thaw._keras.hooks import Hooks
from thaw._keras.tree import Node, Tree

if TYPE_CHECKING:
    from thaw._core import Plan

_flag_of = attrgetter("_trainable")


def _plain_config(get_config: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    return {key: True if value is np.True_ else value for key, value in get_config().items()}


class Flags:
    """A flag is written only if a command bears on it. Whatever else changes one is the script.

    Sequences are by variable.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree, self._count = tree, len(tree.variables)
        self._bearers = [*tree.variables, *(node.layer for node in tree.distinct)]
        self.written: list[bool] = list(map(_flag_of, self._bearers))
        self._own = list(self.written)  # As the script has set them.
        self.commanded: Sequence[bool] = [False] * self._count
        self._frozen_by_command: Sequence[bool] = self.commanded
        self.allowed: Sequence[Sequence[bool]] = [[True] * self._count]  # By objective.
        self._listed: Collection[int] = ()  # In some objective before any command.
        self.wished: Sequence[bool] = ()  # Whether the script's flags let it train.
        self.frozen: Sequence[bool] = ()
        self.steered: Sequence[bool] = ()  # Whether a command has a say in its flag.
        self.trains: Sequence[bool] = ()
        self._hid_all = False  # Whether the script's flag for the whole model has had to give way.
        self._ajar: list[Node] = []  # Frozen by the script, and thawed in part by a command.
        self._hooks = Hooks()
        self._work_out()

    def obey(self, plan: Plan, listed: Collection[int]) -> None:
        self.commanded, self._frozen_by_command = plan["commanded"], plan["frozen"]
        self.allowed, self._listed = [one["allowed"] for one in plan["objectives"]], listed
        if not self.notice():
            self._work_out()

    def notice(self) -> bool:
        """Takes in what the script has set. False if there was nothing."""
        now = list(map(_flag_of, self._bearers))
        if now == self.written:
            return False
        self._own = [own if new == old else bool(new)
                     for own, new, old in zip(self._own, now, self.written)]
        self._work_out()
        return True

    def own(self) -> list[bool]:
        return list(self._own)

    def put_back(self, own: list[bool]) -> None:
        self._own = list(own)
        self._work_out()

    def release(self) -> None:
        """What is frozen stays so, and nothing waits any more."""
        self.allowed = [[True] * self._count]
        if not self.notice():
            self._work_out()
        self._hooks.remove()
        for node in self._ajar:
            vars(node.layer)["_trainable"] = node.leaf or node.parent is None

    def _work_out(self) -> None:
        count, own = self._count, self._own
        if not own[count] and any(
                said and not frozen for said, frozen in zip(self.commanded,
                                                            self._frozen_by_command)):
            # The model's own flag hides all others, and has to give way to a thaw.
            own[:count + 1] = [False] * count + [True]
            self._hid_all = True
        self.wished = tuple(flag and own[count] for flag in own[:count])
        self.frozen = [frozen if said else not wished for said, frozen, wished
                       in zip(self.commanded, self._frozen_by_command, self.wished)]
        allowed = [any(flags) for flags in zip(*self.allowed)]
        self.steered = [said or (not allowed[index] and index in self._listed)
                        for index, said in enumerate(self.commanded)]
        self.trains = [may and not frozen for may, frozen in zip(allowed, self.frozen)]
        layers: dict[int, tuple[bool, bool]] = {}
        for node, flag in zip(self._tree.distinct, own[count:]):
            layers[id(node.layer)] = flag, self._flag_of_layer(node, flag, layers)
        self.written = [trains if steered else flag for trains, steered, flag
                        in zip(self.trains, self.steered, own)]
        self.written += [flag for _, flag in layers.values()]
        for bearer, flag in zip(self._bearers, self.written):
            # A layer's property would pass the flag down.
            vars(bearer)["_trainable"] = flag
        self._leave_ajar()
        for variable, trains in zip(self._tree.backings, self.trains):
            if trains and not variable.trainable:
                variable._trainable = True  # It was frozen before it was built: no tape watches it.

    def _leave_ajar(self) -> None:
        """Keras ignores `trainable = True` where the flag is that very object already. So that the
        script can still thaw the rest of such a layer, its flag is another true value."""
        self._hooks.remove()
        self._ajar = [
            node for node, own in zip(self._tree.distinct, self._own[self._count:])
            if node.layer.trainable and (not own or self._hid_all and node.parent is None)
            and any(self.frozen[index] and not self.commanded[index] for index in node.below)]
        for node in self._ajar:
            vars(node.layer)["_trainable"] = np.True_
            self._hooks.wrap(node.layer, "get_config", _plain_config)

    def _flag_of_layer(self, node: Node, own: bool, above: dict[int, tuple[bool, bool]]) -> bool:
        """A layer that merely waits keeps its flag, so a batch norm uses the batch's statistics."""
        if any(self.commanded[index] for index in node.below):
            return not all(self.frozen[index] for index in node.below)
        if node.below or node.parent is None:
            return own
        parents_own, parents = above[id(node.parent.layer)]
        follows = parents != parents_own or all(self.commanded[index] for index in node.owners)
        return parents if follows else own
