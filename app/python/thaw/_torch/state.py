"""Turns weights and optimizer state into what the session stores, and back, bit for bit."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy
import torch

from thaw._core import Error
from thaw._run import warn
from thaw._torch.optimizers import Objective
from thaw._torch.tree import Tree

if TYPE_CHECKING:
    from thaw._core import State

_FITS_FLOAT32 = (torch.float32, torch.float16, torch.bfloat16)
_LEFT_OUT = object()


def _floats(tensor: torch.Tensor) -> Any:
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return tensor.to("cpu", torch.float32).contiguous().numpy()


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    return (tensor.dequantize() if tensor.is_quantized else tensor.detach()).to_dense()


def _pack(value: Any, name: str, tensors: dict[str, Any]) -> Any:
    """A tensor that float32 cannot hold travels as its bytes."""
    if isinstance(value, torch.Tensor):
        dense = _plain(value)
        if dense.dtype in _FITS_FLOAT32:
            tensors[name] = _floats(dense)
        else:
            data = dense.cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
            tensors[name] = numpy.pad(data, (0, -len(data) % 4)).view(numpy.float32)
        return {"tensor": name, "type": str(dense.dtype).removeprefix("torch."),
                "shape": list(dense.shape), "sparse": value.sparse_dim() if value.is_sparse else 0}
    if isinstance(value, Mapping):
        return {"dict": [[key, _pack(item, f"{name}/{key}", tensors)] for key, item in value.items()
                         if isinstance(key, (str, int, float))]}
    if isinstance(value, (list, tuple)):
        items = [_pack(item, f"{name}/{place}", tensors) for place, item in enumerate(value)]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, numpy.generic):
        value = value.item()
    if value is None or isinstance(value, (str, int, float)):
        return value
    return {"left_out": type(value).__name__}


def _unpack(value: Any, tensors: Mapping[str, Any]) -> Any:
    """Leaves out of a dict what could not be stored whole, so that the script's own value stays."""
    if isinstance(value, list):
        items = [_unpack(item, tensors) for item in value]
        return _LEFT_OUT if any(item is _LEFT_OUT for item in items) else items
    if not isinstance(value, dict):
        return value
    if "tuple" in value:
        items = _unpack(value["tuple"], tensors)
        return items if items is _LEFT_OUT else tuple(items)
    if "dict" in value:
        return {key: item for key, packed in value["dict"]
                if (item := _unpack(packed, tensors)) is not _LEFT_OUT}
    if "tensor" not in value:
        return _LEFT_OUT
    stored = torch.from_numpy(numpy.array(tensors[value["tensor"]], numpy.float32))
    tensor = torch.empty(value["shape"], dtype=getattr(torch, value["type"]), device="cpu")
    if tensor.dtype in _FITS_FLOAT32:
        tensor.copy_(stored.reshape(tensor.shape))
    elif tensor.numel():
        data = tensor.reshape(-1).view(torch.uint8)
        data.copy_(stored.view(torch.uint8)[:len(data)])
    return tensor.to_sparse(value["sparse"]) if value["sparse"] else tensor


def _entries(tree: Tree) -> dict[str, tuple[str | None, Any]]:
    """By its own name: each entry's key in the model's `state_dict`, if any, and its value."""
    entries: dict[str, tuple[str | None, Any]] = {
        tree.own_name(key): (key, value)
        for key, value in tree.model.state_dict(keep_vars=True).items()}
    for name, parameter in zip(tree.names, tree.parameters):
        entries.setdefault(name, (None, parameter))
    return entries


def capture(tree: Tree, objectives: Sequence[Objective], instead: Mapping[int, torch.Tensor],
            notes: Mapping[str, Any]) -> State:
    """`instead` has values to store in place of some buffers, by their ids."""
    weights, exact = {}, {}
    for name, (key, value) in _entries(tree).items():
        value = instead.get(id(value), value)
        is_weight = key is not None and isinstance(value, torch.Tensor)
        if is_weight:
            weights[name] = _floats(_plain(value))
        if not is_weight or value.dtype not in _FITS_FLOAT32:
            exact[name] = value
    optimizers = {}
    for objective in objectives:
        state = objective.optimizer.state
        optimizers[objective.name] = {name: state[parameter] for name, parameter
                                      in zip(tree.names, tree.parameters) if state.get(parameter)}
    kinds = {objective.name: type(objective.optimizer).__name__ for objective in objectives}
    others: dict[str, Any] = {}
    parts = {"exact": exact, "optimizer": optimizers, "kinds": kinds, **notes}
    text = json.dumps({name: _pack(part, name, others) for name, part in parts.items()})
    return {"weights": weights, "others": others, "text": text}


def restore(tree: Tree, objectives: Sequence[Objective], state: State) -> dict[str, Any]:
    """Changes nothing unless all fits. Returns the notes."""
    parts = {name: _unpack(part, state["others"])
             for name, part in json.loads(state["text"]).items()}
    stored = {name: torch.from_numpy(numpy.array(value, numpy.float32))
              for name, value in state["weights"].items()} | parts["exact"]
    entries = _entries(tree)
    _require_fit(entries, stored)
    for objective in objectives:
        was, now = parts["kinds"].get(objective.name), type(objective.optimizer).__name__
        if was != now:
            raise Error(f"resume: the optimizer of '{objective.name}' is {now}, and in the "
                        f"checkpoint it is {was or 'missing'}")
    loadable = {}
    with torch.no_grad():
        for name, (key, value) in entries.items():
            if name not in stored:
                warn(f"resume: {name} could not be stored, and is as the script made it")
            elif isinstance(value, torch.Tensor) and key is None:
                value.copy_(stored[name])
            elif key is not None:
                is_sparse = isinstance(value, torch.Tensor) and value.is_sparse
                loadable[key] = stored[name].to_sparse() if is_sparse else stored[name]
    tree.model.load_state_dict(loadable, strict=False)
    for objective in objectives:
        saved = parts["optimizer"][objective.name]
        objective.adopt([index for index, name in enumerate(tree.names) if name in saved])
        for index, name in enumerate(tree.names):
            if name in saved:
                objective.set_state(index, saved[name])
            elif objective.optimizer.state.get(tree.parameters[index]):
                objective.forget(index)
    return parts


def _require_fit(entries: Mapping[str, tuple[str | None, Any]], stored: Mapping[str, Any]) -> None:
    if spare := sorted(stored.keys() - entries.keys()):
        raise Error(f"resume: the checkpoint has {spare[0]}, which the model lacks")
    for name, (_, value) in entries.items():
        if not isinstance(value, torch.Tensor):
            continue
        if name not in stored:
            raise Error(f"resume: the model has {name}, which the checkpoint lacks")
        if stored[name].shape != value.shape:
            raise Error(f"resume: {name} has the shape {list(value.shape)}, and in the checkpoint "
                        f"{list(stored[name].shape)}")
