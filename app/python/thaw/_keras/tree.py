"""A Keras model's layers and variables under dotted names, and their `trainable` flags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import keras

from thaw._core import Error
from thaw._keras.hooks import require

if TYPE_CHECKING:
    from thaw._core import Layer


@dataclass
class Node:
    """A layer in one place of the tree. A shared layer has several."""

    name: str
    layer: Any
    parent: Node | None
    leaf: bool = True
    below: list[int] = field(default_factory=list)  # Its variables, and those of its layers.


def key_of(variable: Any) -> int:
    """The same for a Keras variable and for the TensorFlow variable within it."""
    return id(variable.value if isinstance(variable, keras.Variable) else variable)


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


class Tree:
    def __init__(self, model: Any) -> None:
        require(model, "_layers", "_trainable", "_trainable_variables", "_non_trainable_variables",
                "_get_regularization_losses")
        self.variables: list[Any] = []
        self.names: list[str] = []
        self.index: dict[int, int] = {}  # By key_of.
        self.layers: list[Layer] = []
        self.nodes: list[Node] = []
        self._places: dict[int, tuple[str, Any]] = {}  # Of every weight, statistics included.
        self._add(Node("", model, None))
        if not self.variables:
            raise Error(f"attach: the model {model.name} has no variables. Build it first, or call "
                        f"it on one batch")
        trained = {key_of(variable) for variable in model.trainable_variables}
        self.frozen = [key_of(variable) not in trained for variable in self.variables]
        self._flags: list[bool] = []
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
        within = {id(weight) for one in sublayers for weight in one.weights}
        given = [one.name for one in sublayers]
        taken: set[str] = set()

        def name_of(wanted: str) -> str:
            parts = wanted.split(".")
            if "" in parts or any(".".join(parts[:n]) in given for n in range(1, len(parts))):
                wanted = "_".join(parts)
            taken.add(name := _unique(wanted, taken))
            return prefix + name

        children = [Node(name_of(one.name), one, node) for one in sublayers]
        own: dict[str, int] = {}
        trainable = {id(variable) for variable in layer._trainable_variables}
        weights = [*layer._trainable_variables, *layer._non_trainable_variables]
        for weight in {id(one): one for one in weights if id(one) not in within}.values():
            name = name_of(weight.name.replace(".", "_"))
            self._places.setdefault(id(weight), (name, weight))
            if id(weight) in trainable or weight.trainable:
                own[name] = self.index.setdefault(key_of(weight), len(self.variables))
                if own[name] == len(self.variables):
                    self.variables.append(weight)
                    self.names.append(name)
        node.below = list(own.values())
        if node.leaf:
            self._describe(node.name, type(layer).__name__, own)
        else:
            for name, index in own.items():
                self._describe(name, "Variable", {name: index})
        for child in children:
            self._add(child)
            node.below += child.below
        node.below = list(dict.fromkeys(node.below))

    def _describe(self, name: str, kind: str, own: dict[str, int]) -> None:
        shapes = [self.variables[index].shape for index in own.values()]
        summary = " × ".join(map(str, shapes[0])) if shapes else ""
        self.layers.append({"name": name, "type": kind, "summary": summary, "variables": own})

    def weights(self) -> dict[str, Any]:
        """By Keras's paths. Where those repeat, by the place in the tree."""
        uses = Counter(weight.path for _, weight in self._places.values())
        named: dict[str, Any] = {}
        for place, weight in self._places.values():
            path = weight.path if uses[weight.path] == 1 else place.replace(".", "/")
            named[_unique(path, named)] = weight
        return named

    def set_trainable(self, flags: Sequence[bool]) -> None:
        for variable, flag in zip(self.variables, flags):
            variable.trainable = flag
        for node in self.nodes:
            if node.below:
                # The property would pass the flag down to every variable.
                vars(node.layer)["_trainable"] = any(flags[index] for index in node.below)
        self._flags = list(flags)

    def mend(self) -> bool:
        """Undoes what the script has done to the flags. False if there was nothing."""
        if [variable.trainable for variable in self.variables] == self._flags:
            return False
        self.set_trainable(self._flags)
        return True

    def trainable_when_loaded(self) -> list[Any]:
        """A saved model keeps the flags of the layers that its configuration lists, no more."""
        flags: dict[int, bool] = {}
        listed = {id(self.nodes[0])}
        for node in self.nodes:
            if node.parent and id(node.parent) in listed and isinstance(
                    node.parent.layer, (keras.Function, keras.Sequential, keras.layers.Wrapper)):
                listed.add(id(node))
            if id(node) in listed:
                flags.update(dict.fromkeys(node.below, node.layer.trainable))
        return [variable for variable in self.nodes[0].layer.weights
                if (index := self.index.get(key_of(variable))) is not None and flags[index]
                and (variable.trainable or index not in self._frozen_alone)]
