"""Where the path from a variable to the losses breaks.

A step's operations are followed in their order: those of a trace afterwards, and eager ones as
they run. Sets of variables are integers, with a bit for each.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_callbacks

from thaw._keras.hooks import Hooks, require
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


def _key(tensor: Any) -> Any:
    if isinstance(tensor, tf.Variable):
        tensor = tensor.handle
    return tensor.name if tf.is_symbolic_tensor(tensor) else getattr(tensor, "_id", None)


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
    """Watches a graph while it is traced or, without one, eager operations, until `stop`."""

    def __init__(self, tree: Tree, graph: Any) -> None:
        require(op_callbacks, "add_op_callback", "remove_op_callback")
        self.graph, self._tree = graph, tree
        self.losses: list[Any] = []
        self._sources = {_key(variable.value): _Sources(live=1 << index)
                         for index, variable in enumerate(tree.variables)}
        self._running: list[Node | None] = [None]
        self._marks: list[tuple[int, Node | None]] = [(0, None)]  # From each size of the graph on.
        self._hooks = Hooks()
        for node in {id(node.layer): node for node in reversed(tree.nodes[1:])}.values():
            self._hooks.wrap(node.layer, "call", partial(self._call, node))
        if graph is None:
            op_callbacks.add_op_callback(self._on_operation)

    def stop(self) -> None:
        self._hooks.remove()
        if self.graph is None:
            op_callbacks.remove_op_callback(self._on_operation)

    def cuts(self, indices: Collection[int]) -> dict[str, str]:
        if self.graph is not None:
            self._follow_graph()
        wanted = sum(1 << index for index in indices)
        ends = [self._sources.get(_key(loss), _Sources()) for loss in self.losses]
        return dict(place for end in ends or self._sources.values()
                    for place, variables in end.cut.items() if variables & wanted and place[0])

    def _call(self, node: Node, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._running.append(node)
        self._mark()
        try:
            return call(*args, **kwargs)
        finally:
            self._running.pop()
            self._mark()

    def _mark(self) -> None:
        if self.graph is not None:
            self._marks.append((self.graph.num_operations(), self._running[-1]))

    def _follow_graph(self) -> None:
        for outside, inside in self.graph.captures:
            if _key(outside) in self._sources and not tf.is_symbolic_tensor(outside):
                self._sources[_key(inside)] = self._sources[_key(outside)]
        sizes = [size for size, _ in self._marks]
        for number, operation in enumerate(self.graph.get_operations()):
            node = self._marks[bisect_right(sizes, number) - 1][1]
            self._follow(operation.type, operation.inputs, operation.outputs, node)

    def _on_operation(self, kind: str, inputs: Any, attributes: Any, outputs: Any,
                      op_name: Any = None, graph: Any = None) -> None:
        if graph is None:
            self._follow(tf.compat.as_str(kind), tf.nest.flatten(inputs), tf.nest.flatten(outputs),
                         self._running[-1])

    def _follow(self, kind: str, inputs: Sequence[Any], outputs: Sequence[Any],
                node: Node | None) -> None:
        given = [self._sources[key] for key in map(_key, inputs) if key in self._sources]
        outputs = [output for output in outputs if tf.is_tensor(output)]
        if not given or kind in _SHAPE_ONLY:
            return
        last = next((one.layer for one in given if one.layer), "")
        joined = _Sources(node.name if node else last)
        for one in given:
            joined.live |= one.live
        for one in given:
            for place, variables in one.cut.items():
                if variables & ~joined.live:  # Else another path has gone around that cut.
                    joined.cut[place] = joined.cut.get(place, 0) | variables & ~joined.live
        word = _WORDS.get(kind) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        inside = node is not None and (node.leaf or last in ("", node.name))
        place = (joined.layer, word) if inside else (last, f"{word} after it")
        cut = _Sources(joined.layer, 0, dict(joined.cut))
        cut.cut[place] = cut.cut.get(place, 0) | joined.live
        carries = [kind not in _NO_GRADIENT and _carries_gradient(output) for output in outputs]
        for output, carried in zip(outputs, carries):
            if carried:
                self._sources[_key(output)] = joined
            elif not any(carries) or kind in _WORDS:  # Not a loop's counter.
                self._sources[_key(output)] = cut
