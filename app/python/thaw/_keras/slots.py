"""An optimizer's state by variable, which Keras calls slots.

Keras builds an optimizer once, for the variables that train at that time, and a file of its state
loads only into one that is built alike. So it is built as the script would build it. The slots of
a variable that thaws later lie beside it, and it is shown them for the time of an update.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thaw._keras.hooks import Hooks, swapped
from thaw._keras.private import outside_trace
from thaw._keras.tree import Tree, backing, key_of

_MASTER = "thaw_master"  # An attribute of a variable. It outlasts a run and its optimizers.


def _lists(optimizer: Any) -> dict[str, list[Any]]:
    """The attributes that hold a slot for each variable, or will."""
    return {name: value for name, value in vars(optimizer).items()
            if isinstance(value, list) and name not in ("_variables", "_trainable_variables")
            and all(slot is None or isinstance(slot, keras.Variable) for slot in value)}


def _blank(optimizer: Any, variables: Sequence[Any]) -> tuple[Any, list[Any]]:
    """A copy with the same settings, built for `variables`, and what building added to it."""
    copy = object.__new__(type(optimizer))
    keras.optimizers.Optimizer.__init__(
        copy, 0.0, name=optimizer.name, use_ema=optimizer.use_ema,
        gradient_accumulation_steps=optimizer.gradient_accumulation_steps)
    filled = _lists(optimizer)
    for name, value in vars(optimizer).items():
        if name in filled:
            setattr(copy, name, [])
        elif name not in vars(copy) and not name.startswith("_self_"):
            vars(copy)[name] = value
    before = len(copy._variables)
    copy.build(list(variables))
    return copy, copy._variables[before:]


def has_master(variable: Any) -> bool:
    return _MASTER in vars(variable)


def drop_master(variable: Any) -> None:
    vars(variable).pop(_MASTER, None)


def master_of(variable: Any) -> Any:
    """A float32 copy, in which updates add up that are each too small for the variable's type."""
    if not has_master(variable):
        with outside_trace(), ExitStack() as scopes:
            for name in variable.path.split("/")[:-1]:  # Optimizers tell variables by name.
                scopes.enter_context(keras.name_scope(name))
            master = keras.Variable(tf.cast(variable.value, tf.float32), dtype="float32",
                                    name=variable.name)
        master.constraint = variable.constraint
        vars(variable)[_MASTER] = master
    return vars(variable)[_MASTER]


