"""Keeps the processes of DistributedDataParallel in step, and averaging what trains."""

import contextlib
import io
import pickle
from collections.abc import Callable
from typing import Any

import numpy
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from thaw._core import Error
from thaw._torch.support import ModuleHook, instances, require
from thaw._torch.tree import Tree

_PURPOSE = "average the gradients of a thawed layer"


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, memoryview):
            return numpy.asarray(value).__reduce__()
        return NotImplemented


class _Wrapper:
    """Its reducer averages the parameters that required a gradient when it was built."""

    def __init__(self, wrapper: DistributedDataParallel) -> None:
        _refuse_unsteerable(wrapper)
        self.wrapper = wrapper
        self._parameters = list(wrapper._module_parameters)
        self._started_frozen = [each for each in self._parameters if not each.requires_grad]
        self._finds_unused = wrapper.find_unused_parameters
        self._built: object = None

    def rebuild(self, may_go_unused: bool) -> None:
        wrapper = self.wrapper
        flags = [each.requires_grad for each in self._parameters]
        # The script has shown only that its own losses reach what it trained itself.
        find = (self._finds_unused or may_go_unused
                or any(each.requires_grad for each in self._started_frozen))
        if (flags, find) == self._built or not any(flags):
            return
        self._built = flags, find
        wrapper._remove_autograd_hooks()
        wrapper.find_unused_parameters = find
        parameters, sparse = wrapper._build_params_for_reducer()
        names = wrapper._build_debug_param_to_name_mapping(parameters)
        wrapper._ddp_init_helper(parameters, sparse, names, False)
        wrapper._has_rebuilt_buckets = False
        hooks, wrapper._comm_hooks = wrapper._comm_hooks, []
        for hook, state in hooks:
            wrapper.register_comm_hook(state, hook)


class Ranks:
    """Messages travel in a gloo group of their own, so they never wait for a device."""

    def __init__(self, tree: Tree) -> None:
        self.rank, self.count = 0, 1
        self._wrappers: list[_Wrapper] = []
        self._hooks: list[Any] = []
        self._group = None
        if not (dist.is_available() and dist.is_initialized()):
            return
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self._wrappers = [_Wrapper(each) for each in instances(DistributedDataParallel)
                          if hasattr(each, "module")
                          and any(id(parameter) in tree.index for parameter in each.parameters())]
        if self.count > 1:
            if not self._wrappers:
                raise Error(f"attach: there are {self.count} processes, and the model is in no "
                            "DistributedDataParallel that would keep them equal. Wrap it first")
            self._group = dist.new_group(backend="gloo")

    @property
    def is_wrapped(self) -> bool:
        return bool(self._wrappers)

    def rebuild(self, may_go_unused: bool) -> None:
        for wrapper in self._wrappers if self._wrappers and dist.is_initialized() else ():
            wrapper.rebuild(may_go_unused)

    def before_each_pass(self, call: Callable[[], None]) -> None:
        @torch.compiler.disable
        def enter(wrapper: DistributedDataParallel, *_: object) -> None:
            if wrapper._join_config.enable:
                raise Error("DistributedDataParallel.join lets ranks take different numbers of "
                            "steps, so a command could not reach all of them at the same step")
            if torch.is_grad_enabled():
                call()
        self._hooks = [each.wrapper.register_forward_pre_hook(ModuleHook(enter))
                       for each in self._wrappers if self.count > 1]

    def share(self, message: Any) -> Any:
        data = io.BytesIO()
        if self.rank == 0 and message is not None:
            _Pickler(data).dump(message)
        size = torch.tensor([data.tell()], device="cpu")
        self._exchange(dist.broadcast, size, 0)
        if not size.item():
            return None
        if self.rank == 0:
            self._exchange(dist.broadcast, torch.frombuffer(data.getbuffer(), dtype=torch.uint8), 0)
            return message
        received = bytearray(int(size))
        self._exchange(dist.broadcast, torch.frombuffer(received, dtype=torch.uint8), 0)
        return pickle.loads(received)

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()
        group, self._group = self._group, None
        if group is not None and dist.is_initialized():
            with contextlib.suppress(ValueError):  # The script has ended it with its own.
                dist.destroy_process_group(group)

    def _exchange(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments, group=self._group)
        except RuntimeError as error:
            raise Error(f"rank {self.rank}: another rank has left the run: {error}") from error


def _refuse_unsteerable(wrapper: DistributedDataParallel) -> None:
    require(wrapper, _PURPOSE, "_remove_autograd_hooks", "_build_params_for_reducer",
            "_build_debug_param_to_name_mapping", "_ddp_init_helper", "_module_parameters",
            "_delay_all_reduce_params", "_get_ddp_logging_data", "_join_config")
    if wrapper._delay_all_reduce_params:
        raise Error("attach: DistributedDataParallel has delay_all_reduce_named_params, which "
                    "fixes the parameters that it averages")
    require(wrapper, _PURPOSE, "_comm_hooks", "_use_python_reducer")
    hooks = [getattr(hook, "__module__", "") for hook, _ in wrapper._comm_hooks]
    reasons = {
        "static_graph=True, which promises that what trains never changes": wrapper.static_graph,
        "mixed_precision, which fixes the parameters that it casts. Use torch.autocast":
            wrapper.mixed_precision is not None,
        "the Python reducer, which is compiled for one set of parameters":
            wrapper._use_python_reducer,
        "a group of only some of the processes, and Thaw steers all alike":
            wrapper.process_group.size() != dist.get_world_size(),
        "a built-in communication hook, which cannot be set again after a thaw":
            not hooks and bool(wrapper._get_ddp_logging_data().get("comm_hook")),
        "a communication hook that keeps state for each bucket, and buckets change at a thaw":
            any(kind in name for name in hooks
                for kind in ("powerSGD", "optimizer_overlap", "ddp_zero", "post_localSGD")),
    }
    for reason, holds in reasons.items():
        if holds:
            raise Error(f"attach: DistributedDataParallel has {reason}")
