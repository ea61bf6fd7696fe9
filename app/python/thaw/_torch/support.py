"""Small things that several parts of the adapter need."""

import gc
from collections.abc import Callable
from typing import Any

import torch

from thaw._core import Error


def require(owner: Any, purpose: str, *names: str) -> None:
    """Refuses a PyTorch that lacks a private name on which exact steering rests."""
    for name in names:
        if not hasattr(owner, name):
            raise Error(f"attach: PyTorch {torch.__version__} lacks {name}, which Thaw needs to "
                        f"{purpose}. It was tested with PyTorch 2.10")


def instances(kinds: type | tuple[type, ...]) -> list[Any]:
    """Neither a model nor an optimizer knows what wraps or schedules it, but the collector does."""
    everything = gc.get_objects()
    wanted = {kind for kind in set(map(type, everything)) if issubclass(kind, kinds)}
    return [each for each in everything if type(each) in wanted] if wanted else []


class ModuleHook:
    """A hook that does nothing in a copy of its module, such as an average or a pickle."""

    def __init__(self, call: Callable[..., None] | None = None) -> None:
        self.call = call

    def __call__(self, *arguments: Any) -> None:
        if self.call is not None:
            self.call(*arguments)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ModuleHook, ()
