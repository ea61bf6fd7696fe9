"""Takes the steps of trials and probes with the script's own code, and leaves no trace."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from thaw._adapter import Adapter, NotFinite, Step
from thaw._chance import random_state, seed_all, set_random_state
from thaw._core import Error
from thaw._messages import numbers
from thaw._ranks import Ranks

if TYPE_CHECKING:
    from thaw._core import Plan


class Lent(NamedTuple):
    step: Callable[[Any], object]
    batches: Callable[[int], Iterable[Any]]
    validate: Callable[[], Mapping[str, Any]] | None


class Lender:
    """The session calls the public methods on rank 0, and they have every rank follow."""

    def __init__(self, adapter: Adapter, ranks: Ranks, keep: Mapping[str, Any],
                 steer_as_before: Callable[[], None], interrupted: Callable[[], bool]) -> None:
        self._adapter, self._ranks, self._keep = adapter, ranks, keep
        self._steer_as_before, self._interrupted = steer_as_before, interrupted
        self.lent: Lent | None = None
        self._put_back: Callable[[], None] | None = None
        self._batches: Iterator[Any] = iter(())
        ranks.offer(self._set_aside, self._begin, self._step, self._validate, self._give_back,
                    self._probe)

    @property
    def busy(self) -> bool:
        return self._put_back is not None

    def set_aside(self, variables: Sequence[int]) -> None:
        self._ranks.everywhere(self._set_aside, variables)

    def begin(self, seed: int) -> None:
        self._ranks.everywhere(self._begin, seed)

    def step(self, plan: Plan | None) -> Step | str:
        """The text says what was not finite."""
        if self._interrupted():
            raise Error("the trial was interrupted")
        steps = self._ranks.everywhere(self._step, plan)
        own: Step = steps[0]
        return next((each for each in steps if isinstance(each, str)), own)

    def validate(self) -> dict[str, float]:
        values: dict[str, float] = self._ranks.everywhere(self._validate)[0]
        return values

    def give_back(self) -> None:
        self._ranks.everywhere(self._give_back)

    def probe(self, variables: Sequence[int]) -> Mapping[int, float]:
        try:
            self.set_aside(())
            self.begin(0)
            norms: Mapping[int, float] = self._ranks.everywhere(self._probe, variables)[0]
            return norms
        finally:
            self.give_back()

    def _set_aside(self, variables: Sequence[int]) -> None:
        def put_back() -> None:
            framework()
            for name, state in kept.items():
                self._keep[name].load_state_dict(copy.deepcopy(state))
            set_random_state(self._adapter, chance)

        chance = random_state(self._adapter)
        kept = {name: copy.deepcopy(each.state_dict()) for name, each in self._keep.items()}
        framework = self._adapter.set_aside(variables)
        self._put_back = put_back

    def _begin(self, seed: int) -> None:
        """The first seed goes on with the run's own random numbers."""
        assert self._put_back is not None
        self._put_back()
        self._steer_as_before()
        if seed > 0:
            seed_all(self._adapter, seed * self._adapter.ranks + self._adapter.rank)
        self._batches = self._batches_of(seed)

    def _batches_of(self, seed: int) -> Iterator[Any]:
        """A trial that outlasts them gets them again."""
        assert self.lent is not None
        while True:
            empty = True
            for batch in self.lent.batches(seed):
                empty = False
                yield batch
            if empty:
                raise Error(f"run.allow_trials: batches({seed}) gives no batch. It must give them "
                            "anew at each call")

    def _step(self, plan: Plan | None) -> Step | str | None:
        assert self.lent is not None
        if plan is not None:
            self._adapter.obey(plan)
        try:
            self.lent.step(next(self._batches))
            step = self._adapter.end_step()
        except NotFinite as error:
            return str(error)
        return step if self._adapter.rank == 0 else None

    def _validate(self) -> dict[str, float]:
        """It draws no number that a step would have had, so that measuring changes no branch."""
        assert self.lent is not None and self.lent.validate is not None
        chance = random_state(self._adapter)
        values = self.lent.validate()
        set_random_state(self._adapter, chance)
        if not isinstance(values, Mapping):
            raise Error("run.allow_trials: validate() must return a dict of values, and gave a "
                        + type(values).__name__)
        return numbers(values, "run.allow_trials: validate()")

    def _probe(self, variables: Sequence[int]) -> dict[int, float]:
        assert self.lent is not None
        return dict(self._adapter.probe(variables, partial(self.lent.step, next(self._batches))))

    def _give_back(self) -> None:
        self._batches = iter(())
        if self._put_back is not None:
            try:
                self._put_back()
                self._steer_as_before()
            finally:
                self._put_back = None
