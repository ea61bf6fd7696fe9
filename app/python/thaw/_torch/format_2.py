"""Reads a checkpoint of format 2, in which every tensor is of float32, or is bytes padded to it."""

import json
from collections.abc import Mapping
from typing import Any

import torch

from thaw._state import State, Stored
from thaw._torch.rates import flat, is_progress
from thaw._torch.tensors import loaded, stored

_FITS_FLOAT32 = (torch.float32, torch.float16, torch.bfloat16)
_LEFT_OUT = object()


def converted(state: State, names: list[str]) -> tuple[State, dict[str, Any], dict[str, Any]]:
    """The tensors and the notes as today's `capture` gives them, and the random state."""
    parts = {name: _unpack(part, state.others) for name, part in json.loads(state.text).items()}
    weights, others, extra = dict(state.weights), {}, {}
    for name, value in parts["exact"].items():
        if not isinstance(value, torch.Tensor):
            extra[name] = value
        elif name in weights:
            weights[name] = _readable(value)
        else:
            others[f"outside/{name}"] = _readable(value)
    notes = {
        "extra": extra, "resets": dict(zip(names, parts["resets"] or ())),
        "optimizers": {name: {"kind": parts["kinds"][name], "shared": {},
                              "variables": {key: [{}, entry] for key, entry in own.items()}}
                       for name, own in parts["optimizer"].items()},
        "surroundings": {"scalers": [], "sequel": None, "habit": [[], 0, 0, []],
                         "rates": {name: _rates(own) for name, own in parts["rates"].items()}}}
    random = {name.replace("cuda", "cuda0"): each.numpy() for name, each in parts["random"].items()}
    return State(weights, others, ""), notes, random


def _readable(tensor: torch.Tensor) -> Stored:
    source = stored(tensor)
    return Stored(source.dtype, source.shape, lambda: bytearray(source.read()))


def _rates(saved: Mapping[str, Any]) -> dict[str, Any]:
    def progress(state: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in flat(state).items() if is_progress(key)}

    moving = ("lr", "momentum", "betas") if saved["schedulers"] else ("lr",)
    return {"schedulers": [[kind, progress(state)] for kind, state in saved["schedulers"]],
            "groups": [{"first": group.get("initial_lr", 0 if place else saved["base"]),
                        "variables": [], "settings": {},
                        "moved": {key: group[key] for key in moving if key in group}}
                       for place, group in enumerate(saved["groups"])]}


def _unpack(value: Any, tensors: Mapping[str, Stored]) -> Any:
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
    floats = loaded(tensors[value["tensor"]])
    tensor = torch.empty(value["shape"], dtype=getattr(torch, value["type"]), device="cpu")
    if tensor.dtype in _FITS_FLOAT32:
        tensor.copy_(floats.reshape(tensor.shape))
    elif tensor.numel():
        data = tensor.reshape(-1).view(torch.uint8)
        data.copy_(floats.view(torch.uint8)[:len(data)])
    return tensor.to_sparse(value["sparse"]) if value["sparse"] else tensor
