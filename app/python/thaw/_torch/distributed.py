"""Keeps the processes of DistributedDataParallel or FSDP2 in step, and averaging what trains."""

import contextlib
import pickle
from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from thaw._core import Error
from thaw._torch import private
from thaw._torch.hooks import ModuleHook, instances
from thaw._torch.tensors import is_sharded
from thaw._torch.tree import Tree, kinds


class _Wrapper:
    """Its reducer averages the parameters that required a gradient when it was built."""

    def __init__(self, wrapper: DistributedDataParallel) -> None:
        _refuse_unsteerable(wrapper)
        self.wrapper = wrapper
        self._parameters = list(wrapper.parameters())
        self._at_start = [each.requires_grad for each in self._parameters]
        self._finds_unused = wrapper.find_unused_parameters
        self._built = self._at_start, self._finds_unused

    def rebuild(self, steered: Collection[int], may_go_unused: bool) -> None:
        """`steered` has the ids of the parameters whose flags are not the script's."""
        flags = [each.requires_grad if id(each) in steered else start
                 for each, start in zip(self._parameters, self._at_start)]
        # The script has shown only that its own losses reach what it trained itself.
        find = (self._finds_unused or may_go_unused
                or any(now and not start for now, start in zip(flags, self._at_start)))
        if (flags, find) == self._built or not any(flags):
            return
        self._built = flags, find
        self.wrapper.find_unused_parameters = find
        others = [each for each, flag in zip(self._parameters, flags) if each.requires_grad != flag]
        for parameter in others:
            parameter.requires_grad_(not parameter.requires_grad)
        private.rebuild_reducer(self.wrapper)
        for parameter in others:
            parameter.requires_grad_(not parameter.requires_grad)


def reshard(model: torch.nn.Module) -> list[Any]:
    """After a pass without a backward one, as in validation, FSDP2 leaves gathered copies in the
    place of some parameters, which would miss a change. Returns the sharded modules."""
    sharded = [each for each in model.modules() if "FSDPModule" in kinds(each)]
    for module in sharded:
        module.reshard()
    return sharded


class Ranks:
    """Messages travel in a gloo group of their own, so they never wait for a device."""

    def __init__(self, tree: Tree) -> None:
        self.rank, self.count = 0, 1
        self.has_lost_one = False
        self.shards: list[Any] = []
        self._wrappers: list[_Wrapper] = []
        self._hooks: list[Any] = []
        self._group = None
        if not (dist.is_available() and dist.is_initialized()):
            return
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self.shards = reshard(tree.model)
        self._wrappers = [_Wrapper(each) for each in instances(DistributedDataParallel)
                          if hasattr(each, "module")
                          and any(id(parameter) in tree.index for parameter in each.parameters())]
        if self.count == 1:
            return
        if not self.is_wrapped:
            raise Error(f"attach: there are {self.count} processes, and neither "
                        "DistributedDataParallel nor fully_shard keeps their models equal. Wrap it "
                        "first")
        try:
            self._group = dist.new_group(backend="gloo", timeout=private.time_out(dist.group.WORLD))
        except RuntimeError as error:
            raise Error(f"attach: rank {self.rank} could not join the gloo group in which commands "
                        "travel. Set GLOO_SOCKET_IFNAME to a network interface by which the "
                        f"machines reach each other: {error}") from error

    @property
    def is_wrapped(self) -> bool:
        return bool(self._wrappers or self.shards)

    def reshard(self) -> None:
        for module in self.shards:
            module.reshard()

    def rebuild(self, steered: Collection[int], may_go_unused: bool) -> None:
        for wrapper in self._wrappers if self._wrappers and dist.is_initialized() else ():
            wrapper.rebuild(steered, may_go_unused)
        for module in self.shards if steered else ():
            private.refresh_types(module)

    def before_each_pass(self, call: Callable[[], None]) -> None:
        @torch.compiler.disable
        def enter(module: torch.nn.Module, *_: object) -> None:
            if isinstance(module, DistributedDataParallel) and private.is_joining(module):
                raise Error("DistributedDataParallel.join lets ranks take different numbers of "
                            "steps, so a command could not reach all of them at the same step")
            if torch.is_grad_enabled():
                call()
        inner = {id(part) for each in self.shards for part in each.modules() if part is not each}
        outermost = [each for each in self.shards if id(each) not in inner]
        self._hooks = [each.register_forward_pre_hook(ModuleHook(enter), prepend=True)
                       for each in [*(each.wrapper for each in self._wrappers), *outermost]
                       if self.count > 1]

    def copies_of(self, tensor: Any) -> float:
        """On how many ranks the same numbers lie."""
        if not is_sharded(tensor):
            return self.count
        axis = [each.is_shard() for each in tensor.placements].index(True)
        return float(self.count / tensor.device_mesh.size(axis))

    def total(self, values: list[float]) -> list[float]:
        if self.count == 1 or not values:
            return values
        sums = torch.tensor(values, dtype=torch.float64, device="cpu")
        with self._exchanging():
            dist.all_reduce(sums, group=self._group)
        return list(sums.tolist())

    def share(self, message: Any) -> Any:
        if self.count == 1:
            return message
        data = bytearray(pickle.dumps(message) if self.rank == 0 and message is not None else b"")
        size = torch.tensor([len(data)], device="cpu")
        with self._exchanging():
            dist.broadcast(size, 0, group=self._group)
            if not size.item():
                return None
            data = data or bytearray(int(size))
            dist.broadcast(torch.frombuffer(data, dtype=torch.uint8), 0, group=self._group)
        return message if self.rank == 0 else pickle.loads(data)

    def gather(self, message: Any) -> list[Any]:
        found = [message] * self.count
        if self.count > 1:
            with self._exchanging():
                dist.all_gather_object(found, message, group=self._group)
        return found

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()
        group, self._group = self._group, None
        if group is not None and dist.is_initialized():
            with contextlib.suppress(ValueError):  # The script has ended it with its own.
                dist.destroy_process_group(group)

    @contextlib.contextmanager
    def _exchanging(self) -> Iterator[None]:
        if not dist.is_initialized():
            raise Error(f"rank {self.rank}: the script has ended its process group. Call "
                        "run.close() before destroy_process_group()")
        try:
            yield
        except RuntimeError as error:
            self.has_lost_one = True
            raise Error(f"rank {self.rank}: another rank has left the run: {error}") from error


def _refuse_unsteerable(wrapper: DistributedDataParallel) -> None:
    reasons = {
        "static_graph=True, which promises that what trains never changes": wrapper.static_graph,
        "mixed_precision, which fixes the parameters that it casts. Use torch.autocast":
            wrapper.mixed_precision is not None,
        "a group of only some of the processes, and Thaw steers all alike":
            wrapper.process_group.size() != dist.get_world_size(),
    }
    for reason in [private.fixed_reducer(wrapper), *filter(reasons.get, reasons)]:
        if reason:
            raise Error(f"attach: DistributedDataParallel has {reason}")
