"""What the `Steer` callbacks of all trainers have in common."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from thaw import _earlier
from thaw._adapter import Adapter
from thaw._core import Error, Script
from thaw._course import Start
from thaw._earlier import Earlier
from thaw._keeper import write_json
from thaw._messages import warn
from thaw._run import Run

_FITS = "fits.json"


class TrainerState(NamedTuple):
    """What a trainer's own checkpoint said: (0, None) if it starts without one."""

    step: int
    bookmark: str | None


class _Fit(TypedDict):
    first: int  # The steps that were done before it.
    length: int | None
    end: str | None  # Once it is over: the name of the checkpoint of its last step.


class Steering:
    """A run may have several fits. The run's folder lists them, so that a script which is started
    again passes over those that it has done."""

    def __init__(self, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None, losses: Sequence[str] = (),
                 checkpoints: bool | float = True, keep: Mapping[str, Any] | None = None,
                 settings: Mapping[str, Any] | None = None) -> None:
        """The arguments are those of `thaw.attach`."""
        self.__out, self.__window, self.__resume = out, window, resume
        self.__options: dict[str, Any] = {"schedule": schedule, "name": name, "losses": losses,
                                          "checkpoints": checkpoints, "keep": keep,
                                          "settings": settings}
        self.__run: Run | None = None
        self.__entry: Earlier | None = None
        self.__fits: list[_Fit] = []

    @property
    def run(self) -> Run:
        """For `run.loss` within a training step, `run.send` and the rest."""
        if self.__run is None:
            raise Error("Steer.run: there is no run before training has begun")
        return self.__run

    @property
    def _is_open(self) -> bool:
        return self.__entry is not None and self.__entry.close is not None

    @property
    def _signalled(self) -> bool:
        """Whether SIGTERM or Ctrl+C is being held back."""
        return self._is_open and bool(self.run._course.signals.held)

    def _make_way(self, model: Any) -> None:
        """Closes the runs of this model and this folder. It comes before an adapter is made."""
        self._end(complete=False)
        _earlier.clear_the_way(model, self.__out)

    def _begin(self, adapter: Adapter, *, length: int | None = None,
               trainer: TrainerState | None = None) -> Run:
        """`length` is the fit's, in any unit. Given `trainer`, the trainer owns the state."""
        self._end(complete=False)
        own = self.__entry if self.__entry and self.__entry.model() is adapter.model else None
        out = own.folder if own else self.__out
        earlier = _earlier.clear_the_way(adapter.model, out)[0]
        same = earlier if earlier and earlier.model() is adapter.model else None
        resume = self.__resume or same is not None
        if out is not None and not resume and adapter.rank == 0 and _earlier.holds_a_run(out) \
                and _earlier.is_interactive():
            out = _earlier.beside(out)
        out = same.folder if same else out
        number, start = adapter.share(
            self.__find_start(out if resume else None, same, length, trainer)
            if adapter.rank == 0 else None)
        run = self.__run = Run(adapter, out, window=self.__window and same is None, resume=resume,
                               start=start, **self.__options)
        entry = self.__entry = _earlier.remember(run, self.__out, self.close)
        entry.fit, entry.skipped = number, start.done is not None
        if adapter.rank == 0 and not entry.skipped:
            first = self.__fits[number]["first"] if number < len(self.__fits) else \
                run.steps_done - (trainer.step if trainer and same is None else 0)
            self.__fits[number:] = [{"first": max(first, 0), "length": length, "end": None}]
            write_json(Path(run.folder, _FITS), self.__fits)
        return run

    def _end(self, complete: bool) -> None:
        """`complete` says that the fit came to its own end, perhaps early."""
        def note_the_end(script: Script) -> None:
            if complete and self.__options["checkpoints"] and not script.stopped_by_hand:
                file = script.want_checkpoint(saved=True)
                script.write_checkpoints()
                self.__fits[-1]["end"] = os.path.basename(file)
                write_json(Path(script.folder, _FITS), self.__fits)

        if self.__entry is not None and self._is_open:
            self.__entry.complete = complete
            self.run._close(together=complete, last=note_the_end)

    def close(self) -> None:
        """Ends the run, as the end of training does. Useful after the trainer has raised."""
        self._end(complete=False)

    def __find_start(self, folder: str | os.PathLike[str] | None, earlier: Earlier | None,
                     length: int | None, trainer: TrainerState | None) -> tuple[int, Start]:
        """Returns the fit's number too."""
        try:
            fits = json.loads(Path(folder, _FITS).read_bytes()) if folder is not None else []
        except (OSError, ValueError):
            fits = []
        self.__fits = fits
        number = earlier.fit + (earlier.complete or earlier.skipped) if earlier else 0
        number = min(number, len(fits))
        fit = fits[number] if number < len(fits) else None
        left = earlier.left if earlier else None
        if trainer is not None and trainer.bookmark:
            return number, Start(bookmark=trainer.bookmark,
                                 left=left if earlier and not earlier.skipped else None)
        if earlier and not earlier.skipped and (earlier.complete or trainer is None):
            return number, earlier.going_on()
        if folder is not None and fit and fit["end"] and not (trainer and trainer.step) and (
                number + 1 < len(fits) or (length or 0) <= (fit["length"] or length or 0)):
            if (end := Path(folder, "checkpoints", fit["end"])).exists():
                warn(f"{folder} has finished this fit before, so the model gets the state of its "
                     "end and is not trained again")
                return number, Start(done=str(end))
        if earlier and fit is None:
            return number, Start(left=left)
        if trainer is not None:
            return number, Start(step=(fit["first"] if fit else 0) + trainer.step,
                                 left=left if earlier and earlier.skipped else None)
        return number, Start()
