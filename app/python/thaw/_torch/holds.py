"""Keeps a held module's forward pass from rewriting what it has stored.

No list of types says which modules do that. The first held pass is watched: what it has rewritten
is put back. From then on a frozen module that stops rewriting outside training mode runs in that
mode, itself alone, unless it would also stop drawing random numbers. Any other has its writes
undone after each pass. Only the batch norm's way of saying "do not track" is known in advance.
"""

from collections.abc import Collection, Mapping
from enum import Enum
from typing import Any

import torch
from torch import nn

from thaw._torch import private
from thaw._torch.hooks import ModuleHook, is_recording
from thaw._torch.tensors import Devices, is_plain, is_sharded, overwrite
from thaw._torch.tree import Tree

_LARGE = 1 << 18  # Numbers. A larger buffer that one pass has left alone is taken for a constant.


class Mode(Enum):
    FREE = 0
    WAKES = 1  # A command has thawed what the script froze, and may have put to sleep for good.
    WAITS = 2
    FROZEN = 3


def is_norm(module: nn.Module) -> bool:
    return hasattr(module, "track_running_stats") and hasattr(module, "running_mean")


def _is_stock(module: nn.Module) -> bool:
    return str(type(module).forward.__module__).startswith("torch.nn.")


def could_learn(module: nn.Module) -> bool:
    """Whether all of its parameters are tables, which its pass might be rewriting."""
    owners = [each for each in module.modules() if next(each.parameters(False), None) is not None]
    return bool(owners) and not _is_stock(module) and all(
        isinstance(each, nn.Embedding) or not _is_stock(each) for each in owners)


def _is_fixed(module: nn.Module) -> bool:
    """Whether it is a small table without gradients, as a codebook that its parent averages."""
    return not _is_stock(module) and not any(
        each.requires_grad or each.numel() > 64 * _LARGE for each in module.parameters(False))


def _slots(tree: Tree, module: nn.Module) -> list[tuple[nn.Module, str]]:
    """What its pass may rewrite. Of PyTorch's own layers, only `max_norm` writes to a parameter."""
    def parameters(owner: nn.Module) -> list[tuple[nn.Module, str]]:
        return [(owner, name) for name, each in owner.named_parameters(recurse=False)
                if each.is_floating_point() and not is_sharded(each)]

    def buffers(owner: nn.Module) -> list[tuple[nn.Module, str]]:
        return [(owner, name) for name in tree.stored_buffers(owner)
                if (each := getattr(owner, name)).is_floating_point() or each.numel() <= _LARGE]

    found, is_stock = buffers(module), _is_stock(module)
    if not is_stock or getattr(module, "max_norm", None) is not None:
        found += parameters(module)
    has_own = bool(found)
    for child in () if is_stock else module.children():
        if not is_norm(child):
            found += buffers(child) + (parameters(child) if has_own or _is_fixed(child) else [])
    return [(owner, name) for owner, name in found
            if is_plain(each := getattr(owner, name)) and not each.is_sparse]


class _Kept:
    def __init__(self, owner: nn.Module, name: str) -> None:
        self._owner, self._name = owner, name
        self.tensor = getattr(owner, name)
        self._data, self._version = self.tensor.data, private.version(self.tensor)
        self._value = self._data.clone()

    def was_rewritten(self) -> bool:
        now = getattr(self._owner, self._name)
        return (now is not self.tensor or now.data_ptr() != self._data.data_ptr()
                or private.version(now) != self._version or not torch.equal(now, self._value))

    def was_filled(self) -> bool:
        """An observer has no range, or no shape, until it has seen its first batch."""
        now = getattr(self._owner, self._name)
        return now is not None and (now.shape != self._value.shape or bool(
            (now.isfinite() & ~self._value.isfinite()).any()))

    def put_back(self) -> None:
        if getattr(self._owner, self._name) is not self.tensor:
            setattr(self._owner, self._name, self.tensor)
        if self.tensor.data_ptr() != self._data.data_ptr():
            self.tensor.data = self._data
        overwrite(self.tensor, self._value)


