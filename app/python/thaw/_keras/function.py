"""A tf.function for each set of trained variables."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import update_wrapper, wraps
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from thaw._keras.flow import Flow
from thaw._keras.private import spare_autograph

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter


@dataclass(eq=False)
class Trace:
    """A compiled step, and what the script was seen to do in it. That holds for each call."""

    outermost: bool  # It is called eagerly, and not from within another.
    function: Any = None
    flow: Flow | None = None
    wished: Sequence[bool] | None = None  # By variable, if it trains: whether its flag was ever on.
    rewritten: Collection[int] = ()


class Tracing:
    """The context in which a step is traced. AutoGraph would rewrite one made from a generator."""

    def __init__(self, adapter: KerasAdapter, trace: Trace) -> None:
        self._adapter, self._trace = adapter, trace

    def __enter__(self) -> None:
        self._adapter.begin_trace()

    @spare_autograph
    def cells(self) -> Any:
        """What the function is to return for the ledger, or None."""
        scope = self._adapter.passes.scopes[-1]
        hands_out = self._trace.outermost and scope.updates and scope.graph is not None
        return self._adapter.ledger.hand_out() if hands_out else None

    def __exit__(self, *exception: object) -> None:
        self._adapter.end_trace(self._trace)


@spare_autograph
class Function:
    def __init__(self, adapter: KerasAdapter, body: Callable[..., Any],
                 options: Mapping[str, Any]) -> None:
        update_wrapper(self, body)
        self._adapter, self._body, self._options = adapter, body, options

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(None, args, kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return spare_autograph(lambda *args, **kwargs: self._call(instance, args, kwargs))

    def _call(self, instance: Any, args: Any, kwargs: Any) -> Any:
        trace = self._adapter.trace_of(self, self._compile)
        function = trace.function if instance is None else trace.function.__get__(instance, None)
        result, cells = function(*args, **kwargs)
        self._adapter.note_call(trace, cells)
        return result

    def _compile(self, trace: Trace) -> Any:
        body, tracing = self._body, Tracing(self._adapter, trace)

        @wraps(body)
        def traced(*args: Any, **kwargs: Any) -> Any:
            with tracing:
                return body(*args, **kwargs), tracing.cells()

        return tf.function(traced, **self._options)
