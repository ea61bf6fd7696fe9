"""The script's gradient scalers, which it never shows to Thaw."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from torch.optim import Optimizer

from thaw._torch import private
from thaw._torch.hooks import wrap

_SETTINGS = {"growth_factor", "backoff_factor", "growth_interval"}


class Scalers:
    def __init__(self) -> None:
        self.waiting: list[Mapping[str, Any]] = []  # Restored states that have no scaler yet.
        self._loaded: list[Any] = []
        self._candidates: list[Any] = []
        self._own: list[Any] = []  # In the order in which they first stepped an optimizer.
        self._unwrap: dict[int, Callable[[], None]] = {}

    def take(self, candidates: Sequence[Any]) -> None:
        """One restored state goes to whichever may be the script's, as it may make that one later.
        Several go to the scalers in the order in which those are used."""
        self._candidates = [each for each in candidates if each.is_enabled()]
        if len(self.waiting) == 1 and not self._own:
            unused = [each for each in self._candidates if not private.has_scaled(each)]
            for each in unused or self._candidates[:len(self._candidates) == 1]:
                each.load_state_dict({**each.state_dict(), **self.waiting[0]})
                self._loaded.append(each)
            return
        for each in self._candidates if self.waiting else ():
            if id(each) not in self._unwrap:
                self._unwrap[id(each)] = wrap(each, "scale", partial(self._first_use, each))

    def begin(self) -> None:
        """At the first backward pass, by when the script has used its own."""
        if self._loaded:
            self._own = (list(filter(private.has_scaled, self._loaded)) or self._loaded)[-1:]
            self.waiting, self._loaded = [], []

    def any_in_use(self) -> bool:
        return any(map(private.has_scaled, self._candidates))

    def stepping(self, optimizer: Optimizer) -> Any:
        for each in self._candidates:
            if private.is_stepping(each, optimizer):
                if each not in self._own:
                    self._own.append(each)
                return each
        return None

    def capture(self) -> list[Mapping[str, Any]]:
        """Until a first update is made, the scaler that skips them has not shown itself."""
        used = list(filter(private.has_scaled, self._candidates))
        own = self._own or (used if len(used) == 1 and not self.waiting else [])
        states = [each.state_dict() for each in own]
        return [{key: each[key] for key in each if key not in _SETTINGS}
                for each in [*states, *self.waiting]]

    def set_aside(self) -> Callable[[], None]:
        states = [(each, each.state_dict()) for each in self._candidates]

        def put_back() -> None:
            for scaler, state in states:
                if private.has_scaled(scaler):
                    scaler.update(float(state["scale"]))  # It forgets a step that was broken off.
                scaler.load_state_dict(state)
        return put_back

    def close(self) -> None:
        while self._unwrap:
            self._unwrap.popitem()[1]()

    def _first_use(self, scaler: Any, original: Callable[..., Any], outputs: Any) -> Any:
        if self.waiting and scaler not in self._own:
            scaler.load_state_dict({**scaler.state_dict(), **self.waiting.pop(0)})
            self._own.append(scaler)
        if not self.waiting:
            self.close()
        return original(outputs)
