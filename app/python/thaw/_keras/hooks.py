"""Reaching into Keras's objects, and out again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from thaw._core import Error

_ABSENT = object()


def require(owner: Any, *names: str) -> None:
    """Refuses a version that lacks one of the private attributes that exact steering rests on."""
    for name in names:
        if not hasattr(owner, name):
            title = getattr(owner, "__name__", type(owner).__name__)
            raise Error(f"attach: exact steering needs {title}.{name}, which Keras "
                        f"{keras.__version__} on TensorFlow {tf.__version__} lacks. Thaw is "
                        f"tested with Keras 3.15 on TensorFlow 2.19")


class Hooks:
    """Attributes set on single objects, past Keras's tracking, so that no saved file holds them."""

    def __init__(self) -> None:
        self._before: list[tuple[Any, str, Any]] = []

    def set(self, owner: Any, name: str, value: Any) -> None:
        self._before.append((owner, name, vars(owner).get(name, _ABSENT)))
        vars(owner)[name] = value

    def wrap(self, owner: Any, name: str, hook: Callable[..., Any]) -> None:
        """`hook` is given the method that it replaces, and then that method's arguments."""
        method = getattr(owner, name)

        @tf.autograph.experimental.do_not_convert
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return hook(method, *args, **kwargs)

        wrapper.__wrapped__ = method  # Keras reads some signatures.
        self.set(owner, name, wrapper)

    def remove(self) -> None:
        while self._before:
            owner, name, value = self._before.pop()
            if value is _ABSENT:
                del vars(owner)[name]
            else:
                vars(owner)[name] = value


@contextmanager
def swapped(owner: Any, **values: Any) -> Iterator[None]:
    hooks = Hooks()
    for name, value in values.items():
        hooks.set(owner, name, value)
    try:
        yield
    finally:
        hooks.remove()


def current_graph() -> Any:
    """The graph that is being traced, or None."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


@contextmanager
def outside_trace() -> Iterator[None]:
    """Eager, and unseen by tf.function, which traces again or raises if a variable is made."""
    graph = tf.compat.v1.get_default_graph()
    require(graph, "_variable_creator_stack")
    creators, graph._variable_creator_stack = graph._variable_creator_stack, []
    try:
        with tf.init_scope():
            yield
    finally:
        graph._variable_creator_stack = creators
