"""Reaching into Keras's objects, and out again."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from thaw._keras.private import spare_autograph

_ABSENT = object()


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

        @spare_autograph
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return hook(method, *args, **kwargs)

        # Keras reads some signatures, and the marks of methods that are not overridden.
        vars(wrapper).update(getattr(method, "__dict__", {}), __wrapped__=method)
        self.set(owner, name, wrapper)

    def remove(self) -> None:
        while self._before:
            owner, name, value = self._before.pop()
            if value is _ABSENT:
                vars(owner).pop(name, None)
            else:
                vars(owner)[name] = value

    def __enter__(self) -> "Hooks":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def swapped(owner: Any, **values: Any) -> Hooks:
    """For `with`."""
    hooks = Hooks()
    for name, value in values.items():
        hooks.set(owner, name, value)
    return hooks


def current_graph() -> Any:
    """The graph that is being traced, or None."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def function_graph() -> Any:
    """The same, but within a loop or a branch it is the graph of the tf.function around them."""
    graph = current_graph()
    while getattr(graph, "is_control_flow_graph", False):
        graph = graph.outer_graph
    return graph