class Slots:
    """Variables are given by their index in the tree."""

    def __init__(self, outer: Any, inner: Any, tree: Tree) -> None:
        self._outer, self._inner, self.tree = outer, inner, tree
        probe, state = _blank(inner, [keras.Variable("zeros", shape=(2, 2), name=name)
                                      for name in "ab"])
        self.kinds = [name for name, slots in _lists(probe).items() if len(slots) == 2]
        owned = {id(slot) for name in self.kinds for slot in vars(probe)[name]}
        others = {id(variable) for variable in state} - owned
        # Such as Nadam's product. Each variable gets a copy, which moves only when it is updated.
        self.shared = [name for name, value in vars(probe).items() if id(value) in others]
        self.unknown_state = len(others) > len(self.shared)
        self.beside: dict[int, dict[str, Any]] = {}
        self.copies: dict[int, dict[str, Any]] = {}  # Of what is shared.
        self.mastered: set[int] = set()  # Their slots lie beside, in float32.
        self._known: dict[int, int] = {}
        counts = np.zeros(len(tree.variables), np.int64)
        counts[list(self.known())] = int(inner._iterations)
        self.counts = tf.Variable(counts, trainable=False)  # Of each variable's own updates.
        # Whether its updates use that count. Keras's one count serves those that Thaw leaves alone.
        self.apart = np.zeros(len(counts), bool)
        self._apart = tf.Variable(self.apart, trainable=False)
        self.left_at = 0  # The optimizer's count when the run ended.

    def take_over(self, earlier: Slots) -> None:
        """From the run that last steered the optimizer."""
        places = {old: new for old, variable in enumerate(earlier.tree.variables)
                  if (new := self.tree.index.get(key_of(variable))) is not None}
        counts, own = self.counts.numpy(), earlier.counts.numpy()
        since = int(self._inner._iterations) - earlier.left_at
        for old, new in places.items():
            if earlier.apart[old]:
                counts[new] = max(own[old] + since * (new in self.known()), 0)
            if old in earlier.beside and not since:
                self.beside[new] = earlier.beside[old]
                self.mastered |= {new} if old in earlier.mastered else set()
            if old in earlier.copies and not since:
                self.copies[new] = earlier.copies[old]
        self.counts.assign(counts)
        self.set_apart(new for old, new in places.items() if earlier.apart[old])

    def known(self) -> dict[int, int]:
        """Those that the optimizer itself was built for, with their places in it."""
        if len(self._known) != len(self._inner._trainable_variables):
            self._known = {self.tree.index_of(variable): place
                           for place, variable in enumerate(self._inner._trainable_variables)}
        return self._known

    def set_apart(self, indices: Iterable[int], only: bool = False) -> None:
        apart = np.zeros_like(self.apart) if only else self.apart.copy()
        apart[list(indices)] = True
        if (apart != self.apart).any():
            self.apart = apart
            with outside_trace():
                self._apart.assign(apart)

    def own_counts(self) -> tuple[Any, Any]:
        """As tensors by variable: whether it counts apart, and the count that its update uses."""
        apart, shared = self._apart.read_value(), tf.convert_to_tensor(self._inner._iterations)
        return apart, tf.where(apart, tf.cast(self.counts.read_value(), shared.dtype), shared)

    def build(self, indices: Sequence[int]) -> None:
        if not self._outer.built:
            # A loss scale is a constant in the trace so far, which tf.function must make again.
            with outside_trace() if self._outer is self._inner else nullcontext():
                self._outer.build([self.tree.variables[index] for index in indices])
                self._outer.built = True

    def target(self, index: int) -> Any:
        """What the optimizer updates."""
        variable = self.tree.variables[index]
        return master_of(variable) if index in self.mastered else variable

    def of(self, index: int) -> dict[str, Any]:
        """By kind. Some optimizers have None in place of a slot."""
        if index in self.beside:
            return self.beside[index]
        if (place := self.known().get(index)) is None:
            return {}
        return {kind: vars(self._inner)[kind][place] for kind in self.kinds}

    def adopt(self, indices: Iterable[int], mastered: Collection[int] = ()) -> None:
        """Makes what these variables lack for an update."""
        indices, known = list(dict.fromkeys(indices)), self.known()
        new = [index for index in indices if index not in known and index not in self.beside
               or index in mastered and index not in self.mastered]
        if new:
            self.mastered.update(index for index in new if index in mastered)
            with outside_trace():
                for index, slots in zip(new, self._blanks([self.target(one) for one in new])):
                    _copy(self.of(index), slots)
                    self.beside[index] = slots
            self.set_apart(new)
        for index in indices if self.shared else ():
            if index not in self.copies:
                with outside_trace():
                    source = vars(self._inner) if index in known and self.counts[index] else (
                        self.blank_shared())
                    self.copies[index] = {name: keras.Variable(backing(source[name]).numpy(),
                                                               name="copy") for name in self.shared}

    def blank_shared(self) -> dict[str, Any]:
        return {name: vars(_blank(self._inner, [])[0])[name] for name in self.shared}

    def _blanks(self, variables: Sequence[Any]) -> list[dict[str, Any]]:
        copy, _ = _blank(self._inner, variables)
        return [{kind: vars(copy)[kind][place] for kind in self.kinds}
                for place in range(len(variables))]

    def shown(self, indices: Sequence[int]) -> Hooks:
        """For `with`: the optimizer is as if it had been built for these variables alone."""
        inner, slots = self._inner, [self.of(index) for index in indices]
        key, variables = inner._var_key, [self.tree.variables[index] for index in indices]
        hooks = swapped(inner, _trainable_variables=[self.target(index) for index in indices],
                        _trainable_variables_indices={key(one): place
                                                      for place, one in enumerate(variables)},
                        **{kind: [own[kind] for own in slots] for kind in self.kinds})
        hooks.set(self, "of", dict(zip(indices, slots)).__getitem__)
        if stands_for := {key(self.target(index)): key(variable) for index, variable
                          in zip(indices, variables) if index in self.mastered}:
            hooks.set(inner, "_var_key", lambda one: stands_for.get(key(one), key(one)))
        return hooks

    def forget(self, indices: Collection[int]) -> None:
        shared = self.blank_shared()
        for index in indices:  # One at a time, for memory's sake.
            if self.of(index):
                _copy(self._blanks([self.target(index)])[0], self.of(index))
            for name, copy in self.copies.get(index, {}).items():
                copy.assign(shared[name])
        counts = self.counts.numpy()
        counts[list(indices)] = 0
        self.counts.assign(counts)

    def count_as_optimizer(self) -> None:
        """Its state has been loaded from a file that tells nothing more."""
        done = int(self._inner._iterations)
        self.counts.assign([done * (index in self.known()) for index in range(len(self.apart))])
        self.forget(self.beside)

    def state_of(self, index: int) -> dict[str, Any]:
        found = {**self.of(index), **self.copies.get(index, {})}
        if index in self.mastered:
            found["master"] = self.target(index)
        return {kind.strip("_"): slot for kind, slot in found.items() if slot is not None}

    def as_if_built_for(self, indices: Sequence[int]) -> list[Any]:
        """Its state as Keras would list it then. Loading goes by that list's length and order."""
        self.adopt(indices)
        copy, state = _blank(self._inner, [self.tree.variables[index] for index in indices])
        own = {id(vars(copy)[kind][place]): slot for place, index in enumerate(indices)
               for kind, slot in self.of(index).items()}
        own.update({id(vars(copy)[name]): vars(self._inner)[name] for name in self.shared})
        return [*self._inner._variables[:len(copy._variables) - len(state)],
                *(own[id(slot)] for slot in state)]

    def hand_over(self, indices: Iterable[int]) -> None:
        """Gives the optimizer the slots that lie beside it, for use without Thaw."""
        inner = self._inner
        for index in [index for index in indices if index in self.beside]:
            variable, slots = self.tree.variables[index], self.beside[index]
            if index in self.known():
                continue
            if index in self.mastered:
                _copy(slots, slots := self._blanks([variable])[0])
            else:
                del self.beside[index]
            self._known[index] = len(inner._trainable_variables)
            inner._trainable_variables_indices[inner._var_key(variable)] = self._known[index]
            inner._trainable_variables.append(variable)
            for kind, slot in slots.items():
                vars(inner)[kind].append(slot)
            listed = set(map(id, inner._variables))  # Keras may have noticed them by itself.
            inner._variables.extend(slot for slot in slots.values()
                                    if slot is not None and id(slot) not in listed)


def _copy(sources: dict[str, Any], slots: dict[str, Any]) -> None:
    for kind, source in sources.items():
        if source is not None:
            slots[kind].assign(source)
