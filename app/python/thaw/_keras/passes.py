"""What a forward pass rewrites: statistics, codebooks, observers, a normalised kernel.

No kind of layer is known here. Every write to a weight is seen, with the layer that is running.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from thaw._keras.flags import Flags
from thaw._keras.flow import Flow
from thaw._keras.hooks import Hooks, current_graph, function_graph, swapped
from thaw._keras.private import outside_trace
from thaw._keras.tree import Node, Tree, backing

_WRITES = ("assign", "assign_add", "assign_sub", "scatter_update", "scatter_add", "scatter_sub",
           "scatter_nd_update", "scatter_nd_add", "scatter_nd_sub")


@dataclass
class Scope:
    """The eager part of a step, or one of Thaw's own traces."""

    graph: Any = None
    flow: Flow | None = None
    updates: bool = False  # Whether an optimizer has been called in it.
    wished: Sequence[bool] | None = None  # By variable: whether its flag has been on in a pass.
    # What passes have written since the last update: the weight, the writer and the value before.
    before: dict[int, tuple[Any, Node, Any]] = field(default_factory=dict)
    taken_back: dict[int, Any] = field(default_factory=dict)  # The values after, of some.
    rewritten: set[int] = field(default_factory=set)  # Variables, by the script itself.


class _Thread(threading.local):
    running: Node | None = None  # The innermost layer.
    writing = False  # An optimizer is, or Thaw.


class Passes:
    def __init__(self, tree: Tree, flags: Flags, on_pass: Callable[[], None]) -> None:
        self._tree, self._flags, self._on_pass = tree, flags, on_pass
        self.scopes = [Scope()]
        self.before_write: Callable[[Any], None] | None = None
        self._thread = _Thread()
        self._rewritten: Collection[int] = ()  # In the last step.
        self._held_writers: set[Node] = set()
        self.released: Hashable = frozenset()  # Those of them that have proved to be teachers.
        # A trace that is not Thaw's own outlives a plan, so it reads the answers from variables.
        self._switches: dict[Hashable, tuple[Any, Callable[[], bool]]] = {}

    def hook(self, hooks: Hooks) -> None:
        carried = set()
        for node in self._tree.distinct:
            hooks.wrap(node.layer, "call", partial(self._call, node))
            if node.layer.quantization_mode:
                hooks.wrap(node.layer, "quantized_call", partial(self._call, node))
            if isinstance(node.layer, keras.layers.RNN):  # Its states are activations.
                carried |= set(map(id, keras.tree.flatten(node.layer.states)))
        for weight in self._tree.weights().values():
            if id(weight) not in carried:
                for name in _WRITES:
                    hooks.wrap(backing(weight), name, partial(self._write, backing(weight)))

    def follow(self) -> None:
        """The flags have changed."""
        if self._switches:
            with outside_trace():
                for switch, answer in self._switches.values():
                    switch.assign(answer())

    @contextmanager
    def writing(self) -> Iterator[None]:
        was, self._thread.writing = self._thread.writing, True
        try:
            yield
        finally:
            self._thread.writing = was

    def _call(self, node: Node, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        outer = self._thread.running
        if outer is None:
            self._on_pass()
        self._run(node)
        try:
            if not (node.statistics and node.leaf and kwargs.get("training") is True
                    and self._in_other_trace()):
                return call(*args, **kwargs)

            def with_flag(flag: bool) -> Any:
                with swapped(node.layer, _trainable=flag):
                    return call(*args, **kwargs)

            return tf.cond(self._switch(node, lambda: bool(node.layer.trainable)),
                           partial(with_flag, True), partial(with_flag, False))
        finally:
            self._run(outer)

    def _run(self, node: Node | None) -> None:
        self._thread.running = node
        if flow := self.scopes[-1].flow:
            flow.enter(node)

    def _in_other_trace(self) -> bool:
        graph = function_graph()
        return graph is not None and graph is not self.scopes[-1].graph

    def _switch(self, key: Hashable, answer: Callable[[], bool]) -> Any:
        if key not in self._switches:
            with outside_trace():
                self._switches[key] = tf.Variable(answer(), trainable=False), answer
        return self._switches[key][0].read_value()

    def _write(self, weight: Any, write: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        writer, scope = self._thread.running, self.scopes[-1]
        if self.before_write is not None:
            self.before_write(weight)
        if self._thread.writing:
            return write(*args, **kwargs)
        index = self._tree.index.get(id(weight))
        if writer is None:
            if index is not None:
                scope.rewritten.add(index)
            return write(*args, **kwargs)
        if self._in_other_trace():
            def unheld() -> None:
                write(*args, **kwargs)

            tf.cond(self._switch((writer, index), partial(self._holds, writer, index)),
                    lambda: None, unheld)
        elif not self._holds(writer, index):
            if scope.taken_back.pop(id(weight), None) is None and id(weight) not in scope.before:
                scope.before[id(weight)] = weight, writer, self._read(weight)
            return write(*args, **kwargs)
        return weight

    def _read(self, weight: Any) -> Any:
        """No tensor leaves a loop's body, so the value is read before the loop."""
        if (graph := self.scopes[-1].graph) is None:
            return weight.read_value()
        with graph.as_default():
            return weight.read_value()

    def _holds(self, writer: Node, index: int | None) -> bool:
        flags, owners = self._flags, writer.owners
        if index is not None and flags.steered[index] and not flags.trains[index]:
            return True
        if any(flags.trains[owner] for owner in owners):
            return False
        if any(flags.steered[owner] for owner in owners):
            return True
        if writer.layer.trainable or not all(flags.frozen[owner] for owner in owners):
            return False
        self._held_writers.add(writer)
        return not self._is_teacher(writer)

    def _is_teacher(self, node: Node) -> bool:
        return any(owner in self._rewritten or owner in self.scopes[-1].rewritten
                   for owner in node.owners)

    def undo(self) -> None:
        """An update is refused, so its passes leave nothing either."""
        for weight, _, value in self.scopes[-1].before.values():
            weight.assign(value)

    def settle(self, updated: Collection[int], exact: Callable[[int], bool]) -> None:
        """Follows an optimizer's call. A part with an `exact` variable keeps only what was written
        in a pass that updates it, and the next optimizer may be the one that does."""
        scope = self.scopes[-1]
        if current_graph() is not scope.graph:
            return
        with self.writing():
            for key, (weight, writer, value) in list(scope.before.items()):
                owners = writer.owners
                if any(owner in updated for owner in owners) or not any(map(exact, owners)):
                    del scope.before[key]
                    if key in scope.taken_back:
                        weight.assign(scope.taken_back.pop(key))
                elif key not in scope.taken_back:
                    scope.taken_back[key] = weight.read_value()
                    weight.assign(value)

    def end_step(self) -> Collection[int]:
        """Returns the variables that the script has rewritten in it."""
        scope = self.scopes[0]
        if scope.before:
            scope.before, scope.taken_back = {}, {}
        if scope.rewritten or self._rewritten:
            self._rewritten, scope.rewritten = scope.rewritten, set()
            self.released = frozenset(filter(self._is_teacher, self._held_writers))
        return self._rewritten
