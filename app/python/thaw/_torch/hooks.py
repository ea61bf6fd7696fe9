"""Ways to be called from within a script, and to find what it has not shown."""

import gc
import logging
from collections.abc import Callable, Collection
from functools import partial, update_wrapper
from typing import Any

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook


def instances(*kinds: type) -> list[Any]:
    """Neither a model nor an optimizer knows what wraps or schedules it, but the collector does."""
    everything = gc.get_objects()
    wanted = {kind for kind in set(map(type, everything)) if issubclass(kind, kinds)}
    return [each for each in everything if type(each) in wanted] if wanted else []


def wrap(owner: Any, method: str, around: Callable[..., Any]) -> Callable[[], None]:
    """Has `around` called in the method's place, with the method first. Returns the way back."""
    own, original = vars(owner).get(method), getattr(owner, method)
    # Libraries read the signatures of the methods that they call.
    setattr(owner, method, update_wrapper(partial(around, original), original))
    return partial(delattr, owner, method) if own is None else partial(setattr, owner, method, own)


def outside_autocast(call: Callable[[], None], device: torch.device) -> None:
    """From a hook, the call may take whole steps, which must not meet the weights that the script's
    autocast has cached."""
    kind = device.type if torch.amp.is_autocast_available(device.type) else "cpu"
    with torch.autocast(kind, enabled=False, cache_enabled=False):
        call()


class ModuleHook:
    """A hook that does nothing in a copy of its module, such as an average or a pickle."""

    def __init__(self, call: Callable[..., Any] | None = None) -> None:
        self.call = call

    def __call__(self, *arguments: Any) -> Any:
        return None if self.call is None else self.call(*arguments)

    def __deepcopy__(self, _: object) -> "ModuleHook":
        return ModuleHook()

    def __reduce__(self) -> tuple[Any, ...]:
        """The file must load without Thaw. Logging at level 0 takes anything and does nothing."""
        return partial, (logging.root.log, 0, "")


def is_recording() -> bool:
    """Whether the pass is being made into a graph, of which a hook's work must be no part."""
    return bool(torch.compiler.is_compiling() or torch.jit.is_tracing())


class FirstPass:
    """Tells of a step's first forward pass, through whichever module the script enters.

    The hook is PyTorch's global one, so it is in no copy or file of the model. It goes at the first
    pass with gradients. One in training mode without them, as a teacher's, may come before.
    """

    def __init__(self, modules: Collection[nn.Module], call: Callable[[], None]) -> None:
        self._modules = set(map(id, modules))
        self._call = call
        self._handle: Any = None
        self._told = False

    def arm(self) -> None:
        self._told = False
        if self._handle is None:
            self._handle = register_module_forward_pre_hook(self._enter)

    def disarm(self) -> None:
        if self._handle is not None:
            self._handle.remove()
            self._handle = None

    def _enter(self, module: nn.Module, _: object) -> None:
        if is_recording() or id(module) not in self._modules:
            return
        if torch.is_grad_enabled():
            self.disarm()
        elif self._told or not module.training:
            return
        self._told = True
        self._call()
