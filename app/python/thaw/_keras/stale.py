"""Gradients from a plain tf.function, which goes on serving the variables that it was traced for.

Such a trace is right for as long as the same variables train. After that, the script would pair
its gradients with other variables, so the update is refused.
"""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import tensorflow as tf

from thaw._keras.flags import Flags
from thaw._keras.ledger import Ledger
from thaw._keras.private import outside_trace
from thaw._keras.tree import Tree

ADVICE = "Use @run.function in place of @tf.function, or thaw.keras.Steer with fit"
REFUSAL = ("The update was left out, because its gradients come from a tf.function that was traced "
           f"while other variables trained. {ADVICE}")


def _takes_gradients(graph: Any) -> bool:
    return any("gradient_tape" in operation.name for operation in graph.get_operations())


@dataclass
class _Trace:
    trains: Sequence[bool]
    stale: Any  # A variable, which the trace adds to the ledger whenever it runs.
    takes_gradients: bool | None = None


class StaleTraces:
    def __init__(self, tree: Tree, flags: Flags, ledger: Ledger) -> None:
        self._tree, self._flags, self._ledger = tree, flags, ledger
        self._traces: WeakKeyDictionary[Any, _Trace] = WeakKeyDictionary()
        self._at_first = self._trained()
        self._seen_tape = False

    def _trained(self) -> Sequence[bool]:
        return self._flags.written[:len(self._tree.variables)]

    def note_tape(self, other_graph: Any) -> None:
        """A tape records the model, within that plain tf.function or else where Thaw sees it."""
        self._seen_tape = True
        if other_graph is not None:
            if other_graph not in self._traces:
                with outside_trace():
                    self._traces[other_graph] = _Trace(self._trained(),
                                                       tf.Variable(0.0, trainable=False))
            self._ledger.note_stale(self._traces[other_graph].stale)

    def follow(self, tracing: Any) -> None:
        """The flags have changed, perhaps while that graph is being traced."""
        for graph, trace in self._traces.items():
            if graph is tracing:
                continue
            if trace.takes_gradients is None:
                trace.takes_gradients = _takes_gradients(graph)
            with outside_trace():
                trace.stale.assign(float(trace.takes_gradients and trace.trains != self._trained()))

    def ran_eagerly(self) -> bool:
        """Whether an update can be refused at once. Within a trace, the ledger stops it."""
        if self._traces and tf.executing_eagerly():
            return self._ledger.read().stale
        if self._seen_tape or self._trained() == self._at_first:
            return False
        # A trace from before the run tells nothing. It is looked for, as no tape has been seen.
        handles = {id(variable.handle) for variable in self._tree.backings}
        self._seen_tape = not any(
            issubclass(type(one), tf.Graph) and _takes_gradients(one)
            and any(id(outside) in handles for outside, _ in getattr(one, "captures", ()))
            for one in gc.get_objects())
        return not self._seen_tape
