"""Where one process of a script is in its random numbers and its data."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from thaw._adapter import Adapter
from thaw._chance import random_state, set_random_state
from thaw._core import Error
from thaw._state import Stored, pack, unpack

# The random state; "position", as the call of `batches`, its epoch and the batches drawn in it;
# "epoch", with the random state at that epoch's start, or None once it has ended; and "generators",
# the loader's own at the end of the last epoch.
Mark: TypeAlias = dict[str, Any]


class Place:
    """A loop draws its next batch before Thaw hears that a step has begun. So the place is marked
    whenever the script calls between two steps, and a checkpoint holds the latest mark."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._calls = 0
        self._position: tuple[int, int, int] | None = None
        self._epoch: dict[str, Any] | None = None
        self._generators: tuple[Any, dict[str, Any]] = [], {}
        self._wanted: Mark | None = None  # Where a resumed loop has yet to get.
        self._batches_since_step = 0
        self.iterating = False
        # The code between the calls that are passed over has run again, and must be undone.
        self.restore_again: Callable[[], None] | None = None
        self.latest: Mark = {}
        self.mark()

    @property
    def behind(self) -> bool:
        """Whether the script is going through epochs that the run has done."""
        return self._wanted is not None and self._calls > 0

    def mark(self) -> None:
        if self._wanted is None and not self._batches_since_step:
            self.latest = {**random_state(self._adapter), "position": self._position,
                           "epoch": self._epoch, "generators": self._generators}

    def mark_end_of_loop(self) -> None:
        if self._position is not None and self._epoch is None and self.latest["epoch"] is not None:
            self.mark()

    def end_step(self) -> None:
        self._wanted, self._batches_since_step = None, 0
        self.mark()

    def go_to(self, mark: Mark) -> None:
        set_random_state(self._adapter, mark)
        self.latest, self._wanted = mark, mark if mark["position"] else None

    def batches(self, loader: Iterable[Any], epochs: int | None,
                may_go_on: Callable[[], bool]) -> Iterator[Any]:
        """`may_go_on` is asked before each batch is given."""
        call, first = self._calls, 0
        self._calls += 1
        if (wanted := self._wanted) is not None:
            first = wanted["position"][1] if call == wanted["position"][0] else 0
            if call < wanted["position"][0] or (epochs is not None and first >= epochs):
                return
            if call > 0 and self.restore_again is not None:
                self.restore_again()
        self.iterating = True
        try:
            for epoch in itertools.count(first) if epochs is None else range(first, epochs):
                batches, drawn = self._begin_epoch(loader, call, epoch)
                for batch in batches:
                    if not may_go_on():
                        return
                    drawn += 1
                    self._position = call, epoch, drawn
                    self._batches_since_step += 1
                    yield batch
                if not drawn and (epoch > first or epochs is None):
                    raise Error("run.batches: the loader gives no batch in epoch "
                                f"{epoch + 1}. An iterator can be gone through only once")
                self._position, self._epoch = (call, epoch + 1, 0), None
                self._generators = self._states_of(self._adapter.generators(loader))
        finally:
            self.iterating = False

    def _begin_epoch(self, loader: Any, call: int, epoch: int) -> tuple[Iterator[Any], int]:
        """An epoch is resumed by shuffling as it did, and passing the batches that it has had."""
        adapter, wanted, self._wanted = self._adapter, self._wanted, None
        generators = adapter.generators(loader)
        adapter.begin_epoch(loader, epoch)
        if wanted is not None and (call, epoch) != (0, 0) \
                and getattr(loader, "persistent_workers", False):
            iter(loader)  # Only the first epoch draws a seed for them.
        if wanted is None or wanted["epoch"] is None or wanted["position"][:2] != (call, epoch):
            if wanted is not None:
                set_random_state(adapter, wanted)
                self._set_generators(generators, wanted["generators"])
            self._position, self._epoch = (call, epoch, 0), {
                **random_state(adapter), "generators": self._states_of(generators)}
            self.mark()
            return _lazily(loader), 0
        self._position, self._epoch = wanted["position"], wanted["epoch"]
        set_random_state(adapter, wanted["epoch"])
        self._set_generators(generators, wanted["epoch"]["generators"])
        batches = _lazily(loader)
        drawn = sum(1 for _ in itertools.islice(batches, wanted["position"][2]))
        set_random_state(adapter, wanted)
        return batches, drawn

    def _states_of(self, generators: Iterable[Any]) -> tuple[Any, dict[str, Any]]:
        packed, tensors = pack([each.get_state() for each in generators], self._adapter, "loader")
        return packed, {name: (each.dtype, list(each.shape), bytes(each.read()))
                        for name, each in tensors.items()}

    def _set_generators(self, generators: Iterable[Any], states: Any) -> None:
        tensors = {name: Stored(dtype, shape, bytearray(data).copy)
                   for name, (dtype, shape, data) in states[1].items()}
        for each, state in zip(generators, unpack(states[0], tensors, self._adapter)):
            each.set_state(state)


def _lazily(loader: Iterable[Any]) -> Iterator[Any]:
    """Making a loader's iterator draws random numbers, which belong to the epoch's first step."""
    yield from loader