class Hold:
    """Its hooks set the module's mode for one call, so the script never finds it changed."""

    def __init__(self, module: nn.Module, variables: set[int]) -> None:
        self.module = module
        self.variables = variables
        self.mode = Mode.FREE
        self.witness: nn.Parameter | None = None  # If the script froze it, it may thaw it any time.
        # Whether the script has frozen it alone, within a module that trains. If its pass then
        # rewrites all of its parameters, it learns without gradients, and follows that module.
        self.may_learn = self.learns = False
        self.hooks: list[Any] = []
        self._training = module.training

    def add_hooks(self) -> None:
        self.hooks = [
            self.module.register_forward_pre_hook(ModuleHook(self._enter), prepend=True,
                                                  with_kwargs=True),
            self.module.register_forward_hook(ModuleHook(self._leave), always_call=True)]

    def end_step(self, trained: bool) -> None:
        pass

    def _mode_now(self) -> Mode:
        return Mode.FREE if self.witness is not None and self.witness.requires_grad else self.mode

    def _enter(self, module: nn.Module, arguments: Any, named: Any) -> None:
        raise NotImplementedError

    def _leave(self, module: nn.Module, arguments: Any, output: Any) -> Any:
        raise NotImplementedError


class NormHold(Hold):
    def __init__(self, module: nn.Module, variables: set[int], root: nn.Module) -> None:
        super().__init__(module, variables)
        self._root = root
        self._tracks: bool | None = None  # The script's, within a call.
        self._stamp: tuple[int, int] | None = None
        self._is_blank = True
        self._measures = False

    def add_hooks(self) -> None:
        super().add_hooks()
        self._was_wiped()

    def end_step(self, trained: bool) -> None:
        self._measures &= not trained

    def _enter(self, module: nn.Module, arguments: Any, named: Any) -> None:
        self._training, self._tracks = module.training, module.track_running_stats
        mode = self._mode_now()
        if mode is Mode.WAKES and self._root.training and torch.is_grad_enabled():
            module.training = module.track_running_stats = True
        elif mode is Mode.FREE or mode is Mode.WAKES or not module.training:
            return
        elif not is_recording() and self._was_wiped():
            module.track_running_stats = True
        elif mode is Mode.FROZEN:
            module.training = False
        else:
            module.track_running_stats = False

    def _leave(self, module: nn.Module, arguments: Any, output: Any) -> None:
        if self._tracks is not None:
            module.training, module.track_running_stats = self._training, self._tracks
            self._tracks = None

    def _was_wiped(self) -> bool:
        """Weight averaging sets the statistics to 0 and 1, to measure them anew without updates."""
        mean = self.module.running_mean
        if (stamp := (id(mean), private.version(mean))) != self._stamp:
            was_blank, self._is_blank, self._stamp = self._is_blank, not mean.any(), stamp
            self._measures |= self._is_blank and not was_blank
        return self._measures


class AnyHold(Hold):
    def __init__(self, module: nn.Module, variables: set[int],
                 slots: list[tuple[nn.Module, str]], devices: Devices) -> None:
        super().__init__(module, variables)
        self.sleeps: bool | None = None  # Whether a frozen pass is made outside training mode.
        self._next_sleeps: bool | None = None
        self._devices = devices
        self._slots = {True: slots, False: slots}  # By the training mode: what has to be kept.
        self._watched: set[bool] = set()
        self._kept: list[_Kept] = []
        self._call: tuple[Any, Any, list[int], Any] | None = None
        self._depth = 0

    def end_step(self, trained: bool) -> None:
        self._depth = 0
        if self.sleeps is None:
            self.sleeps = self._next_sleeps

    def _enter(self, module: nn.Module, arguments: Any, named: Any) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        self._training, mode = module.training, self._mode_now()
        if mode is Mode.FROZEN and self.sleeps:
            module.training = False
        if is_recording() or mode is Mode.FREE or mode is Mode.WAKES:
            return
        self._kept = [_Kept(*slot) for slot in self._slots[module.training]
                      if not is_sharded(getattr(*slot))]
        if self._kept and mode is Mode.FROZEN and module.training and self._next_sleeps is None:
            self._call = arguments, named, _versions(arguments), self._devices.random_state()

    def _leave(self, module: nn.Module, arguments: Any, output: Any) -> Any:
        if self._depth != 1:
            self._depth = max(self._depth - 1, 0)
            return None
        try:
            return self._undo(output is not None) if self._kept else None
        finally:
            module.training, self._kept, self._call, self._depth = self._training, [], None, 0

    def _undo(self, succeeded: bool) -> Any:
        training, rewrote = self.module.training, False
        if succeeded and (training not in self._watched or self._call is not None):
            rewritten = [each.was_rewritten() for each in self._kept]
            if any(flag and each.was_filled() for flag, each in zip(rewritten, self._kept)):
                return None
            rewrote = any(rewritten)
            own = [flag for flag, each in zip(rewritten, self._kept)
                   if isinstance(each.tensor, nn.Parameter)]
            if self.may_learn and training and own and all(own):
                self.learns, self.mode = True, Mode.FREE
                return None
            self._watched.add(training)
            if not rewrote:  # Its buffers may yet be rewritten every so many passes.
                self._next_sleeps = False if self._call is not None else self._next_sleeps
                self._slots[training] = [
                    slot for slot in self._slots[training] if getattr(*slot).numel() <= _LARGE
                    and not isinstance(getattr(*slot), nn.Parameter)]
        for each in self._kept:
            each.put_back()
        return self._try_asleep(*self._call) if rewrote and self._call is not None else None

    def _try_asleep(self, arguments: Any, named: Any, versions: list[int], before: Any) -> Any:
        """Repeats the pass outside training mode, and gives its result if that is the way."""
        self._next_sleeps = False
        if versions != _versions(arguments):
            return None
        after, is_final = self._devices.random_state(), not _is_checkpointed()
        self._devices.set_random_state(before)
        self.module.training = False
        try:
            with torch.set_grad_enabled(is_final and torch.is_grad_enabled()):
                output = self.module(*arguments, **named)
            self._next_sleeps = all((value == after[name]).all()
                                    for name, value in self._devices.random_state().items())
        finally:
            self._devices.set_random_state(after)
            for each in self._kept:
                each.put_back()
        if is_final:  # Else the backward pass has to repeat this one as it was.
            self.sleeps = self._next_sleeps
        return output if self.sleeps else None


