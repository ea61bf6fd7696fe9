"""What a checkpoint holds of a Keras model. Tensors keep their types, and pass one at a time."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from thaw._core import Error
from thaw._keras import private
from thaw._keras.objective import Objective
from thaw._keras.tree import backing
from thaw._state import State, Stored

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter

_TYPES = {"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64", "float8_e4m3fn": "F8_E4M3",
          "float8_e5m2": "F8_E5M2", **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
          **{f"{kind}{bits}": f"{kind[0].upper()}{bits}"
             for kind in ("int", "uint") for bits in (8, 16, 32, 64)}}
_GLOBAL_SEEDS = "random/global"


def stored(value: Any) -> Stored:
    """Of a variable, a tensor or an array."""
    value = backing(value)
    return Stored(_TYPES[value.dtype.name], list(value.shape),
                  lambda: np.ascontiguousarray(value).reshape(-1).view(np.uint8))


def array_of(tensor: Stored) -> Any:
    kind = next(name for name, code in _TYPES.items() if code == tensor.dtype)
    return np.frombuffer(tensor.read(), tf.as_dtype(kind).as_numpy_dtype).reshape(tensor.shape)


def _weights(adapter: KerasAdapter) -> dict[str, Any]:
    return {name: weight for name, weight in adapter.tree.weights().items()
            if backing(weight).dtype.name in _TYPES}


def seeds_of(adapter: KerasAdapter) -> dict[str, Any]:
    found = {f"random/{number}": seed for number, seed in enumerate(adapter.tree.seeds())}
    if (generator := private.global_seeds()) is not None:
        found[_GLOBAL_SEEDS] = generator.state
    return found


def _slots(objective: Objective, names: Mapping[int, str]) -> dict[str, Any]:
    return {f"optimizer/{objective.name}/{name}/{kind}": slot for index, name in names.items()
            for kind, slot in objective.slots.state_of(index).items()}


def _scalars(objective: Objective) -> dict[str, Any]:
    return {f"optimizer/{objective.name}/{name}": one for name, one in objective.scalars().items()}


def capture(adapter: KerasAdapter, beside_file: bool = False) -> State:
    """`beside_file` leaves out what a file of Keras's own holds."""
    names, others = adapter.tree.names, seeds_of(adapter)
    adapter.notice()
    weights = _weights(adapter)
    notes: dict[str, Any] = {
        "variables": names, "weights": list(weights), "resets": adapter.resets, "objectives": {},
        "flags": adapter.flags.own(), "flags_at_first": adapter.flags_at_first}
    for objective in adapter.objectives:
        slots = objective.slots
        listed = {*slots.beside, *slots.copies, *(() if beside_file else slots.known())}
        others |= _scalars(objective) | _slots(objective, {index: names[index]
                                                           for index in sorted(listed)})
        notes["objectives"][objective.name] = {
            "built_for": list(slots.known()) if objective.outer.built else None,
            "listed": sorted(listed), "mastered": sorted(slots.mastered),
            "counts": slots.counts.numpy().tolist(), "apart": np.flatnonzero(slots.apart).tolist(),
            "kinds": slots.kinds, "peak": objective.rate.peak}
    return State({} if beside_file else {name: stored(one) for name, one in weights.items()},
                 {name: stored(one) for name, one in others.items()}, json.dumps(notes))


def _renamed(saved: list[str], present: list[str]) -> list[str]:
    """The present names as they were saved. Keras numbers unnamed layers anew in each model."""
    return saved if len(saved) == len(present) and set(saved) != set(present) else present


def restore(adapter: KerasAdapter, saved: State, only_weights: bool = False,
            beside_file: bool = False) -> None:
    """With `only_weights`, rates, scales and random numbers go on. Nothing is assigned unless
    everything fits."""
    saved = from_format_2(adapter, saved) if saved.format == 2 else saved
    notes, weights = json.loads(saved.text), _weights(adapter)
    names = _renamed(notes["variables"], adapter.tree.names)
    places = {name: index for index, name in enumerate(names)}
    now = {old: places[name] for old, name in enumerate(notes["variables"]) if name in places}
    wanted = {} if beside_file else dict(zip(_renamed(notes["weights"], list(weights)),
                                             weights.values()))
    blank: list[tuple[Objective, dict[str, Any], set[int]]] = []
    for objective in adapter.objectives:
        slots, own = objective.slots, notes["objectives"].get(objective.name)
        if own is None:
            raise Error(f"resume: the checkpoint lacks the optimizer of {objective.name}")
        if own["built_for"] is not None:
            slots.build([now[old] for old in own["built_for"] if old in now])
        listed = {now[old] for old in own["listed"] if old in now}
        slots.adopt(sorted(listed), [now.get(old, -1) for old in own["mastered"]])
        wanted |= {name: slot for name, slot in _slots(
            objective, {index: names[index] for index in listed}).items()
            if name in saved.others or not (only_weights or name.endswith("/master"))}
        if not only_weights:
            wanted |= {name: one for name, one in _scalars(objective).items()
                       if name in saved.others}
        blank.append((objective, own, {*slots.beside, *(() if beside_file else slots.known())}
                      - listed))
    if not only_weights:
        if _GLOBAL_SEEDS in saved.others and private.global_seeds() is None:
            keras.random.normal(())
        wanted |= {name: seed for name, seed in seeds_of(adapter).items() if name in saved.others}
    _assign(wanted, {**saved.weights, **saved.others})
    for objective, own, unused in blank:
        _restore_counts(objective, own, now, unused, saved if only_weights else None)
    if not only_weights:
        adapter.resets = None
        if len(names) == len(notes["variables"]):
            adapter.resets = notes["resets"] or [0] * len(names)
        _restore_flags(adapter, notes)


