"""A Keras model's layers and variables under dotted names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._core import Error
from thaw._keras import private

if TYPE_CHECKING:
    from thaw._core import Layer, Variable


@dataclass(eq=False)
class Node:
    """A layer in one place of the tree. A shared layer has several."""

    name: str
    layer: Any
    parent: Node | None
    leaf: bool = True
    below: list[int] = field(default_factory=list)  # Its variables, and those of its layers.
    statistics: list[Any] = field(default_factory=list)  # Its own weights that are no variables.

    @property
    def owners(self) -> list[int]:
        """A layer without variables is frozen and thawed with the one around it."""
        return self.below or (self.parent.owners if self.parent else [])


def backing(variable: Any) -> Any:
    """The TensorFlow variable within a Keras variable. Within a layer's call it may be a cast."""
    return variable.value if isinstance(variable, keras.Variable) else variable


def key_of(variable: Any) -> int:
    return id(backing(variable))


def _unique(name: str, taken: Container[str]) -> str:
    number, found = 1, name
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    return found


def _sublayers(layer: Any) -> list[Any]:
    layers = layer.layers if isinstance(layer, keras.Model) else layer._layers
    return [one for one in {id(one): one for one in layers}.values()
            if not isinstance(one, keras.layers.InputLayer)]


def _is_quantised(layer: Any, weight: Any) -> bool:
    return bool(layer.quantization_mode and "int" in weight.dtype
                and weight.name.endswith(("kernel", "embeddings")))


class Tree:
    def __init__(self, model: Any) -> None:
        private.require(model, private.LAYER)
        self.variables: list[Any] = []
        self.described: list[Variable] = []
        self.index: dict[int, int] = {}  # By key_of.
        self.layers: list[Layer] = []
        self.aliases: dict[str, str] = {}
        self.nodes: list[Node] = []
        self.generators: list[Any] = []  # Of TensorFlow's kind, which Keras does not list.
        self._places: dict[int, tuple[str, Any]] = {}  # Of every weight, statistics included.
        self._add(Node("", model, None))
        if not self.variables:
            raise Error(f"attach: the model {model.name} has no variables. Build it first, or call "
                        f"it on one batch")
        self.backings = [backing(variable) for variable in self.variables]
        self.names = [one["name"] for one in self.described]
        first = {id(node.layer): node for node in reversed(self.nodes)}
        self.distinct = [node for node in self.nodes if first[id(node.layer)] is node]
        # Such as a kernel under LoRA, which is frozen again when its layer is loaded.
        self._frozen_alone = {self.index[key_of(variable)] for node in self.nodes
                              for variable in node.layer._trainable_variables
                              if node.layer.trainable and not variable.trainable}

    def _add(self, node: Node) -> None:
        self.nodes.append(node)
        layer, prefix = node.layer, node.name + "." if node.parent else ""
        ancestors, above = {id(layer)}, node.parent
        while above:
            ancestors.add(id(above.layer))
            above = above.parent
        sublayers = [one for one in _sublayers(layer) if id(one) not in ancestors]
        node.leaf = node.parent is not None and not sublayers
        # A wrapper may hold a variable of the layer within it.
        within = {key_of(weight) for one in sublayers for weight in one.weights}
        given = {one.name for one in sublayers}
        taken: set[str] = set()

        def name_of(wanted: str) -> str:
            parts = wanted.split(".")
            if "" in parts or any(".".join(parts[:n]) in given for n in range(1, len(parts))):
                wanted = "_".join(parts)
            taken.add(name := _unique(wanted, taken))
            return prefix + name

        children = {id(one): Node(name_of(one.name), one, node) for one in sublayers}
        own: dict[str, int] = {}
        trainable = {id(variable) for variable in layer._trainable_variables}
        for weight in layer.weights:
            if key_of(weight) in within:
                continue
            name = name_of(weight.name.replace(".", "_"))
            self._places.setdefault(key_of(weight), (name, weight))
            if id(weight) in trainable or weight.trainable or _is_quantised(layer, weight):
                own[name] = self._bind(name, layer, weight)
            else:
                node.statistics.append(weight)
        for attribute, value in vars(layer).items():
            if id(value) in children and not attribute.startswith("_") and attribute not in taken:
                self.aliases[prefix + attribute] = children[id(value)].name
            elif isinstance(value, tf.random.Generator):
                self.generators.append(value)
            elif isinstance(value, tf.Variable) and id(value) not in within:
                if self._places.setdefault(id(value), (prefix + attribute, value))[1] is value:
                    node.statistics.append(value)
        node.below = list(own.values())
        if node.leaf:
            self._describe(node.name, type(layer).__name__, own)
        else:
            for name, index in own.items():
                self._describe(name, "Variable", {name: index})
        for child in children.values():
            self._add(child)
            node.below += child.below
        node.below = list(dict.fromkeys(node.below))

    def _bind(self, name: str, layer: Any, weight: Any) -> int:
        index = self.index.setdefault(key_of(weight), len(self.variables))
        if index == len(self.variables):
            described: Variable = {"name": name, "shape": list(weight.shape), "frozen": False}
            if getattr(layer, "lora_enabled", False) and weight.name.startswith("lora_"):
                described["adapter"] = True
            if _is_quantised(layer, weight):
                described["untrainable"] = "is quantised"
            self.variables.append(weight)
            self.described.append(described)
        return index

    def _describe(self, name: str, kind: str, own: dict[str, int]) -> None:
        shapes = [self.variables[index].shape for index in own.values()]
        summary = " × ".join(map(str, shapes[0])) if shapes else ""
        self.layers.append({"name": name, "type": kind, "summary": summary, "variables": own})

    def index_of(self, variable: Any) -> int:
        if (index := self.index.get(key_of(variable))) is None:
            raise Error(f"An optimizer is given {getattr(variable, 'path', variable.name)}, which "
                        f"was no trainable weight of the model when the run began. Make it one, "
                        f"and build every layer first")
        return index

    def weights(self) -> dict[str, Any]:
        """By Keras's paths. Where those repeat or lack, by the place in the tree."""
        uses = Counter(getattr(weight, "path", None) for _, weight in self._places.values())
        named: dict[str, Any] = {}
        for place, weight in self._places.values():
            path = getattr(weight, "path", None)
            named[_unique(path if path and uses[path] == 1 else place.replace(".", "/"),
                          named)] = weight
        return named

    def seeds(self) -> list[Any]:
        """The states of the layers' random numbers."""
        found = [*self.nodes[0].layer.variables, *(one.state for one in self.generators)]
        return list({key_of(one): one for one in found if key_of(one) not in self._places}.values())

    def trainable_when_loaded(self) -> list[int]:
        """A saved model keeps the flags of the layers that its configuration lists, no more."""
        flags: dict[int, bool] = {}
        listed = {self.nodes[0]}
        for node in self.nodes:
            if node.parent and node.parent in listed and isinstance(
                    node.parent.layer, (keras.Function, keras.Sequential, keras.layers.Wrapper)):
                listed.add(node)
            if node in listed:
                flags.update(dict.fromkeys(node.below, node.layer.trainable))
        return [index for variable in self.nodes[0].layer.weights
                if (index := self.index.get(key_of(variable))) is not None and flags[index]
                and (variable.trainable or index not in self._frozen_alone)
                and "untrainable" not in self.described[index]]
