"""The optimizer state that a trainer's checkpoint of a sharded model loses.

PyTorch's distributed checkpoints know only the parameters in an optimizer's groups, and load the
state only of those that need a gradient. So once a command has selected a variable, its state also
goes into a distributed checkpoint of its own beside the trainer's, shard by shard.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from thaw._torch.control import Control
from thaw._torch.tensors import is_sharded


def _beside(path: str | Path) -> Path:
    return Path(path, "thaw") if Path(path).is_dir() else Path(f"{path}.thaw")


class ShardedExtras:
    def __init__(self, control: Control) -> None:
        self._control = control

    def around_saving(self, original: Callable[..., Any], path: str | Path, *more: Any,
                      **named: Any) -> Any:
        self._control.ranks.reshard()
        with self.hidden():
            result = original(path, *more, **named)
        self.save(path)
        return result

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Leaves the optimizers' state as PyTorch expects it: with an entry for each parameter of
        their groups that the script itself would train, and for no other."""
        parked = [(each.optimizer.state, key, each.optimizer.state.pop(key))
                  for each in self._control.objectives
                  for key in list(filter(each.state.is_parked, each.optimizer.state))]
        try:
            yield
        finally:
            for state, key, entry in parked:
                state[key] = entry

    def save(self, path: str | Path) -> None:
        from torch.distributed.checkpoint import save
        control = self._control
        entries = {json.dumps([objective.name, control.tree.names[index], key,
                               is_sharded(value)]): value
                   for objective in control.objectives for index in sorted(control.commanded)
                   for key, value in objective.state.get(index).items() if torch.is_tensor(value)}
        if entries:
            save(entries, checkpoint_id=_beside(path))

    def load(self, path: str | Path | None) -> None:
        from torch.distributed.checkpoint import FileSystemReader, load
        if path is None or not _beside(path).is_dir():
            return
        tree, places, entries = self._control.tree, {}, {}
        indices = {name: index for index, name in enumerate(tree.names)}
        found = FileSystemReader(_beside(path)).read_metadata().state_dict_metadata
        for text, described in found.items():
            objective, name, key, is_shard = json.loads(text)
            places[text] = objective, indices[name], key
            dtype = described.properties.dtype
            entries[text] = (torch.empty_like(tree.parameters[indices[name]], dtype=dtype)
                             if is_shard else torch.empty(described.size, dtype=dtype))
        load(entries, checkpoint_id=_beside(path))
        for objective in self._control.objectives:
            states: dict[int, dict[str, Any]] = {}
            for text, (name, index, key) in places.items():
                if name == objective.name:
                    states.setdefault(index, {})[key] = entries[text]
            for index, entry in states.items():
                objective.state.put(index, entry, index in objective.members)
