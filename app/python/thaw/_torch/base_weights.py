"""The base weights of a PEFT model as they were before a thaw.

A checkpoint of the Trainer from before the thaw has none of them, so loading it would put its
adapters on a later base. They are written beside the checkpoints when they are first thawed.
"""

import json
from collections.abc import Collection
from pathlib import Path

from safetensors.torch import load_file, save_file

from thaw._torch.control import Control
from thaw._torch.tensors import is_sharded, on_host, overwrite


class BaseWeights:
    def __init__(self, control: Control, folder: Path, writes: bool) -> None:
        self._control, self._folder, self._writes = control, folder, writes
        self._written: set[int] = set()

    def before_thaw(self, variables: Collection[int]) -> None:
        peft = self._control.peft
        for index in set(variables) - peft.changed - self._written if self._writes else ():
            self._written.add(index)
            if not is_sharded(self._control.tree.parameters[index]):
                self._folder.mkdir(parents=True, exist_ok=True)
                save_file({name: on_host(each).contiguous()
                           for name, each in peft.tensors_of([index]).items()}, self._file(index))

    def go_back(self, text: str | None) -> None:
        """To the checkpoint that has this text of Thaw's, before or after it is loaded."""
        peft, tree = self._control.peft, self._control.tree
        has = set(json.loads(text)["notes"]["changed"] if text else ())
        loaded = peft.tensors_of([index for index in peft.changed if tree.names[index] in has])
        for index in peft.changed:
            if tree.names[index] not in has and self._file(index).exists():
                targets = peft.tensors_of([index])
                for name, value in load_file(self._file(index)).items():
                    if name not in loaded:
                        overwrite(targets[name], value)

    def _file(self, index: int) -> Path:
        return self._folder / f"{self._control.tree.names[index]}.safetensors"
