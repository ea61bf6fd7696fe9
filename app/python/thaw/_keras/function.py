"""A tf.function for each plan."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import update_wrapper, wraps
from typing import TYPE_CHECKING, Any

import tensorflow as tf

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter


class Tracing:
    """The context in which a step is traced. AutoGraph would rewrite one made from a generator."""

    def __init__(self, adapter: KerasAdapter) -> None:
        self._adapter = adapter

    def __enter__(self) -> None:
        self._adapter.begin_trace()

    def __exit__(self, *exception: object) -> None:
        self._adapter.end_trace()


class Function:
    autograph_info__ = None  # Another compiled function calls it as it is.

    def __init__(self, adapter: KerasAdapter, body: Callable[..., Any],
                 options: Mapping[str, Any]) -> None:
        update_wrapper(self, body)
        self._adapter, self._body, self._options = adapter, body, options
        self._traces: dict[Hashable, Any] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._current()(*args, **kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return tf.autograph.experimental.do_not_convert(
            lambda *args, **kwargs: self._current().__get__(instance, owner)(*args, **kwargs))

    def _current(self) -> Any:
        if (key := self._adapter.key) not in self._traces:
            body, tracing = self._body, Tracing(self._adapter)

            @wraps(body)
            def traced(*args: Any, **kwargs: Any) -> Any:
                with tracing:
                    return body(*args, **kwargs)

            self._traces[key] = tf.function(traced, **self._options)
        return self._traces[key]
