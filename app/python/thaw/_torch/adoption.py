"""Which optimizer, and which of its groups, updates a variable that the script gave to none."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from torch.optim import Optimizer

from thaw._torch.tree import Tree, kinds

_TAKE_SPARSE = {"SparseAdam", "SGD", "Adagrad"}


def can_update(optimizer: Optimizer, tree: Tree, index: int) -> bool:
    found = kinds(optimizer)
    if index in tree.sparse:
        return bool(found & _TAKE_SPARSE) or not type(optimizer).__module__.startswith("torch.")
    return not ("SparseAdam" in found or "Muon" in found and tree.parameters[index].ndim != 2)


class Relatives:
    """Scripts group by place in the model, and keep biases and norms apart from matrices. Variables
    are in the tree's order, so the closest relative is the next on one side or the other."""

    def __init__(self, tree: Tree, given: Sequence[int]) -> None:
        self._tree = tree
        self._by_kind: dict[object, list[int]] = defaultdict(list)
        for index in sorted(given):
            for kind in self._kinds(index):
                self._by_kind[kind].append(index)

    def closest(self, index: int) -> tuple[tuple[int, int, int], int] | None:
        """How much it is like the variable, by kind, place and distance, and the relative."""
        for unlike, kind in enumerate(self._kinds(index)):
            if others := self._by_kind.get(kind):
                place = bisect(others, index)
                return max(((-unlike, self._tree.kinship(index, each), -abs(index - each)), each)
                           for each in others[max(place - 1, 0):place + 1])
        return None

    def _kinds(self, index: int) -> list[object]:
        axes = self._tree.parameters[index].ndim
        return [(max(axes, 1), index in self._tree.sparse), axes > 1, None]


def group_for(tree: Tree, index: int, groups: Sequence[Mapping[str, Any]],
              members: Mapping[int, int], relatives: Relatives) -> int:
    """A group that is empty was most likely meant for the kind of variable that no other has."""
    found, is_matrix = relatives.closest(index), tree.parameters[index].ndim > 1
    empty = [number for number, group in enumerate(groups) if not group["params"]]
    if found is not None and (found[0][0] > -2 or not empty):
        return members[found[1]]
    return (max if is_matrix else min)(
        empty or [0], key=lambda number: groups[number].get("weight_decay") or 0)


def hosts(tree: Tree, optimizers: Sequence[Optimizer], members: Sequence[Mapping[int, int]],
          wanting: Sequence[int]) -> dict[int, int | None]:
    """By variable, the number of its optimizer, or None if none can update it. Where each optimizer
    has submodels of its own, one that has nothing in any is left out: it belongs to neither."""
    relatives = [Relatives(tree, list(own)) for own in members]
    tops = [{tree.names[index].split(".")[0] for index in own} for own in members]
    by_submodel = len(optimizers) > 1 and sum(map(len, tops)) == len(set().union(*tops)) \
        and not any(kinds(each) & {"Muon", "SparseAdam"} for each in optimizers)
    found: dict[int, int | None] = {}
    for index in wanting:
        able = [number for number, each in enumerate(optimizers) if can_update(each, tree, index)]
        kin = [number for number in able
               if not by_submodel or tree.names[index].split(".")[0] in tops[number]]
        if not able:
            found[index] = None
        elif kin:
            likeness = {number: (relatives[number].closest(index) or ((-3, 0, 0),))[0]
                        for number in kin}
            found[index] = max(kin, key=likeness.__getitem__)
    return found
