"""The runs that this process has made, for a second fit or a notebook's cell that is run again."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from thaw._course import Start
from thaw._messages import warn
from thaw._run import Run

if TYPE_CHECKING:
    from thaw._core import Outline


@dataclass
class Earlier:
    """Of a closed run it holds nothing that would keep the model in memory."""

    model: weakref.ref[Any]
    asked: str | None  # The folder that the script named, which may have been taken.
    folder: str
    close: Callable[[], None] | None = None
    bookmark: str = ""
    left: Outline | None = None
    fit: int = 0  # How many fits came before it.
    complete: bool = False  # Whether its fit came to its end.
    skipped: bool = False  # Whether an earlier process had done that fit.

    def differs_from(self, outline: Outline) -> bool:
        """Whether the script has other variables or optimizers now, which no checkpoint fits."""
        def parts(of: Outline) -> list[object]:
            return [*((each["name"], list(each["shape"])) for each in of["variables"]),
                    *((each["name"], each["optimizer"]) for each in of["objectives"])]

        return self.left is not None and parts(self.left) != parts(outline)

    def going_on(self) -> Start:
        return Start(bookmark=self.bookmark or None, left=self.left)


_runs: list[Earlier] = []


def remember(run: Run, out: str | os.PathLike[str] | None, close: Callable[[], None]) -> Earlier:
    def closed(bookmark: str, left: Outline | None) -> None:
        entry.close, entry.bookmark, entry.left = None, bookmark, left

    entry = Earlier(weakref.ref(run._adapter.model), _real(out), os.path.realpath(run.folder),
                    close)
    run._on_close = closed
    _runs[:] = [*(each for each in _runs if each.folder != entry.folder), entry]
    return entry


def clear_the_way(model: Any, out: str | os.PathLike[str] | None) -> tuple[Earlier | None, bool]:
    """Closes what steers the model or writes the folder. Returns the latest run that was given
    this folder, if it is still there, and whether that was open."""
    own = [each for each in _runs if out is not None and _real(out) in (each.asked, each.folder)]
    was_open = bool(own and own[-1].close)
    for each in list(_runs):
        if each.close and (each.model() is model or any(each is other for other in own)):
            each.close()
    return (own[-1], was_open) if own and holds_a_run(own[-1].folder) else (None, False)


def holds_a_run(out: str | os.PathLike[str] | None) -> bool:
    return out is not None and os.path.exists(os.path.join(out, "run.json"))


def is_interactive() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(sys, "ps1") or ipython is not None and ipython.get_ipython() is not None


def beside(out: str | os.PathLike[str]) -> str:
    """A folder for a new run, in place of one that holds a run of another model."""
    stem, number = os.path.normpath(out), 2
    while os.path.exists(folder := f"{stem}-{number}"):
        number += 1
    warn(f"{stem} holds a run already, so this one is written to {folder}. With resume=True it "
         "would go on with that run")
    return folder


def _real(out: str | os.PathLike[str] | None) -> str | None:
    return None if out is None else os.path.realpath(out)


os.register_at_fork(after_in_child=_runs.clear)
