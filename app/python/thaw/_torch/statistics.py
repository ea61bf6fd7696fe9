"""Holds the stored statistics of batch norms, whatever the script does about `train()`."""

from collections.abc import Collection, Sequence

import torch
from torch import nn

from thaw._torch.support import ModuleHook
from thaw._torch.tree import Tree

_BUFFERS = ("running_mean", "running_var", "num_batches_tracked")


def _copy(targets: Sequence[torch.Tensor], sources: Sequence[torch.Tensor]) -> None:
    """Through `data`, since a backward pass that is still to come may have saved the targets."""
    for target, source in zip(targets, sources):
        target.data.copy_(source)


class _Norm:
    """Its hooks set the mode for one call, so the script never finds it changed."""

    def __init__(self, module: nn.Module, variables: set[int], tree: Tree, is_only: bool) -> None:
        self.module = module
        self.variables = variables
        self.frozen = False
        self.moves = True
        self.at_step = [buffer.clone() for buffer in self.buffers()]
        # As its latest update left them.
        self.settled = self.at_step if is_only else [buffer.clone() for buffer in self.at_step]
        self.put_aside: list[torch.Tensor] | None = None
        self._root = tree.root
        # A script that froze it has often put it into eval mode for good.
        self._wakes = not any(tree.parameters[index].requires_grad for index in variables)
        self._training = module.training
        self._tracks = module.track_running_stats
        self.hooks = [module.register_load_state_dict_post_hook(ModuleHook(self._loaded))]

    def needs_hooks(self) -> bool:
        return self._wakes or not self.moves

    def add_hooks(self) -> None:
        self.hooks += [self.module.register_forward_pre_hook(ModuleHook(self._enter)),
                       self.module.register_forward_hook(ModuleHook(self._leave), always_call=True)]

    def buffers(self) -> list[torch.Tensor]:
        return [buffer for name in _BUFFERS if (buffer := self.module._buffers[name]) is not None]

    def _enter(self, module: nn.Module, *_: object) -> None:
        self._training = module.training
        if self.frozen:
            module.training = False
            return
        if self._wakes and self._root.training and torch.is_grad_enabled():
            module.training = True
        if not self.moves and module.training:
            module.track_running_stats = False

    def _leave(self, module: nn.Module, *_: object) -> None:
        if module.training != self._training:
            module.training = self._training
        if not self.moves:
            module.track_running_stats = self._tracks

    def _loaded(self, *_: object) -> None:
        _copy(self.settled, self.buffers())
        _copy(self.at_step, self.buffers())


class Statistics:
    """Which update a forward pass serves is known only afterwards, so moves are taken back."""

    def __init__(self, tree: Tree, objectives: int) -> None:
        self._is_only = objectives == 1
        self._norms: list[_Norm] = []
        self._moving: list[_Norm] = []
        self._updates: list[Collection[int]] = []
        self._hooked = False
        self._is_compiled = tree.is_compiled
        found = {id(module): name for name, module in reversed(tree.modules.items())
                 if getattr(module, "track_running_stats", False)
                 and all(buffer in module._buffers for buffer in _BUFFERS)}
        for name in found.values():
            owner = name  # One without variables follows the module around it.
            while not (variables := tree.indices(tree.modules[owner])) and owner:
                owner = owner.rpartition(".")[0]
            self._norms.append(_Norm(tree.modules[name], variables, tree, self._is_only))

    def obey(self, frozen: Sequence[bool], trained: Sequence[bool]) -> bool:
        """Returns whether hooks have been added, which compiled code does not notice."""
        for norm in self._norms:
            norm.frozen = all(frozen[index] for index in norm.variables)
            norm.moves = any(trained[index] for index in norm.variables)
        self._moving = [norm for norm in self._norms if not norm.frozen]
        # Hooks cost time, so they come when needed, unless that would mean compiling again.
        if self._hooked or not any(self._is_compiled or norm.needs_hooks() for norm in self._norms):
            return False
        self._hooked = True
        for norm in self._norms:
            norm.add_hooks()
        return True

    def update(self, variables: Collection[int]) -> None:
        """Keeps the moves of the norms that this update trains, and takes back the others."""
        self._updates.append(variables)
        for norm in () if self._is_only else self._moving:
            if norm.variables.isdisjoint(variables):
                if norm.moves:
                    norm.put_aside = _latest(norm)
                _copy(norm.buffers(), norm.settled)
            else:
                if norm.put_aside is not None:
                    _copy(norm.buffers(), _latest(norm))
                    norm.put_aside = None
                _copy(norm.settled, norm.buffers())

    def end_step(self) -> None:
        """A step without any update, as one that a gradient scaler skips, keeps its moves."""
        updates, self._updates = self._updates, []
        buffers, at_step = [], []
        for norm in self._moving:
            own, norm.put_aside = norm.buffers(), None
            if updates and (not self._is_only or all(map(norm.variables.isdisjoint, updates))):
                _copy(own, norm.settled)
            elif not self._is_only:
                _copy(norm.settled, own)
            buffers += own
            at_step += norm.at_step
        if buffers:
            torch._foreach_copy_(at_step, buffers)

    def rewind(self) -> None:
        for norm in self._moving:
            _copy(norm.buffers(), norm.at_step)
            _copy(norm.settled, norm.at_step)

    def at_last_step(self) -> dict[int, torch.Tensor]:
        """By the id of the buffer."""
        return {id(buffer): kept for norm in self._moving
                for buffer, kept in zip(norm.buffers(), norm.at_step)}

    def close(self) -> None:
        for norm in self._norms:
            for hook in norm.hooks:
                hook.remove()


def _latest(norm: _Norm) -> list[torch.Tensor]:
    """One pass may serve two updates, as a generator's does: then what was put aside counts."""
    buffers = norm.buffers()
    if norm.put_aside is None:
        return [buffer.clone() for buffer in buffers]
    ran = torch.stack([(buffer != kept.to(buffer)).any()
                       for buffer, kept in zip(buffers, norm.settled)]).any()
    return [torch.where(ran, buffer, aside) for buffer, aside in zip(buffers, norm.put_aside)]
