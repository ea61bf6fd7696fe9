"""What happens around a script's steps: news for the adapter, checkpoints, signals, the end."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any

from thaw._adapter import Adapter, NotFinite, Step
from thaw._core import Error, Script
from thaw._keeper import Keeper
from thaw._lender import Lender
from thaw._messages import warn
from thaw._ranks import Ranks
from thaw._signals import Signals

if TYPE_CHECKING:
    from thaw._core import Options, Outline, Plan


class _Moment(Enum):
    """Requests are served only at a step's end, since elsewhere the script may be within a forward
    pass, or have gradients off for a validation, and a trial would be so too."""

    END = auto()
    HALTED = auto()  # In place of the end of a step whose update was not made.
    BETWEEN = auto()
    BEGINNING = auto()
    WITHIN = auto()


@dataclass
class Start:
    """Where a run begins if the script has its state already, and Thaw restores none."""

    step: int | None = None
    bookmark: str | None = None  # It has the step, and the steering there.
    left: Outline | None = None  # The model as this process's last fit left it.
    done: str | None = None  # The checkpoint at the end of this fit, if it is over already.


class Course:
    """With several processes, rank 0 holds the session and tells the others its news at two points
    that all of them pass: the end of a step, and the start of the next. So commands, validation and
    saving may come on every rank or on rank 0 alone.
    """

    def __init__(self, adapter: Adapter, options: Options, keep: Mapping[str, Any]) -> None:
        self.adapter, self._options = adapter, options
        self.ranks = Ranks(adapter)
        self.keeper = Keeper(adapter, self.ranks, keep)
        self.lender = Lender(adapter, self.ranks, self.keeper.keep, self._steer_as_before,
                             lambda: bool(self.signals.held))
        self.ranks.offer(self.keeper.restore)
        self.script: Script | None = None
        self.plan: Plan | None = None
        self.folder = ""
        self.steps_done = 0
        self.finished = False
        self.closed = False
        self.logged: dict[str, float] = {}
        self.own_flags: Sequence[bool] | None = None
        self._process = os.getpid()
        self._idle = False  # The fit is over, and the run is not opened.
        self._busy = 0  # Within the session, which a signal must not enter again.
        self._recording = False  # The adapter has ended a step that the session has not.
        self._caught_up = True
        self._late: tuple[int, bool] | None = None  # The step, and whether a signal waits.
        self._postponed: list[Callable[[], object]] = []
        self._step_began: float | None = None
        self.signals = Signals(self._secure_now)

    def open(self, start: Start) -> None:
        if start.done is not None:
            self.folder = self.keeper.folder = os.path.abspath(self._options["out"] or "")
            checkpoint = self.keeper.restore(start.done, verified=False)
            self.steps_done, self._idle = checkpoint["step"], True
            self._obey(checkpoint["plan"], True)
            return
        self.folder, self.steps_done, file = self._lead(self._open, start)
        self.keeper.folder = self.folder
        if file is not None:
            self.keeper.restore(file, "all" if start == Start() else "keep")
            self.keeper.place.restore_again = partial(self._restore_again, file)
        if self.adapter.ranks > 1:
            self._caught_up = False
            self.keeper.hear(self.adapter.gather(self.keeper.news()))
            self.adapter.before_each_step(self.catch_up)
        self._attend(_Moment.BETWEEN)

    def remodel(self) -> None:
        """Opens the run again where it is, with the adapter's present outline."""
        def reopen() -> None:
            assert self.script is not None
            bookmark = self.script.bookmark()
            self.script.close(False)
            self._options["out"], self._options["schedule"] = self.folder, None
            self._open(Start(bookmark=bookmark, left=self.adapter.outline()))

        self.own_flags = None
        self._lead(reopen)
        self._attend(_Moment.BETWEEN)

    def step(self) -> None:
        if self.adapter.ranks > 1 and not self._caught_up:
            self._attend(_Moment.WITHIN)
        self._caught_up = False
        intact, self._recording = self.adapter.intact(), True
        try:
            step = self.adapter.end_step()
        except Error as error:
            # A step that fails before any update has left the weights as the last step did.
            self._recording, self.logged = not intact, {}
            if not (isinstance(error, NotFinite) and self._wait_for_help(str(error))):
                raise
            return
        if self.finished:
            self._recording = False
            self._postponed.clear()
            self.signals.deliver()
            return
        signalled = self._end(step, together=True)
        self._attend(_Moment.END, step, signalled)
        if step.remodel and not self.finished:
            self.remodel()
        self._step_began = time.monotonic()

    def catch_up(self, last: bool = True) -> None:
        """Before a step, and perhaps again within it. Unless it is the `last` call before the first
        pass, the script may yet send a command."""
        if (self.adapter.ranks > 1 or self._late) and not (self._caught_up or self.lender.busy):
            self._caught_up = last
            self._attend(_Moment.WITHIN if self.adapter.stepping() else _Moment.BEGINNING)

    def between_steps(self, act: Callable[[Script], Any]) -> Any:
        """Does it on rank 0, now or at the end of the step that has begun."""
        if self.script is None:
            return None
        if self.adapter.stepping():
            self._postponed.append(partial(act, self.script))
            return None
        self._busy += 1
        try:
            self.tell_flags()
            result = act(self.script)
            if not self.adapter.sharded and self.script.checkpoint_due(timed=False):
                self.script.write_checkpoints()
        finally:
            self._busy -= 1
        if self.adapter.ranks == 1:
            self._attend(_Moment.BETWEEN)
        return result

    def ask(self, question: Callable[[Script], Any]) -> Any:
        """A trial or a probe, for which every rank calls."""
        def answer() -> Any:
            if self.script is None:
                raise Error("this fit was finished before, so there is no step to try")
            self.tell_flags()
            return question(self.script)

        self._attend(_Moment.BETWEEN)
        try:
            return self._lead(answer)
        finally:
            self._attend(_Moment.BETWEEN)

    def tell_flags(self) -> None:
        if self.script is not None and (flags := self.adapter.own_flags()) is not None:
            self.script.follow_flags(flags)

    def close(self, checkpoint: bool = True, together: bool = False,
              last: Callable[[Script], None] | None = None) -> None:
        """`together` says that all ranks close now. `last` is called while the run is whole."""
        if self.closed or os.getpid() != self._process:
            return
        self.closed = True
        if sys.exc_info()[1] is None and not hasattr(sys, "last_value"):
            self.keeper.place.mark_end_of_loop()
        checkpoint = checkpoint and not self.keeper.place.behind
        self._busy += 1
        try:
            if checkpoint and self.script and not (self._recording or self.finished) \
                    and self.adapter.completed():
                self._recording = True
                step = self.adapter.end_step()
                self._end(step, together=False)
                self._record(step)
                checkpoint = self.adapter.ranks == 1  # The others' places are a step old.
        finally:
            whole = checkpoint and not self._recording and self.adapter.intact()
            try:
                if together and self.adapter.sharded and not self._idle:
                    self.ranks.lead(self._close, whole, last)
                else:
                    self._close(whole and not self.adapter.sharded, last)
            finally:
                try:
                    self.adapter.close()
                finally:
                    self.signals.close()

    def _lead(self, work: Callable[..., Any], *arguments: Any) -> Any:
        self._busy += 1
        try:
            return self.ranks.lead(work, *arguments)
        finally:
            self._busy -= 1

    def _open(self, start: Start) -> tuple[str, int, str | None]:
        script = self.script = Script(self, self._options, self.adapter.outline(), start.step,
                                      start.bookmark, start.left)
        self.keeper.folder = script.folder
        self.keeper.drop_sequel(unless_of=script.steps_done)
        if (lent := self.lender.lent) is not None:
            script.lend(lent.validate is not None)
        if self.adapter.sharded and not script.resumed and self._options["checkpoints"]:
            script.want_checkpoint(saved=True)  # The first one was made before there was a folder.
        wanted = script.resumed and (start == Start() or self.keeper.keep and start.left is None)
        return script.folder, script.steps_done, script.checkpoint() if wanted else None

    def _close(self, checkpoint: bool, last: Callable[[Script], None] | None) -> None:
        script, self.script = self.script, None
        if script is not None:
            try:
                if last is not None:
                    last(script)
            finally:
                script.close(checkpoint)
            for text in script.warnings():
                warn(text)

    def _end(self, step: Step, together: bool) -> bool:
        """Marks every rank's place. Returns whether one of them holds a signal."""
        keeper, signalled = self.keeper, bool(self.signals.held)
        if self._step_began is not None:  # The first step may include compiling.
            self.signals.slowest = max(self.signals.slowest, time.monotonic() - self._step_began)
        self.own_flags = self.own_flags if step.frozen is None else step.frozen
        before = keeper.place.latest
        if self.adapter.ranks > 1 and together:
            late = keeper.news()
            keeper.place.end_step()
            told = self.adapter.gather((late, keeper.news(), signalled))
            keeper.hear([each[0] for each in told])
            keeper.follow_up(self.steps_done, before, step.sequel)
            keeper.hear([each[1] for each in told])
            signalled = any(each[2] for each in told)
        else:
            keeper.place.end_step()
            keeper.follow_up(self.steps_done, before, step.sequel)
        self.steps_done += 1
        return signalled

    def _record(self, step: Step) -> None:
        assert self.script is not None
        logged, self.logged = self.logged, {}
        try:
            self.script.finish_step(step, logged)
        finally:
            self.steps_done = self.script.steps_done
        self._recording = False
        while self._postponed:
            self._postponed.pop(0)()

    def _attend(self, moment: _Moment, step: Step | None = None, signalled: bool = False) -> None:
        """Ranks hear of each wait, so that a long pause never runs into their time-out."""
        while not self._idle and (news := self._lead(self._news, moment, step, signalled)):
            self._recording, step, signalled = False, None, False
            if "plan" in news:
                self._obey(news["plan"], news["finished"])
            if "deliver" in news:
                self.signals.deliver()
            if "wait" not in news or moment is _Moment.HALTED:
                break
            time.sleep(news["wait"] if self.script is not None else 0)
        self._recording = False

    def _news(self, moment: _Moment, step: Step | None, signalled: bool) -> dict[str, Any] | None:
        script = self.script
        assert script is not None
        if step is not None:
            self._record(step)
        news: dict[str, Any] = {}
        whole = moment is not _Moment.WITHIN
        if whole and script.checkpoint_due(timed=False):
            script.write_checkpoints()
        if moment in (_Moment.END, _Moment.HALTED):
            if seconds := script.attend():
                news["wait"] = seconds
        elif whole:
            script.apply_due()
        if told := script.news(whole):
            plan, finished, trace, restore, texts = told
            if plan is not None:
                news.update(plan=plan, finished=finished)
            if restore is not None:
                self.ranks.everywhere(self.keeper.restore, restore, "weights")
                script.secure()
            if trace:
                self.adapter.trace_next_step()
            for text in texts:
                warn(text)
        signalled = signalled or bool(self.signals.held)
        if whole and (signalled or self._late or script.checkpoint_due(timed=True)):
            resting = moment is _Moment.BEGINNING or script.paused or script.finished
            if self._checkpoint(signalled, resting):
                news["deliver"] = True
        return news or None

    def _checkpoint(self, signalled: bool, resting: bool) -> bool:
        """A resumed loop begins with a step, so the state is best taken just before one: after the
        loop's validation and its schedulers. Returns whether a signal may now take its course."""
        script = self.script
        assert script is not None
        step, was_signalled = self._late or (self.steps_done, False)
        signalled = signalled or was_signalled
        waits = not resting and step == self.steps_done and (
            self._late is not None or self.adapter.ranks > 1 or self.keeper.place.iterating
            or self.adapter.before_next_step(self.catch_up))
        self._late = (step, signalled) if waits else None
        if self.adapter.ranks == 1:
            self._caught_up = not waits
        if signalled and not (waits and was_signalled):
            script.secure()  # At once as well: the process may be killed before its next step.
        elif not waits:
            script.write_checkpoints()
        return signalled and not waits

    def _secure_now(self) -> bool:
        if self._busy or self._recording or self.adapter.stepping() or not self.adapter.intact():
            return self.closed
        if self.script is not None and not (self.adapter.sharded or self.keeper.place.behind):
            self.script.secure()
        return True

    def _wait_for_help(self, problem: str) -> bool:
        """Pauses if a window is watching. False if none is, or once it has gone."""
        def pause() -> bool:
            return self.script is not None and self.script.pause_at(problem)

        def helped() -> bool | None:
            assert self.script is not None
            if self.script.finished or not self.script.paused:
                return True
            return None if self.script.watched else False

        if not self._lead(pause):
            return False
        self.keeper.place.end_step()
        while (result := self._lead(helped)) is None:
            self._attend(_Moment.HALTED)
            time.sleep(0.025)
        return bool(result)

    def _restore_again(self, file: str) -> None:
        self.keeper.restore(file)
        self._steer_as_before()

    def _obey(self, plan: Plan, finished: bool) -> None:
        self.plan, self.finished = plan, finished
        self.adapter.obey(plan)

    def _steer_as_before(self) -> None:
        if self.plan is not None:
            self.adapter.obey(self.plan)
