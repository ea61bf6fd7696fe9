"""A model's modules and parameters under their own names, without wrappers' prefixes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from torch import nn

from thaw._core import Error
from thaw._torch import private
from thaw._torch.tensors import is_plain, is_sharded

if TYPE_CHECKING:
    from thaw._core import Layer


def join(*names: str) -> str:
    return ".".join(filter(None, names))


def kinds(value: Any) -> set[str]:
    return {kind.__name__ for kind in type(value).__mro__}


def children(module: nn.Module) -> dict[str, nn.Module]:
    """Unlike `named_children`, with each name of a module that is used twice."""
    return {name: each for name, each in module.named_modules(remove_duplicate=False)
            if name and "." not in name}


def _content(module: nn.Module) -> str | None:
    """If the module only wraps another, the name of that child."""
    is_parallel = isinstance(module, nn.parallel.DistributedDataParallel)
    inner = dict(module.named_children())
    return next((each for each in (("module",) if is_parallel else private.WRAPPED)
                 if each in inner), None)


def unwrapped(model: nn.Module) -> nn.Module:
    while (part := _content(model)) is not None:
        model = model.get_submodule(part)
    return model


class Tree:
    """`others` may hold parameters that are not the model's, such as a loss's temperature."""

    def __init__(self, model: nn.Module, others: Iterable[nn.Parameter]) -> None:
        self.model = model
        self.modules: dict[str, nn.Module] = {}
        self.parameters: list[nn.Parameter] = []
        self.names: list[str] = []
        self.index: dict[int, int] = {}  # By a parameter's id.
        self.layers: list[Layer] = []
        self.below: dict[str, set[int]] = {}  # The variables in or below each module.
        self.sparse: set[int] = set()  # Those whose gradients are.
        self.untrainable: dict[int, str] = {}  # With the reason.
        self._wrappers: list[tuple[str, str]] = []  # Each one's prefix and its content's.
        self._is_offloaded = any(hasattr(each, "hf_device_map") or "forward" in vars(each)
                                 for each in model.modules())
        self.compiled = [each for each in model.modules() if "OptimizedModule" in kinds(each)]
        self._visit(model, "", "")
        self.root = self.modules[""]
        self._stored = set(map(self.own_name, model.state_dict(keep_vars=True)))
        self._first = {id(module): name for name, module in reversed(self.modules.items())}
        self.inside = len(self.parameters)
        for parameter in others:
            if id(parameter) not in self.index:
                self._add_bare(f"outside_model.{len(self.parameters) - self.inside}", parameter)

    def own_name(self, key: str) -> str:
        """For a key of the model's `state_dict`."""
        for outer, inner in reversed(self._wrappers):
            if key.startswith(inner + "."):
                key = join(outer, key[len(inner) + 1:])
        return key

    def distinct(self) -> dict[str, nn.Module]:
        """Each module once, under its first name."""
        return {name: module for name, module in self.modules.items()
                if self._first[id(module)] == name}

    def stored_buffers(self, module: nn.Module) -> list[str]:
        """Its own that are in the `state_dict`. The others are caches."""
        return [name for name, _ in module.named_buffers(recurse=False)
                if join(self._first.get(id(module), "?"), name) in self._stored]

    def followed_by(self, name: str) -> set[int]:
        """A module without variables is frozen with the module around it."""
        while not self.below[name] and name:
            name = name.rpartition(".")[0]
        return self.below[name]

    def around(self, name: str) -> set[int]:
        """The variables of the nearest module above it that has more."""
        own = self.followed_by(name)
        while name and self.below[name] <= own:
            name = name.rpartition(".")[0]
        return self.below[name]

    def kinship(self, first: int, second: int) -> int:
        """How many modules, the root aside, hold both variables."""
        pairs = zip(self.names[first].split(".")[:-1], self.names[second].split(".")[:-1])
        same = [one == other for one, other in pairs]
        return [*same, False].index(False)

    def _visit(self, module: nn.Module, name: str, key: str) -> None:
        _refuse_unsteerable(module, name)
        inner = children(module)
        if (part := _content(module)) is not None:
            self._wrappers.append((key, join(key, part)))
            self._visit(inner[part], name, join(key, part))
            return
        self.modules[name] = module
        own = {join(name, part): parameter for part, parameter
               in module.named_parameters(recurse=False, remove_duplicate=False)}
        variables = {full: self._add(full, each) for full, each in own.items()}
        self.below[name] = set(variables.values())
        if getattr(module, "sparse", False) is True:
            self.sparse.update(variables.values())
        if name and not inner:
            kind, shape = type(module).__name__, next((each.shape for each in own.values()), ())
            self.layers.append({
                "name": name, "type": kind, "variables": variables,
                "summary": f"{kind} {'×'.join(map(str, shape))}".strip()})
            return
        for full, parameter in own.items():
            self._add_bare(full, parameter)
        for part, child in inner.items():
            self._visit(child, join(name, part), join(key, part))
            self.below[name] |= self.below[join(name, part)]

    def _add_bare(self, name: str, parameter: nn.Parameter) -> None:
        self.layers.append({"name": name, "type": "Parameter", "summary": "",
                            "variables": {name: self._add(name, parameter)}})

    def _add(self, name: str, parameter: nn.Parameter) -> int:
        if id(parameter) not in self.index:
            if nn.parameter.is_lazy(parameter) or parameter.is_meta and not self._is_offloaded:
                raise Error(f"attach: {name} has no values yet. Run a lazy model once, or load its "
                            "weights, first")
            if is_sharded(parameter) and not _is_cut_by_rows(parameter):
                raise Error(f"attach: {name} is sharded as {parameter.placements}. Thaw steers "
                            "only what fully_shard has cut by rows")
            if reason := _why_untrainable(parameter):
                self.untrainable[len(self.parameters)] = reason
            self.index[id(parameter)] = len(self.parameters)
            self.parameters.append(parameter)
            self.names.append(name)
        return self.index[id(parameter)]


def _is_cut_by_rows(parameter: Any) -> bool:
    cuts = [each for each in parameter.placements if not each.is_replicate()]
    return len(cuts) == 1 and bool(cuts[0].is_shard(0))


def _why_untrainable(parameter: nn.Parameter) -> str | None:
    if parameter.is_meta:
        return "is offloaded"
    if parameter.requires_grad:
        return None
    if (not (parameter.is_floating_point() or parameter.is_complex()) or not is_plain(parameter)
            or parameter.element_size() == 1 or hasattr(parameter, "quant_state")):
        return "is quantised"
    return None


def _refuse_unsteerable(module: nn.Module, name: str) -> None:
    found, where = kinds(module), f"attach: {name or 'the model'}"
    if found & {"FullyShardedDataParallel", "DeepSpeedEngine"}:
        raise Error(f"{where} is sharded by DeepSpeed or the older FSDP, which fix what trains "
                    "when they flatten the weights. Use fully_shard or DistributedDataParallel")
    if "DataParallel" in found:
        raise Error(f"{where} is a DataParallel, whose replicas are made anew in each pass, out of "
                    "reach of a freeze. Use DistributedDataParallel")
    if "ScriptModule" in found and hasattr(module, "running_mean"):
        raise Error(f"{where} is a batch norm in TorchScript, where its statistics cannot be held. "
                    "Attach the model that it was made from")
