"""Where a `fit` is: its epoch and batch, and what its metrics and stock callbacks have gathered."""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping
from typing import Any

import keras

from thaw._keras import private
from thaw._messages import warn

_STOCK = (keras.callbacks.EarlyStopping, keras.callbacks.ReduceLROnPlateau,
          keras.callbacks.ModelCheckpoint, keras.callbacks.History)
_GATHERED = ("best", "best_epoch", "best_weights", "wait", "cooldown_counter", "stopped_epoch",
             "history", "epoch")
_MOST_WINDING = 120.0  # Seconds.


class Progress:
    def __init__(self, fit: Mapping[str, Any]) -> None:
        """`fit` has the local names of Keras's."""
        self._model, self._data = fit["self"], fit["epoch_iterator"]
        private.require(self._data, private.EPOCH_ITERATOR)
        self.batch_spec = self._data._distributed_dataset.element_spec
        self._first_epoch = fit["initial_epoch"]
        self._endless = fit["steps_per_epoch"] is not None
        self._stock = [one for one in fit["callbacks"].callbacks if isinstance(one, _STOCK)]
        self.rates: list[Any] = []
        self.logs: Mapping[str, Any] = {}
        # "begun": the callbacks have had the epoch's beginning. "over": one has stopped the fit.
        self.place = {"epoch": self._first_epoch, "batch": 0, "begun": False, "over": False,
                      "batches": self._data.num_batches}
        self._held: dict[str, Any] | None = None
        self.resumed: dict[str, Any] | None = None  # Until all of it has been put in its place.

    def state(self) -> dict[str, Any]:
        return self.resumed or self._held or {
            "place": dict(self.place),
            "rates": [rate.numpy() for rate in self.rates],
            "metrics": [one.numpy() for one in self._model.metrics_variables],
            "logs": {name: keras.ops.convert_to_numpy(one) for name, one in self.logs.items()},
            "callbacks": [[type(one).__name__, {
                name: copy.copy(value) if name != "history" else
                {key: list(each) for key, each in value.items()}
                for name, value in vars(one).items() if name in _GATHERED}] for one in self._stock]}

    def hold(self) -> None:
        """The callbacks are about to be called, and a resume has all of that or none."""
        self._held = self.state()

    def move(self, **place: Any) -> None:
        self.place.update(place)
        self._held = None

    def go_to(self, state: dict[str, Any]) -> None:
        if state["place"]["batches"] == self.place["batches"]:
            self.resumed, self.place = state, dict(state["place"])
        else:
            warn(f"An epoch had {state['place']['batches']} batches and now has "
                 f"{self.place['batches']}, so fit goes on at the beginning of one")
            self.place.update(epoch=state["place"]["epoch"], over=state["place"]["over"])
            self.resumed = {**state, "place": dict(self.place)}

    def put_back(self, metrics: bool = False) -> None:
        """Callbacks clear themselves when training begins, and metrics when an epoch does."""
        state = self.resumed or {}
        for rate, value in zip(self.rates, state.get("rates", ())):
            rate.assign(value)
        saved = list(state.get("callbacks", ()))
        for callback in self._stock:
            if entry := next((one for one in saved if one[0] == type(callback).__name__), None):
                saved = [one for one in saved if one is not entry]
                vars(callback).update(entry[1])
        variables = self._model.metrics_variables
        if metrics and [tuple(one.shape) for one in variables] == [
                one.shape for one in state.get("metrics", ())]:
            for variable, value in zip(variables, state["metrics"]):
                variable.assign(value)
        self.logs = state.get("logs", {})

    def wind(self) -> None:
        """Draws the batches of the epochs that are done, since nothing else tells their shuffling
        where it was. Once that takes too long, one batch of each epoch has to do."""
        deadline, hurried = time.monotonic() + _MOST_WINDING, False
        for _ in range(self._first_epoch, self.place["epoch"]):
            with self._data.catch_stop_iteration():
                for number, (*_, batches) in enumerate(self._data):
                    hurried = hurried or time.monotonic() > deadline
                    if hurried and number and self.place["batches"] is None:
                        break
                    for _ in range(0 if hurried and number else self._model.steps_per_execution):
                        if next(batches, None) is None and self.place["batches"] is None:
                            raise StopIteration
        if hurried and self._endless:
            warn("Passing over the batches that are done took too long, so the data goes on at "
                 "another place than in an unbroken run")