def _versions(arguments: Any) -> list[int]:
    return [private.version(each) for each in arguments if isinstance(each, torch.Tensor)]


def _is_checkpointed() -> bool:
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks(""):
            return False
    except RuntimeError:
        return True


class Holds:
    """A module has no hook until it needs one."""

    def __init__(self, tree: Tree, devices: Devices) -> None:
        self.by_name: dict[str, Hold] = {}
        self._tree = tree
        self._hooked: list[Hold] = []
        self._around: dict[str, set[int]] = {}
        for name, module in tree.distinct().items():
            variables = tree.followed_by(name)
            if not variables or isinstance(module, torch.jit.ScriptModule):
                continue
            if is_norm(module):
                if module.running_mean is not None:
                    self.by_name[name] = NormHold(module, variables, tree.root)
            elif slots := _slots(tree, module):
                self.by_name[name] = AnyHold(module, variables, slots, devices)
                if could_learn(module):
                    self._around[name] = tree.around(name)

    def set_modes(self, frozen: set[int], held: set[int], thawed: set[int],
                  commanded: Collection[int], all_at_once: bool) -> bool:
        """Returns whether hooks have been added, which compiled code does not notice."""
        wanting = []
        for name, hold in self.by_name.items():
            own, around = hold.variables, self._around.get(name)
            hold.may_learn = bool(around and own.isdisjoint(commanded) and not around <= frozen)
            own = around if around and hold.learns and hold.may_learn else own
            hold.mode = (Mode.FROZEN if own <= frozen else Mode.WAITS if own <= held
                         else Mode.WAKES if own <= thawed and isinstance(hold, NormHold)
                         else Mode.FREE)
            is_scripts = hold.mode is Mode.FROZEN and own.isdisjoint(commanded)
            hold.witness = self._tree.parameters[min(own)] if is_scripts else None
            if hold.mode is not Mode.FREE and not hold.hooks:
                wanting.append(hold)
        if wanting and all_at_once:
            wanting += [each for each in self.by_name.values()
                        if isinstance(each, NormHold) and not each.hooks and each not in wanting]
        for hold in wanting:
            hold.add_hooks()
        self._hooked += wanting
        return bool(wanting)

    def end_step(self, trained: bool) -> None:
        for hold in self._hooked:
            hold.end_step(trained)

    def notes(self) -> dict[str, Any]:
        return {name: hold.sleeps for name, hold in self.by_name.items()
                if isinstance(hold, AnyHold) and hold.sleeps}

    def restore(self, notes: Mapping[str, Any]) -> None:
        for name, sleeps in notes.items():
            if isinstance(hold := self.by_name.get(name), AnyHold):
                hold.sleeps = sleeps

    def close(self) -> None:
        for hold in self._hooked:
            for hook in hold.hooks:
                hook.remove()
