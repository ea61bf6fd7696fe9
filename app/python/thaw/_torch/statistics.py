"""Takes back what a step has done to buffers, where that is known to be wrong only afterwards: in a
step that fails, in a pass that turns out not to update their module, or out of a hook's sight."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import nn

from thaw._torch import private
from thaw._torch.holds import could_learn, is_norm
from thaw._torch.hooks import ModuleHook
from thaw._torch.tensors import is_plain, overwrite
from thaw._torch.tree import Tree

_LARGE = 1 << 18  # Numbers. A larger buffer is not copied at every step.


def _copy(targets: Sequence[torch.Tensor], sources: Sequence[torch.Tensor]) -> None:
    for target, source in zip(targets, sources):
        if target.shape == source.shape:
            overwrite(target, source)


class _Store:
    """The buffers of one module."""

    def __init__(self, module: nn.Module, names: list[str], variables: set[int],
                 around: set[int]) -> None:
        self.module = module
        self.names = names
        self.variables = variables
        self.around = around  # Of the module that it follows, if it may learn by itself.
        self.at_step: list[torch.Tensor] = []
        self.settled: list[torch.Tensor] | None = None  # As its latest update left them.
        self.put_aside: list[torch.Tensor] | None = None

    def buffers(self) -> list[torch.Tensor]:
        return [getattr(self.module, name) for name in self.names]

    def loaded(self, *_: object) -> None:
        _copy(self.at_step, self.buffers())

    def latest(self) -> list[torch.Tensor]:
        """One pass may serve two updates, as a generator's does: then what was put aside counts."""
        buffers = self.buffers()
        if self.put_aside is None:
            return [buffer.clone() for buffer in buffers]
        ran = torch.stack([(buffer != kept.to(buffer)).any() for buffer, kept
                           in zip(buffers, self.settled or self.at_step)]).any()
        return [torch.where(ran, buffer, aside) for buffer, aside in zip(buffers, self.put_aside)]


class Statistics:
    def __init__(self, tree: Tree, objectives: int) -> None:
        self.is_noted = False  # Whether the copies are those from before this step.
        self._is_only = objectives == 1
        self._stores: list[_Store] = []
        self._strict: list[_Store] = []
        self._held: list[_Store] = []
        self._updates: list[Collection[int]] = []
        self._layout: list[tuple[torch.Size, torch.dtype]] = []
        self._by_type: list[tuple[list[int], list[torch.Tensor]]] = []
        self._hooks: list[Any] = []
        for name, module in tree.distinct().items():
            if names := [each for each in tree.stored_buffers(module)
                         if _is_small(getattr(module, each))]:
                self._stores.append(_Store(module, names, tree.followed_by(name),
                                           tree.around(name) if could_learn(module) else set()))

    def set_modes(self, held: set[int], commanded: set[int], strict: set[int]) -> None:
        """Those with a `strict` variable move only in a pass that updates them. What the script has
        frozen alone, within a module that trains, is left to its hooks: it may learn by itself."""
        self._held = [each for each in self._stores if each.variables and each.variables <= held
                      and not is_norm(each.module)
                      and (each.around <= held or not each.variables.isdisjoint(commanded))]
        self._strict = [each for each in self._stores if not each.variables.isdisjoint(strict)]

    def note(self) -> None:
        """At a step's start, in one kernel for each type."""
        self.is_noted = True
        buffers = [each for store in self._stores for each in store.buffers()]
        if any(each is None for each in buffers):
            self._stores = [store for store in self._stores
                            if not any(each is None for each in store.buffers())]
            self._held, self._strict = ([each for each in some if each in self._stores]
                                        for some in (self._held, self._strict))
            self.note()
        elif (layout := [(each.shape, each.dtype) for each in buffers]) != self._layout:
            self._layout = layout
            self._make_copies()
        else:
            with torch.no_grad():
                for places, copies in self._by_type:
                    private.copy_all(copies, [buffers[place] for place in places])

    def note_held(self) -> None:
        """Again, since the script may have loaded weights after a pass without gradients."""
        for store in self._held if self.is_noted else ():
            store.loaded()

    def note_early(self) -> None:
        """Where a step's start cannot be seen, at the end of the one before."""
        self.note()
        self._hooks = self._hooks or [
            store.module.register_load_state_dict_post_hook(ModuleHook(store.loaded))
            for store in self._stores]

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def update(self, variables: Collection[int]) -> None:
        """Keeps the moves of the modules that this update trains, and takes back the others."""
        self._updates.append(variables)
        for store in self._strict if self.is_noted and not self._is_only else ():
            if store.variables.isdisjoint(variables):
                store.put_aside = store.latest()
                _copy(store.buffers(), store.settled or store.at_step)
            else:
                store.settled, store.put_aside = store.latest(), None
                _copy(store.buffers(), store.settled)

    def end_step(self, holds_too: bool) -> None:
        """A step without any update, as one that a gradient scaler skips, keeps its moves."""
        updates, self._updates = self._updates, []
        for store in self._strict if updates and self.is_noted else ():
            if not self._is_only or all(map(store.variables.isdisjoint, updates)):
                _copy(store.buffers(), store.settled or store.at_step)
            store.settled = store.put_aside = None
        for store in self._held if holds_too and self.is_noted else ():
            buffers = store.buffers()
            _copy(buffers, [kept if kept.shape != now.shape else kept.where(kept.isfinite(), now)
                            for kept, now in zip(store.at_step, buffers)])
        self.is_noted = False

    def rewind(self) -> None:
        for store in self._stores if self.is_noted else ():
            _copy(store.buffers(), store.at_step)
        self.forget()

    def forget(self) -> None:
        self.is_noted, self._updates = False, []
        for store in self._stores:
            store.settled = store.put_aside = None

    def has_moved(self) -> bool:
        return self.is_noted and not all(
            all(map(torch.equal, each.buffers(), each.at_step)) for each in self._stores)

    def at_last_step(self) -> dict[int, torch.Tensor]:
        """By the id of the buffer."""
        return {id(buffer): kept for store in (self._stores if self.is_noted else ())
                for buffer, kept in zip(store.buffers(), store.at_step)}

    @torch.inference_mode(False)
    def _make_copies(self) -> None:
        by_type = defaultdict(list)
        for store in self._stores:
            store.at_step = [each.detach().clone() for each in store.buffers()]
        copies = [each for store in self._stores for each in store.at_step]
        for place, each in enumerate(copies):
            by_type[each.dtype, each.device].append(place)
        self._by_type = [(places, [copies[place] for place in places])
                         for places in by_type.values()]


def _is_small(buffer: torch.Tensor) -> bool:
    return (type(buffer) is torch.Tensor and is_plain(buffer) and buffer.numel() <= _LARGE
            and buffer.layout is torch.strided and not buffer.is_quantized)