def restore_beside(adapter: KerasAdapter, objective: Objective, saved: State) -> bool:
    """Follows the script's own `load_weights`. False if the file is not of such an optimizer."""
    notes, slots = json.loads(saved.text), objective.slots
    own, names = notes["objectives"].get(objective.name), notes["variables"]
    if own is None or len(names) != len(slots.apart) or own["built_for"] != list(slots.known()) \
            or own["kinds"] != slots.kinds:
        return False
    slots.adopt(own["listed"], own["mastered"])
    _assign({name: slot for name, slot in _slots(
        objective, {index: names[index] for index in own["listed"]}).items()
        if name in saved.others}, saved.others)
    slots.forget(set(slots.beside).difference(own["listed"]))
    slots.counts.assign(own["counts"])
    slots.set_apart(own["apart"])
    return True


def _restore_counts(objective: Objective, own: Mapping[str, Any], now: Mapping[int, int],
                    unused: set[int], amid_run: State | None) -> None:
    slots = objective.slots
    slots.forget(unused)
    counts, apart = np.zeros(len(slots.apart), np.int64), set(own["apart"])
    for old, index in now.items():
        counts[index] = own["counts"][old]
    if amid_run is None:
        slots.set_apart([*slots.beside, *(now[old] for old in apart if old in now)], only=True)
        objective.rate.peak = own["peak"]
    else:  # The optimizer's one count goes on, for its schedule's sake.
        shared = array_of(amid_run.others[f"optimizer/{objective.name}/iterations"])
        counts[[now[old] for old in own["built_for"] or () if old in now and old not in apart]
               ] = shared
        slots.set_apart(range(len(counts)))
    slots.counts.assign(counts)


def _restore_flags(adapter: KerasAdapter, notes: Mapping[str, Any]) -> None:
    """What the script had set by then stays so, unless it now starts with another flag."""
    if len(notes.get("flags", ())) == len(adapter.flags_at_first):
        adapter.flags.put_back([
            then if first == first_then else first for first, first_then, then
            in zip(adapter.flags_at_first, notes["flags_at_first"], notes["flags"])])
        adapter.follow()


def _assign(variables: Mapping[str, Any], tensors: Mapping[str, Stored]) -> None:
    for name, variable in variables.items():
        if name not in tensors:
            raise Error(f"resume: the checkpoint lacks {name}. The model and its optimizers must "
                        f"be made as they were")
        if list(tensors[name].shape) != list(variable.shape):
            raise Error(f"resume: {name} has the shape {list(variable.shape)} here, and "
                        f"{list(tensors[name].shape)} in the checkpoint")
    for name, variable in variables.items():
        variable = backing(variable)
        variable.assign(array_of(tensors[name]).astype(variable.dtype.as_numpy_dtype, copy=False))


def from_format_2(adapter: KerasAdapter, saved: State) -> State:
    """There, a tensor that float32 cannot hold was its bytes, and every variable counted apart."""
    def retyped(name: str, like: Any) -> Stored:
        kind, source = backing(like).dtype, saved.others[name]
        size = int(np.prod(like.shape)) * kind.size
        return source if kind in (tf.float32, tf.float16, tf.bfloat16) else replace(
            stored(like), read=lambda: source.read()[:size])

    notes, tree = json.loads(saved.text), adapter.tree
    weights, others = dict(saved.weights), dict(saved.others)
    present = [one for one in tree.weights().values() if isinstance(one, keras.Variable)]
    for number, (name, weight) in enumerate(zip(notes["weights"], present)):
        if f"exact/{number}" in others:
            weights[name] = retyped(f"exact/{number}", weight)
    weights |= {name: stored(one) for name, one in _weights(adapter).items()
                if not isinstance(one, keras.Variable)}
    typed = seeds_of(adapter)
    for objective in adapter.objectives:
        own = notes["objectives"][objective.name]
        objective.slots.build([index for index in own["known"] if adapter.wished_at_first[index]])
        objective.slots.adopt(own["known"])
        typed |= _scalars(objective) | _slots(objective, dict(enumerate(tree.names)))
        counts = array_of(retyped(f"optimizer/{objective.name}/counts", objective.slots.counts))
        own.update(built_for=list(objective.slots.known()), listed=own["known"], mastered=[],
                   counts=(counts * objective.batches).tolist(), apart=list(range(len(counts))),
                   peak=own["base"])
    others |= {name: retyped(name, one) for name, one in typed.items() if name in others}
    notes.update(variables=tree.names, weights=list(weights))
    return State(weights, others, json.dumps(notes))
