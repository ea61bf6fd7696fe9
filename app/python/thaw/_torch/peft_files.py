"""Puts the base weights that were thawed into the files of a PEFT model's adapters, from where
PEFT itself loads them."""

import inspect
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from thaw._torch import private
from thaw._torch.tree import Tree, join, kinds

_WHOLE_COPIES = ("modules_to_save", "prompt_encoder")


def adapter_variables(tree: Tree) -> set[int]:
    """Those that PEFT has added to a model, and saves by itself."""
    found: set[int] = set()
    for name, module in tree.modules.items():
        for part in (*getattr(type(module), "adapter_layer_names", ()), *_WHOLE_COPIES,
                     *vars(module).get("adapter_layer_names", ())):
            found.update(tree.below.get(join(name, part), ()))
    return found


class _Save:
    """Stands in for the model's `save_pretrained`, and stays when the run is closed."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.names: set[str] = set()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        method = type(self.model).save_pretrained
        result = method(self.model, *arguments, **named)
        given = inspect.signature(method).bind(self.model, *arguments, **named).arguments | named
        if not given.get("is_main_process", True):
            return result
        state = given.get("state_dict") or self.model.state_dict()
        prefix = "" if "PeftModel" in kinds(self.model) else "base_model.model."
        tensors = {prefix + name: value.detach().to("cpu", copy=True).contiguous()
                   for key, value in state.items() if (name := _unwrapped(key)) in self.names}
        folder = Path(given["save_directory"])
        adapters = given.get("selected_adapters") or self.model.peft_config
        for adapter in adapters if not prefix else ["default"]:
            _add(folder if adapter == "default" else folder / adapter, tensors,
                 given.get("safe_serialization", True))
        return result


def _unwrapped(key: str) -> str:
    return ".".join(part for part in key.split(".") if part not in private.WRAPPED)


def _add(folder: Path, tensors: dict[str, torch.Tensor], is_safetensors: bool) -> None:
    from safetensors.torch import load, save_file
    path = folder / f"adapter_model.{'safetensors' if is_safetensors else 'bin'}"
    if not (tensors and path.exists()):
        return
    unfinished = path.with_suffix(".unfinished")
    if is_safetensors:
        save_file(load(path.read_bytes()) | tensors, unfinished, {"format": "pt"})
    else:
        torch.save(torch.load(path, weights_only=True) | tensors, unfinished)
    unfinished.replace(path)


class PeftFiles:
    def __init__(self, tree: Tree) -> None:
        self.adapters = adapter_variables(tree)
        self._tree = tree
        found = [name for name, module in tree.modules.items()
                 if hasattr(type(module), "save_pretrained") and hasattr(module, "peft_config")]
        self._models = [name for name in found
                        if not any(_is_within(name, other) for other in found if other != name)]
        self.base = set().union(*(tree.below[name] for name in self._models)) - self.adapters
        earlier = {join(name, each) for name in self._models
                   for each in getattr(tree.modules[name].save_pretrained, "names", ())}
        # The base variables that have been updated since a command thawed them.
        self.changed = {index for index in self.base if tree.names[index] in earlier}

    def tensors_of(self, variables: Collection[int]) -> dict[str, torch.Tensor]:
        """With the statistics that move when they train."""
        tree = self._tree
        found = {tree.names[index]: tree.parameters[index] for index in variables}
        for name, module in tree.modules.items():
            if not tree.followed_by(name).isdisjoint(variables):
                found.update({join(name, each): getattr(module, each)
                              for each in tree.stored_buffers(module)})
        return found

    def note(self, variables: Iterable[int]) -> None:
        if not (new := self.base.intersection(variables) - self.changed):
            return
        self.changed |= new
        names = self.tensors_of(new)
        for name in self._models:
            model = self._tree.modules[name]
            if not isinstance(model.save_pretrained, _Save):
                model.save_pretrained = _Save(model)
            model.save_pretrained.names.update(
                each.removeprefix(name).lstrip(".") for each in names if _is_within(each, name))

    def set_aside(self) -> Callable[[], None]:
        changed = set(self.changed)

        def put_back() -> None:
            for name in self._models if self.changed != changed else ():
                if isinstance((model := self._tree.modules[name]).save_pretrained, _Save):
                    del model.save_pretrained
                self.changed = set()
            self.note(changed)
        return put_back


def _is_within(name: str, module: str) -> bool:
    return not module or name.startswith(module + ".")
