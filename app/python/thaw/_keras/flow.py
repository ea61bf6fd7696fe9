"""Which variables each loss reaches, and where the paths from the others break.

A step's operations are followed in their order: those of a trace afterwards, and eager ones as
they run. Sets of variables are integers, with a bit for each.
"""

import re
import weakref
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from thaw._adapter import Cut, Reach
from thaw._keras import private
from thaw._keras.tree import Node, Tree

_NO_GRADIENT = {"StopGradient", "PreventGradient", "Round", "Rint", "Floor", "Ceil", "FloorDiv",
                "PyFunc", "PyFuncStateless"}
_SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "VariableShape"}
_WORDS = {"ArgMax": "argmax", "ArgMin": "argmin", "TopKV2": "top_k", "PyFunc": "numpy_function"}


@dataclass
class _Sources:
    """What a tensor depends on."""

    layer: str = ""  # The last one that it came through.
    live: int = 0
    cut: dict[tuple[str, str], int] = field(default_factory=dict)  # By layer and cause.


def _joined(given: Sequence[_Sources], layer: str) -> _Sources:
    joined = _Sources(layer)
    for one in given:
        joined.live |= one.live
    for one in given:
        for place, variables in one.cut.items():
            if variables & ~joined.live:  # Else another path has gone around that cut.
                joined.cut[place] = joined.cut.get(place, 0) | variables & ~joined.live
    return joined


def _members(variables: int) -> list[int]:
    return [index for index, bit in enumerate(reversed(f"{variables:b}")) if bit == "1"]


def _carries_gradient(tensor: Any) -> bool:
    kind = tensor.dtype
    return bool(kind.is_floating or kind.is_complex or kind in (tf.resource, tf.variant))


def ancestors(tensors: Iterable[Any]) -> set[Any]:
    """The operations of a graph that these are computed from."""
    waiting = [tensor.op for tensor in tf.nest.flatten(list(tensors), expand_composites=True)
               if tf.is_symbolic_tensor(tensor)]
    found = set(waiting)
    while waiting:
        new = {tensor.op for tensor in waiting.pop().inputs} - found
        found |= new
        waiting += new
    return found


class Flow:
    """Follows a graph that is being traced or, without one, eager operations until `stop`."""

    def __init__(self, tree: Tree, graph: Any) -> None:
        self.graph = graph
        self._sources: dict[int, tuple[Any, _Sources]] = {}  # An id can pass to another tensor.
        for index, variable in enumerate(tree.variables):
            self._note(variable.handle, _Sources(live=1 << index))
        self._losses: list[tuple[str, Any]] = []
        self._reach: dict[str, Reach] | None = None
        self._marks: list[tuple[int, Node | None]] = [(0, None)]  # From each size of the graph on.
        if graph is None:
            private.watch_operations(self._on_operation)

    def stop(self) -> None:
        private.stop_watching_operations(self._on_operation)

    def enter(self, node: Node | None) -> None:
        """The operations from now on are that layer's own."""
        self._marks.append((self.graph.num_operations() if self.graph is not None else 0,
                            node if node and node.parent else None))

    def note_losses(self, losses: Mapping[str, Any]) -> None:
        self._losses += [(name, value) for name, value in losses.items()
                         if (value.graph if tf.is_symbolic_tensor(value) else None) is self.graph]

    def reach(self) -> dict[str, Reach]:
        if self._reach is None:
            if self.graph is not None:
                self._follow_graph()
            ends: dict[str, list[_Sources]] = {}
            for name, value in self._losses:
                if sources := self._of(value):
                    ends.setdefault(name, []).append(sources)
            joined = {name: _joined(sources, "") for name, sources in ends.items()}
            self._reach = {name: Reach(_members(end.live), [
                Cut(layer, cause, _members(variables))
                for (layer, cause), variables in end.cut.items() if layer and variables])
                for name, end in joined.items()}
            self._sources, self._losses = {}, []
        return self._reach

    def _note(self, tensor: Any, sources: _Sources) -> None:
        self._sources[id(tensor)] = weakref.ref(tensor), sources

    def _of(self, tensor: Any) -> _Sources | None:
        if isinstance(tensor, tf.Variable):
            tensor = tensor.handle
        found = self._sources.get(id(tensor))
        return found[1] if found and found[0]() is tensor else None

    def _follow_graph(self) -> None:
        for outside, inside in self.graph.captures:
            if sources := self._of(outside):
                self._note(inside, sources)
        sizes, needed = [size for size, _ in self._marks], ancestors(
            value for _, value in self._losses)
        for number, operation in enumerate(self.graph.get_operations()):
            if operation in needed:
                node = self._marks[bisect_right(sizes, number) - 1][1]
                self._follow(operation.type, operation.inputs, operation.outputs, node)

    def _on_operation(self, kind: str, inputs: Any, attributes: Any, outputs: Any,
                      op_name: Any = None, graph: Any = None) -> None:
        if graph is None:
            self._follow(tf.compat.as_str(kind), tf.nest.flatten(inputs), tf.nest.flatten(outputs),
                         self._marks[-1][1])

    def _follow(self, kind: str, inputs: Sequence[Any], outputs: Sequence[Any],
                node: Node | None) -> None:
        given = [sources for sources in map(self._of, inputs) if sources]
        outputs = [output for output in outputs if tf.is_tensor(output)]
        if not given or kind in _SHAPE_ONLY:
            return
        last = next((one.layer for one in given if one.layer), "")
        joined = _joined(given, node.name if node else last)
        word = _WORDS.get(kind) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        inside = node is not None and (node.leaf or last in ("", node.name))
        place = (joined.layer, word) if inside else (last, f"{word} after it")
        cut = _Sources(joined.layer, 0, dict(joined.cut))
        cut.cut[place] = cut.cut.get(place, 0) | joined.live
        carries = [kind not in _NO_GRADIENT and _carries_gradient(output) for output in outputs]
        for output, carried in zip(outputs, carries):
            if carried:
                self._note(output, joined)
            elif not any(carries) or kind in _WORDS:  # Not a loop's counter.
                self._note(output, cut)
