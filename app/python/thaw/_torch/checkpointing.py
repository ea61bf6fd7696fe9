"""Has the backward pass end at the lowest block that trains, under gradient checkpointing.

Transformers makes its embeddings' output need a gradient, since a reentrant checkpoint whose inputs
need none gives none to its weights. Then every frozen block is run again and crossed for nothing.
Here that output is left as it is, and the input of each block that trains is made to need one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from thaw._torch.hooks import ModuleHook
from thaw._torch.private import CHECKPOINT_FUNCTION
from thaw._torch.tree import Tree


class _Checkpoint:
    def __init__(self, block: nn.Module, inner: Any) -> None:
        self.block, self.inner = block, inner

    def __call__(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        tensors = [place for place, each in enumerate(arguments)
                   if isinstance(each, torch.Tensor) and each.is_floating_point()]
        if tensors and torch.is_grad_enabled() and not any(
                arguments[place].requires_grad for place in tensors):
            if not any(each.requires_grad for each in self.block.parameters()):
                return function(*arguments, **named)
            first = arguments[tensors[0]].detach().requires_grad_()
            arguments = (*arguments[:tensors[0]], first, *arguments[tensors[0] + 1:])
        return self.inner(function, *arguments, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return next, (iter([self.inner]),)  # A copy of the model has the script's own.


def _as_computed(_: nn.Module, __: Any, output: Any) -> Any:
    is_forced = isinstance(output, torch.Tensor) and output.requires_grad and output.is_leaf
    return output.detach() if is_forced and not isinstance(output, nn.Parameter) else None


class Checkpointing:
    def __init__(self, tree: Tree) -> None:
        modules = tree.distinct().values()
        self._blocks = [each for each in modules if hasattr(each, "gradient_checkpointing")]
        self._models = [each for each in modules if self._blocks
                        and hasattr(type(each), "enable_input_require_grads")]
        self._hooks: list[Any] = []
        self._seen: tuple[bool, Any] | None = None
        self.is_on = False
        # Whether the model's own code may call torch.utils.checkpoint.
        self.is_suspected = not self._blocks and any(
            "checkpoint" in name for each in modules
            for name in getattr(getattr(each.forward, "__code__", None), "co_names", ()))

    def refresh(self) -> None:
        """The script may switch checkpointing on or off at any time."""
        if not self._models or self._seen == self._first():
            return
        self.close()
        blocks = [each for each in self._blocks
                  if each.gradient_checkpointing and CHECKPOINT_FUNCTION in vars(each)]
        for block in blocks:
            setattr(block, CHECKPOINT_FUNCTION,
                    _Checkpoint(block, getattr(block, CHECKPOINT_FUNCTION)))
        self._hooks = [each.register_forward_hook(ModuleHook(_as_computed))
                       for each in set(map(_embeddings_of, self._models if blocks else ()))
                       if each is not None]
        self._seen, self.is_on = self._first(), bool(blocks)

    def close(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        for block in self._blocks:
            if isinstance(own := vars(block).get(CHECKPOINT_FUNCTION), _Checkpoint):
                setattr(block, CHECKPOINT_FUNCTION, own.inner)

    def _first(self) -> tuple[bool, Any]:
        block = self._blocks[0]
        return block.gradient_checkpointing, vars(block).get(CHECKPOINT_FUNCTION)


def _embeddings_of(model: Any) -> nn.Module | None:
    try:
        found = model.get_input_embeddings()
    except NotImplementedError:
        return None
    return found if isinstance(found, nn.Module) else None
