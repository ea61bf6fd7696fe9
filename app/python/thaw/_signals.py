"""Holds SIGTERM and Ctrl+C back until a run is between two steps, and has been saved."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

# In seconds, for the next step. A script that has left its loop brings none.
_LEAST_WAIT = 1.0
_MOST_WAIT = {signal.SIGTERM.value: 25.0, signal.SIGINT.value: 5.0}  # Slurm kills after 30.

_open: list[Signals] = []
_before: dict[int, Any] = {}
_held: dict[int, float] = {}  # Since when.
_reminded: set[int] = set()
_delivering: set[int] = set()


class Signals:
    """One for each open run. They share the process's handlers."""

    def __init__(self, secure: Callable[[], bool]) -> None:
        """`secure` is called amid any code, if no step ends. False: it cannot save just now."""
        self.secure = secure
        self.held = _held
        self.slowest = 0.0  # The most seconds from one step's end to the next.
        if threading.current_thread() is threading.main_thread():
            _open.append(self)
            for number in signal.SIGTERM, signal.SIGINT:
                if (before := signal.getsignal(number)) not in (signal.SIG_IGN, None, _hold):
                    _before[number] = before
                    signal.signal(number, _hold)

    def deliver(self) -> None:
        """Once this run is saved: lets what was held do what it would have done."""
        if self in _open and _held:
            for other in _open:
                if other is not self:
                    other.secure()
            for number in list(_held):
                _deliver(number, None)

    def close(self) -> None:
        if self in _open:
            try:
                self.deliver()
            finally:
                _open.remove(self)
                if not _open and threading.current_thread() is threading.main_thread():
                    _give_back()


def _hold(number: int, frame: FrameType | None) -> None:
    reminded = number in _reminded
    _reminded.discard(number)
    if number in _held and reminded:
        waited = time.monotonic() - _held[number]
        saved = all([each.secure() for each in _open])
        patience = min(2 * max((each.slowest for each in _open), default=0), _MOST_WAIT[number])
        if waited >= (patience if saved else _MOST_WAIT[signal.SIGTERM]):
            _deliver(number, frame)
        else:
            _remind(number, patience - waited if saved else _LEAST_WAIT)
    elif not _open or _delivering or (number in _held and number == signal.SIGINT):
        _deliver(number, frame)
    elif number not in _held and not reminded:
        _held[number] = time.monotonic()
        _remind(number, _LEAST_WAIT)


def _remind(number: int, seconds: float) -> None:
    """By the signal itself, since that also ends a sleep or a read in the main thread."""
    def again() -> None:
        if _held.get(number) == since:
            _reminded.add(number)
            signal.pthread_kill(threading.main_thread().ident or 0, number)

    since = _held[number]
    timer = threading.Timer(seconds, again)
    timer.daemon = True
    timer.start()


def _deliver(number: int, frame: FrameType | None) -> None:
    _held.pop(number, None)
    before = _before[number]
    if callable(before):
        if number not in _delivering:  # It may pass the signal on to the handler that it replaced.
            _delivering.add(number)
            try:
                before(number, frame)
            finally:
                _delivering.discard(number)
    else:
        signal.signal(number, before)
        signal.raise_signal(number)


def _give_back() -> None:
    """A handler that the script has set since stays."""
    for number, before in _before.items():
        if signal.getsignal(number) is _hold:
            signal.signal(number, before)


def _leave_child_alone() -> None:
    _open.clear()
    _held.clear()
    _give_back()


os.register_at_fork(after_in_child=_leave_child_alone)
