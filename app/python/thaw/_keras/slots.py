"""An optimizer's state by variable, which Keras calls slots.

Keras builds an optimizer once, for the variables that train at that time. Here it grows: a blank
copy is built for the newcomers, and its slots are taken over.
"""

from collections.abc import Sequence
from typing import Any

import keras


def _lists(optimizer: Any) -> dict[str, list[Any]]:
    """The attributes that hold one slot for each variable."""
    count = len(optimizer._trainable_variables)
    return {name: value for name, value in vars(optimizer).items()
            if isinstance(value, list) and count and len(value) == count
            and name not in ("_variables", "_trainable_variables") and not name.startswith("_self_")
            and all(slot is None or isinstance(slot, keras.Variable) for slot in value)}


def _blank(optimizer: Any, variables: Sequence[Any]) -> tuple[Any, list[Any]]:
    """A copy with the same settings, built for `variables`, and what building added to it."""
    copy = object.__new__(type(optimizer))
    keras.optimizers.Optimizer.__init__(
        copy, 0.0, name=optimizer.name,
        gradient_accumulation_steps=optimizer.gradient_accumulation_steps)
    filled = _lists(optimizer)
    for name, value in vars(optimizer).items():
        if name not in vars(copy) and not name.startswith("_self_"):
            if name in filled or (isinstance(value, list) and not value):
                setattr(copy, name, [])
            else:
                vars(copy)[name] = value
    before = len(copy._variables)
    copy.build(list(variables))
    return copy, copy._variables[before:]


def has_shared_state(optimizer: Any) -> bool:
    """Whether it keeps anything but its step count that belongs to no single variable."""
    probes = [keras.Variable("zeros", shape=(2, 2), name=name) for name in "ab"]
    copy, state = _blank(optimizer, probes)
    owned = {id(slot) for slots in _lists(copy).values() for slot in slots}
    return any(id(variable) not in owned for variable in state)


def knows(optimizer: Any, variable: Any) -> bool:
    return optimizer._var_key(variable) in optimizer._trainable_variables_indices


def slots_of(optimizer: Any, variables: Sequence[Any]) -> list[dict[str, Any]]:
    lists = _lists(optimizer)
    return [{name: slot for name, slots in lists.items() if knows(optimizer, variable)
             and (slot := slots[optimizer._get_variable_index(variable)]) is not None}
            for variable in variables]


def grow(optimizer: Any, variables: Sequence[Any]) -> None:
    new = [variable for variable in variables if not knows(optimizer, variable)]
    if not new:
        return
    if not optimizer._trainable_variables:
        optimizer.built = False
        optimizer.build(new)
        optimizer.built = True
        return
    copy, state = _blank(optimizer, new)
    lists = _lists(optimizer)
    for name, slots in _lists(copy).items():
        lists[name].extend(slots)
    for variable in new:
        index = len(optimizer._trainable_variables)
        optimizer._trainable_variables_indices[optimizer._var_key(variable)] = index
        optimizer._trainable_variables.append(variable)
    listed = {id(slot) for slot in optimizer._variables}
    optimizer._variables.extend(slot for slot in state if id(slot) not in listed)


def forget(optimizer: Any, variables: Sequence[Any]) -> None:
    known = [variable for variable in variables if knows(optimizer, variable)]
    if known:
        copy, _ = _blank(optimizer, known)
        for slots, blanks in zip(slots_of(optimizer, known), slots_of(copy, known)):
            for name, slot in slots.items():
                slot.assign(blanks[name])


def common_state(optimizer: Any) -> list[Any]:
    """The step count, the rate and the like."""
    owned = {id(slot) for slots in _lists(optimizer).values() for slot in slots}
    return [variable for variable in optimizer._variables if id(variable) not in owned]


def as_if_built_for(optimizer: Any, variables: Sequence[Any]) -> list[Any]:
    """Its state as Keras would list it then. Loading goes by that list's length and order."""
    grow(optimizer, variables)
    copy, state = _blank(optimizer, variables)
    own = {id(blanks[name]): slot
           for slots, blanks in zip(slots_of(optimizer, variables), slots_of(copy, variables))
           for name, slot in slots.items()}
    return common_state(optimizer) + [own[id(slot)] for slot in state]
