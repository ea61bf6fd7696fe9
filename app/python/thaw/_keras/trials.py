"""Lends the model to trials and probes, and takes it back."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from thaw._keras import slots, state
from thaw._keras.objective import Objective
from thaw._keras.private import outside_trace
from thaw._keras.tree import backing

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter


class _Optimizer:
    """All of one but the values of its variables."""

    def __init__(self, objective: Objective) -> None:
        self.objective, own = objective, objective.slots
        self._apart, self._peak = np.flatnonzero(own.apart), objective.rate.peak
        self._foresee = objective.rate.foresee
        self._held = dict(own.beside), dict(own.copies), set(own.mastered)
        self._built = objective.outer.built

    def variables(self) -> list[Any]:
        own = self.objective.slots
        return [own.counts, *self.objective.scalars().values(), *(
            slot for index in {*own.known(), *own.beside} for slot in own.state_of(index).values())]

    def put_back(self) -> bool:
        """Returns whether variables have gone that a trace may hold."""
        own = self.objective.slots
        own.set_apart(self._apart, only=True)
        self.objective.rate.peak, self.objective.rate.foresee = self._peak, self._foresee
        if not self._built and self.objective.outer.built:  # It stays so, and is as good as new.
            own.forget(own.known())
            self.objective.reset_shared()
        own.forget(own.beside.keys() - self._held[0].keys())
        if own.mastered == self._held[2]:
            return False
        self.release()
        return True

    def release(self) -> None:
        own = self.objective.slots
        beside, copies, mastered = self._held
        own.beside, own.copies, own.mastered = dict(beside), dict(copies), set(mastered)


def set_aside(adapter: KerasAdapter) -> Callable[[], None]:
    """A weight is copied just before it is first written, so one that no branch trains never is.

    Branches are traced anew for that, which also spares the random operations of the run's traces.
    """
    adapter.notice()
    optimizers = [_Optimizer(one) for one in adapter.objectives]
    flags, resets, traces = adapter.flags.own(), adapter.resets, adapter.traces
    paused = adapter.pause()
    without_master = [one for one in adapter.tree.variables if not slots.has_master(one)]
    values: dict[int, tuple[Any, Any]] = {}

    def keep(variable: Any) -> None:
        if id(variable := backing(variable)) not in values:
            with outside_trace():
                values[id(variable)] = variable, variable.numpy()

    def put_back() -> None:
        adapter.abandon_step()
        with adapter.passes.writing():
            for variable, value in list(values.values()):
                variable.assign(value)
        if any([one.put_back() for one in optimizers]):
            adapter.traces.clear()
            for variable in without_master:
                slots.drop_master(variable)
        adapter.resets = resets
        adapter.flags.notice()
        adapter.flags.put_back(flags)
        adapter.follow()
        adapter.tell_flags_again()
        adapter.movement.forget()

    def release() -> None:
        adapter.traces, adapter.passes.before_write = traces, None
        paused.remove()
        for one in optimizers:
            one.release()

    for variable in [*adapter.model.metrics_variables, *state.seeds_of(adapter).values(),
                     *(one for node in adapter.tree.nodes for one in node.statistics),
                     *(one for optimizer in optimizers for one in optimizer.variables())]:
        keep(variable)
    adapter.traces, adapter.passes.before_write = {}, keep
    weakref.finalize(put_back, release).atexit = False  # The trial is over when it lets go.
    return put_back


def probe(adapter: KerasAdapter, variables: Sequence[int],
          step: Callable[[], object]) -> Mapping[int, float]:
    assert adapter.plan is not None
    plan = copy.deepcopy(adapter.plan)
    wanted = {index for index in variables if "untrainable" not in adapter.tree.described[index]}
    for index in wanted:
        plan["commanded"][index], plan["frozen"][index] = True, False
        for objective in plan["objectives"]:
            objective["allowed"][index] |= objective["enabled"]
    before, adapter.probing = adapter.plan, True
    try:
        adapter.obey(plan)
        step()
        norms = adapter.ledger.read().norms
    finally:
        adapter.probing = False
        adapter.obey(before)
    found = {index: [own[index] for own in norms if not own[index] < 0] for index in sorted(wanted)}
    return {index: math.hypot(*own) for index, own in found.items() if own}


def seed(adapter: KerasAdapter, number: int) -> None:
    random = np.random.default_rng(number)
    for variable in map(backing, state.seeds_of(adapter).values()):
        variable.assign(random.integers(1, 10 ** 9, variable.shape).astype(
            variable.dtype.as_numpy_dtype))
