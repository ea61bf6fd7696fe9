"""The script's own files: they load with Thaw or without, and lose nothing that it has thawed.

A file of weights lists the optimizer's state as the script builds it. What lies beside that rides
in a group of its own, which Keras passes over. A whole model is loaded with the flags that it was
saved with, so there the state is listed for those.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from thaw._keras import state
from thaw._keras.hooks import Hooks, swapped
from thaw._keras.objective import Objective
from thaw._state import State, Stored

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter


class _Rider(keras.Layer):
    """Keras saves and loads each attribute of a model that is of its own kind."""

    def __init__(self, take: Callable[[State], None] | None, saved: State | None = None) -> None:
        super().__init__(name="thaw")
        self.__dict__.update(_take=take, _saved=saved)  # Past Keras's tracking.

    def save_own_variables(self, store: Any) -> None:
        tensors = self._saved.others
        index = json.dumps([self._saved.text, [[name, one.dtype, list(one.shape)]
                                               for name, one in tensors.items()]])
        store["index"] = np.frombuffer(index.encode(), np.uint8)
        for number, tensor in enumerate(tensors.values()):
            store[str(number)] = np.frombuffer(tensor.read(), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        if "index" in store.keys():
            text, tensors = json.loads(np.asarray(store["index"]).tobytes())
            self._take(State({}, {
                name: Stored(dtype, shape, partial(bytearray, np.asarray(store[str(number)]).data))
                for number, (name, dtype, shape) in enumerate(tensors)}, text))


class Files:
    def __init__(self, adapter: KerasAdapter) -> None:
        self._adapter, self._model = adapter, adapter.model
        self._compiled = [one for one in adapter.objectives
                          if one.outer is getattr(adapter.model, "optimizer", None)]
        self._weights_only = False
        self.backup: tuple[str, Callable[[State], State]] | None = None  # A folder, and its extras.

    def hook(self, hooks: Hooks) -> None:
        if isinstance(self._model, keras.Model):
            self._drop_earlier()
            hooks.wrap(self._model, "save_weights", self._save_weights)
            hooks.wrap(self._model, "load_weights", self._load_weights)
        for objective in self._compiled:
            for optimizer in {objective.outer, objective.inner}:
                for name in "save_own_variables", "load_own_variables":
                    hooks.wrap(optimizer, name, partial(self._as_in_whole_model, objective))

    def _drop_earlier(self) -> None:
        if getattr(self._model.load_weights, "func", None) is _load_after_the_run:
            del vars(self._model)["load_weights"]

    def _steered(self) -> bool:
        return any(one.slots.apart.any() for one in self._adapter.objectives)

    def _as_in_whole_model(self, objective: Objective, call: Callable[..., Any], store: Any) -> Any:
        if self._weights_only or not (objective.slots.apart.any() and objective.outer.built):
            return call(store)
        listed = objective.slots.as_if_built_for(self._adapter.tree.trainable_when_loaded())
        with swapped(objective.inner, _variables=listed):
            return call(store)

    def _save_weights(self, save: Callable[..., Any], filepath: Any, *args: Any,
                      **kwargs: Any) -> Any:
        folder, name = os.path.split(os.fspath(filepath))
        backup = self.backup if self.backup and os.path.normpath(folder) == os.path.normpath(
            self.backup[0]) else None
        with swapped(self, _weights_only=True) as hooks:
            if backup or self._steered():
                saved = state.capture(self._adapter, beside_file=True)
                hooks.set(self._model, "thaw", _Rider(None, backup[1](saved) if backup else saved))
            if not (backup and os.path.isdir(folder)):
                return save(filepath, *args, **kwargs)
            # Keras writes over its only backup, which a kill at that moment would ruin.
            save(draft := os.path.join(folder, f"partial.{name}"), *args, **kwargs)
            return os.replace(draft, filepath)

    def read(self, load: Callable[[], object]) -> State | None:
        """Has Keras load a file of weights. Returns what rode in it."""
        found: list[State] = []
        with swapped(self._model, thaw=_Rider(found.append)), self._adapter.passes.writing():
            load()
        return found[0] if found else None

    def _load_weights(self, load: Callable[..., Any], filepath: Any, *args: Any,
                      **kwargs: Any) -> None:
        objectives = self._adapter.objectives
        before = [int(one.inner._iterations) for one in objectives]
        with swapped(self, _weights_only=not os.fspath(filepath).endswith(".keras")):
            rider = self.read(partial(load, filepath, *args, **kwargs))
        for objective, was in zip(objectives, before):
            if rider and state.restore_beside(self._adapter, objective, rider):
                continue
            if int(objective.inner._iterations) != was:
                objective.slots.count_as_optimizer()
        self._adapter.note_loading()

    def close(self) -> None:
        """The optimizers get the slots of what trains, so that the script can go on by itself."""
        adapter = self._adapter
        layouts = [(one, list(one.inner._variables), list(one.slots.known()),
                    dict(one.slots.beside)) for one in adapter.objectives]
        for objective in adapter.objectives:
            slots = objective.slots
            if not (slots.apart.any() and objective.outer.built):
                continue
            trains = [index for index, frozen in enumerate(adapter.flags.frozen) if not frozen]
            if objective in self._compiled:
                loaded = adapter.tree.trainable_when_loaded()
                slots.adopt([*loaded, *trains])
                slots.hand_over(dict.fromkeys([*loaded, *trains]))
                with swapped(slots, beside={}, mastered=set()):
                    vars(objective.inner)["_variables"] = slots.as_if_built_for(loaded)
            else:
                slots.hand_over(trains)
        if self._steered() and isinstance(self._model, keras.Model):
            ended = [int(one.inner._iterations) for one in adapter.objectives]
            vars(self._model)["load_weights"] = partial(
                _load_after_the_run, self, self._model.load_weights, layouts, ended)


def _load_after_the_run(files: Files, load: Callable[..., Any], layouts: list[Any],
                        ended: list[int], filepath: Any, *args: Any, **kwargs: Any) -> None:
    """A file from within the run, such as its best epoch's, has the optimizer as it was then."""
    def load_own(objective: Objective, listed: list[Any], known: list[int], beside: Any, end: int,
                 call: Callable[..., Any], store: Any) -> None:
        scaler = len(objective.outer.variables) - len(objective.inner._variables)
        count = len(store.keys()) - scaler
        if count == len(listed) and (count != len(objective.inner._variables)
                                     or int(np.asarray(store[str(scaler)])) < end):
            hooks.set(objective.inner, "_variables", listed)
            hooks.set(objective.slots, "known", dict(zip(known, range(len(known)))).copy)
            hooks.set(objective.slots, "beside", dict(beside))
        call(store)

    with Hooks() as hooks:
        for layout, end in zip(layouts, ended):
            hooks.wrap(layout[0].outer, "load_own_variables", partial(load_own, *layout, end))
        files._load_weights(load, filepath, *args, **kwargs)
    for objective, *_ in layouts:
        objective.slots.left_at = int(objective.inner._iterations)
