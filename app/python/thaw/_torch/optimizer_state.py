"""What an optimizer keeps for each variable, also for those that it was not given."""

from collections.abc import Collection
from typing import Any

import torch
from torch.optim import Optimizer

from thaw._torch.tensors import local, placed
from thaw._torch.tree import Tree

_PARKED = "thaw/"
MASTER = "thaw_master"

Entry = dict[str, Any]


class OptimizerState:
    """The state of a variable that is in none of the groups, or has a float32 master, is parked in
    `optimizer.state` under its name. PyTorch saves and loads such entries as they are, so the
    script's own checkpoints carry them, and fit the optimizer as the script builds it."""

    def __init__(self, optimizer: Optimizer, tree: Tree) -> None:
        self._optimizer = optimizer
        self._tree = tree
        self._away: set[int] = set()

    def name_of(self, index: int) -> str:
        return _PARKED + self._tree.names[index]

    @staticmethod
    def is_parked(key: object) -> bool:
        return isinstance(key, str) and key.startswith(_PARKED)

    def get(self, index: int) -> Entry:
        state = self._optimizer.state
        return state.get(self.name_of(index)) or state.get(self._tree.parameters[index]) or {}

    def take(self, index: int) -> Entry:
        state = self._optimizer.state
        own = state.pop(self._tree.parameters[index], None)
        return state.pop(self.name_of(index), None) or own or {}

    def put(self, index: int, entry: Entry, is_member: bool) -> None:
        self.take(index)
        if entry:
            stays = is_member and MASTER not in entry
            self._optimizer.state[self._tree.parameters[index] if stays
                                  else self.name_of(index)] = entry

    def move(self, index: int, is_member: bool) -> None:
        self.put(index, self.take(index), is_member)

    def parked(self) -> list[int]:
        names = set(filter(self.is_parked, self._optimizer.state))
        return [index for index in range(len(self._tree.names) if names else 0)
                if self.name_of(index) in names]

    def fresh(self, tensor: torch.Tensor) -> Entry:
        """Adagrad alone makes its state when it is built, and not at the first update."""
        if not isinstance(self._optimizer, torch.optim.Adagrad):
            return {}
        return dict(torch.optim.Adagrad([tensor], **self._optimizer.defaults).state[tensor])

    def give_master(self, index: int) -> None:
        entry = {key: value.float() if _is_array(value) and value.is_floating_point() else value
                 for key, value in self.take(index).items()}
        master = self._tree.parameters[index].detach().float()
        self.put(index, {**(entry or self.fresh(master)), MASTER: master}, False)

    def to_device(self, index: int, group: dict[str, Any]) -> None:
        """Step counts stay on the host, as in `load_state_dict`, but types are kept."""
        entry, parameter = self.get(index), self._tree.parameters[index]
        for key, value in entry.items():
            if torch.is_tensor(value) and (
                    key != "step" or group.get("fused") or group.get("capturable")):
                entry[key] = value.to(parameter.device)
        self._away.discard(index)

    def to_host(self, indices: Collection[int]) -> None:
        for index in set(indices) - self._away:
            entry = self.get(index)
            entry.update({key: value.to("cpu") for key, value in entry.items() if _is_array(value)})
            self._away.add(index)

    def away(self) -> set[int]:
        return set(self._away)

    def note_away(self, indices: Collection[int]) -> None:
        self._away = set(indices)


def _is_array(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.ndim > 0


def from_host(part: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """It stays there until its variable is updated, unless it has to become a shard."""
    return part if local(like) is like else placed(part, like)
