"""The schedulers and gradient scalers around the optimizers. The collector is asked for them, which
takes a tenth of a second in a large process, so it is asked only when there can be news."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from thaw._torch.hooks import instances
from thaw._torch.optimizers import Objective
from thaw._torch.rates import Rates, without_tensors
from thaw._torch.scalers import Scalers
from thaw._torch.tree import Tree

_MOST_SEARCHES = 8  # A script that sets its rates by hand has no scheduler to be found.


class Surroundings:
    def __init__(self, objectives: Sequence[Objective], tree: Tree) -> None:
        self.rates = {each.name: Rates(each, tree) for each in objectives}
        self.scalers = Scalers()
        self.has_begun = False
        self._searches = 0
        self._sequel: Mapping[str, Any] | None = None
        self._seeks_scaler = False
        # A loop may step a scheduler after `run.step`, and so after a checkpoint. If the process
        # ends there, how regularly it did so tells whether a resume has to make up for it.
        self._at_end: list[int] = []
        self._late: list[int] = []  # The places of the schedulers that were last stepped so.
        self._since = self._period = 0  # The steps since then, and before then since the last.
        self._take(self._search() if any("initial_lr" in each.lead for each in objectives) else [])

    def before_pass(self) -> None:
        if self._seeks_scaler and self.scalers.waiting:
            self._take(self._search())
        self._seeks_scaler = False

    def before_backward(self) -> None:
        """At a step's first. By then the script has made all that it needs."""
        if not self.has_begun:
            self._begin()
        elif self._at_end and (positions := self._positions()) != self._at_end:
            self._late = [place for place, (was, now) in enumerate(zip(self._at_end, positions))
                          if was != now]
            self._since, self._period, self._at_end = 0, self._since, []

    def end_step(self) -> None:
        self._since += 1
        self._at_end = self._positions()

    def knows_habits(self) -> bool:
        """Whether it has been seen where in the loop each scheduler is stepped."""
        return all(position > 0 for position in self._positions())

    def capture(self, is_final: bool) -> dict[str, Any]:
        """`is_final` says that the next step is about to begin, so this is its own sequel."""
        if self.has_begun and self._searches < _MOST_SEARCHES and not all(
                each.is_explained() for each in self.rates.values()):
            self._take(self._search())
        return {"rates": {name: each.capture() for name, each in self.rates.items()},
                "scalers": self.scalers.capture(),
                "sequel": self.sequel() if is_final and self.has_begun else self._sequel,
                "habit": [self._late, self._since, self._period, self._at_end]}

    def sequel(self) -> Any:
        return without_tensors({name: each.capture() for name, each in self.rates.items()})

    def restore(self, saved: Mapping[str, Any], sequel: Mapping[str, Any] | None,
                objectives: Sequence[str]) -> None:
        self.scalers.waiting = list(saved["scalers"])
        self._take(self._search())
        self._sequel, self._seeks_scaler = sequel or saved["sequel"], True
        self._late, self._since, self._period, self._at_end = saved["habit"]
        for name in objectives:
            self.rates[name].restore(saved["rates"][name])

    def set_aside(self) -> Callable[[], None]:
        if not self.has_begun:
            self._begin()
        ways_back = [self.scalers.set_aside(), *(each.set_aside() for each in self.rates.values())]
        habit = self._late, self._since, self._period, self._at_end

        def put_back() -> None:
            self._late, self._since, self._period, self._at_end = habit
            for way in ways_back:
                way()
        return put_back

    def _begin(self) -> None:
        self.before_pass()
        self.has_begun = True
        self.scalers.begin()
        self._take(self._search())
        sequel, self._sequel = self._sequel or {}, None
        for name, rates in self.rates.items():
            rates.go_on(sequel.get(name))
        if self._since == self._period and self._positions() == self._at_end and not sequel:
            for place, scheduler in enumerate(self._schedulers()):
                if place in self._late and not isinstance(scheduler, ReduceLROnPlateau):
                    with warnings.catch_warnings():  # Of a step before the optimizer's first.
                        warnings.simplefilter("ignore")
                        scheduler.step()
        self.before_backward()

    def _schedulers(self) -> list[Any]:
        return [each for rates in self.rates.values() for each in rates.schedulers]

    def _positions(self) -> list[int]:
        return [getattr(each, "last_epoch", 0) for each in self._schedulers()]

    def _search(self) -> list[Any]:
        self._searches += 1
        return instances(LRScheduler, torch.amp.GradScaler)

    def _take(self, found: Sequence[Any]) -> None:
        for rates in self.rates.values():
            rates.take([each for each in found if isinstance(each, LRScheduler)])
        self.scalers.take([each for each in found if isinstance(each, torch.amp.GradScaler)])
