"""Turns weights and optimizer state into what the session stores, and back, bit for bit."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from thaw._adapter import Adapter
from thaw._core import Error
from thaw._messages import warn
from thaw._state import State, Stored, pack, unpack
from thaw._torch.optimizer_state import from_host
from thaw._torch.optimizers import Objective
from thaw._torch.tensors import is_plain, is_sharded, loaded, local, overwrite, placed, stored
from thaw._torch.tree import Tree


def _entries(tree: Tree) -> dict[str, tuple[str | None, Any]]:
    """By its own name: each entry's key in the model's `state_dict`, if any, and its value."""
    entries: dict[str, tuple[str | None, Any]] = {
        tree.own_name(key): (key, value)
        for key, value in tree.model.state_dict(keep_vars=True).items()}
    for name, parameter in zip(tree.names, tree.parameters):
        entries.setdefault(name, (None, parameter))
    return {name: (key, value) for name, (key, value) in entries.items()
            if not isinstance(value, torch.Tensor) or is_plain(value)}


def capture(adapter: Adapter, tree: Tree, objectives: Sequence[Objective],
            instead: Mapping[int, torch.Tensor], with_gradients: bool,
            notes: Mapping[str, Any]) -> State:
    """`instead` has values to store in place of some buffers, by their ids. A later rank stores
    what may differ from the first's: its shards, its buffers and the gradients it has gathered."""
    def is_own(tensor: torch.Tensor) -> bool:
        return adapter.rank == 0 or is_sharded(tensor)

    weights, others, extra = {}, {}, {}
    for name, (key, value) in _entries(tree).items():
        if not isinstance(value, torch.Tensor):
            with contextlib.suppress(Error):  # A resume says that it is missing.
                pack(value, adapter, name)
                extra[name] = value
        elif key is None and is_own(value):
            others[f"outside/{name}"] = stored(value)
        elif key is not None and (is_own(value) or id(value) not in tree.index):
            weights[name] = stored(instead.get(id(value), value))
    for name, parameter in zip(tree.names, tree.parameters) if with_gradients else ():
        if parameter.grad is not None and not parameter.grad.is_sparse:
            others[f"gradient/{name}"] = stored(parameter.grad)
    optimizers: dict[str, Any] = {}
    for objective in objectives:
        entries = {}
        for index, name in enumerate(tree.names):
            if not (entry := objective.state.get(index)):
                continue
            alike = {key: value.sparse_dim() if value.is_sparse else 0
                     for key, value in entry.items() if isinstance(value, torch.Tensor)
                     and value.ndim and value.shape == tree.parameters[index].shape
                     and value.is_complex() == tree.parameters[index].is_complex()}
            others.update({f"{objective.name}/{name}/{key}": stored(entry[key])
                           for key in alike if is_own(entry[key])})
            entries[name] = [alike, {key: entry[key] for key in entry if key not in alike}]
        optimizers[objective.name] = {
            "kind": type(objective.optimizer).__name__, "variables": entries,
            "members": len(objective.members),
            "shared": {key: value for key, value in objective.optimizer.state.items()
                       if isinstance(key, str) and not objective.state.is_parked(key)}}
    packed, tensors = pack({"extra": extra, "optimizers": optimizers, **notes}, adapter, "notes")
    return State(weights, others | (tensors if adapter.rank == 0 else {}), json.dumps(packed))


def read_notes(adapter: Adapter, state: State) -> dict[str, Any]:
    return dict(unpack(json.loads(state.text), state.others, adapter))


def restore_weights(tree: Tree, state: State, extra: Mapping[str, Any]) -> None:
    """One tensor at a time. Changes nothing unless all fit."""
    entries = _entries(tree)
    sources = {**state.weights, **{name.removeprefix("outside/"): each for name, each
                                   in state.others.items() if name.startswith("outside/")}}
    unborn = {name: owner for name in sources.keys() - entries.keys()
              if (owner := _owner_of_empty_buffer(tree, name)) is not None}
    _require_fit(tree, entries, {name: sources[name] for name in sources if name not in unborn})
    live = {id(each) for each in (*tree.parameters, *tree.model.buffers())}
    loadable = {}
    for name, (key, value) in entries.items():
        if not isinstance(value, torch.Tensor):
            if name in extra:
                loadable[key] = extra[name]
            else:
                warn(f"resume: {name} could not be stored, and is as the script made it")
        elif id(value) not in live:
            loadable[key] = loaded(sources[name], value)
        elif not value.is_quantized:
            overwrite(value, loaded(sources[name], value))
    for name, owner in unborn.items():
        device = next(tree.model.parameters()).device
        setattr(owner, name.rpartition(".")[2], loaded(sources[name]).to(device))
    if loadable:
        tree.model.load_state_dict(loadable, strict=False)


def restore_gradients(tree: Tree, state: State) -> None:
    for name, parameter in zip(tree.names, tree.parameters):
        if (source := state.others.get(f"gradient/{name}")) is not None:
            parameter.grad = placed(loaded(source, parameter).to(parameter.dtype), parameter)


def restore_optimizer(tree: Tree, objective: Objective, saved: Mapping[str, Any],
                      tensors: Mapping[str, Stored]) -> None:
    objective.withdraw()
    objective.optimizer.state.update(saved["shared"])
    for index, (name, parameter) in enumerate(zip(tree.names, tree.parameters)):
        if name not in saved["variables"]:
            if objective.state.take(index) and index in objective.members:
                objective.state.put(index, objective.state.fresh(parameter), True)
            continue
        objective.state.take(index)
        alike, entry = saved["variables"][name]
        for key, sparse_axes in alike.items():
            part = loaded(tensors[f"{objective.name}/{name}/{key}"], parameter)
            entry[key] = from_host(part.to_sparse(sparse_axes) if sparse_axes else part, parameter)
        objective.state.put(index, entry, index in objective.members)
    objective.state.note_away(range(len(tree.names)))


def _owner_of_empty_buffer(tree: Tree, name: str) -> torch.nn.Module | None:
    """A buffer may be None until the first pass."""
    owner, _, part = name.rpartition(".")
    module = tree.modules.get(owner)
    return module if module is not None and getattr(module, part, 0) is None else None


def _require_fit(tree: Tree, entries: Mapping[str, tuple[str | None, Any]],
                 sources: Mapping[str, Stored]) -> None:
    if spare := sorted(sources.keys() - entries.keys() - set(tree.names)):
        raise Error(f"resume: the checkpoint has {spare[0]}, which the model lacks")
    for name, (_, value) in entries.items():
        if not isinstance(value, torch.Tensor):
            continue
        if name not in sources:
            raise Error(f"resume: the model has {name}, which the checkpoint lacks")
        shape = list(sources[name].shape)[:-1 if local(value).is_complex() else None]
        if id(value) in tree.index and shape != list(value.shape):
            raise Error(f"resume: {name} has the shape {list(value.shape)}, and in the checkpoint "
                        f"{shape}")
