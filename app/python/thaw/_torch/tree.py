"""A model's modules and parameters under their own names, without wrappers' prefixes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from torch import nn

from thaw._core import Error

if TYPE_CHECKING:
    from thaw._core import Layer, Variable

_WRAPPED = ("_orig_mod", "_checkpoint_wrapped_module")


def _join(*names: str) -> str:
    return ".".join(filter(None, names))


class Tree:
    """`others` may hold parameters that are not the model's, such as a loss's temperature."""

    def __init__(self, model: nn.Module, others: Iterable[nn.Parameter]) -> None:
        self.model = model
        self.modules: dict[str, nn.Module] = {}
        self.parameters: list[nn.Parameter] = []
        self.names: list[str] = []
        self.index: dict[int, int] = {}  # By a parameter's id.
        self.layers: list[Layer] = []
        self._wrappers: list[tuple[str, str]] = []  # Each one's prefix and its content's.
        self.is_compiled = any(hasattr(each, "_orig_mod") or vars(each).get("_compiled_call_impl")
                               for each in model.modules())
        self._visit(model, "", "")
        self.root = self.modules[""]
        self.inside = len(self.parameters)
        for parameter in others:
            if id(parameter) not in self.index:
                self._add_bare(f"outside_model.{len(self.parameters) - self.inside}", parameter)

    def variables(self) -> list[Variable]:
        return [{"name": name, "shape": list(each.shape), "frozen": not each.requires_grad}
                for name, each in zip(self.names, self.parameters)]

    def own_name(self, key: str) -> str:
        """For a key of the model's `state_dict`."""
        for outer, inner in reversed(self._wrappers):
            if key.startswith(inner + "."):
                key = _join(outer, key[len(inner) + 1:])
        return key

    def indices(self, module: nn.Module) -> set[int]:
        return {self.index[id(parameter)] for parameter in module.parameters()}

    def kinship(self, first: int, second: int) -> int:
        """How many modules, the root aside, hold both variables."""
        pairs = zip(self.names[first].split(".")[:-1], self.names[second].split(".")[:-1])
        same = [one == other for one, other in pairs]
        return [*same, False].index(False)

    def _visit(self, module: nn.Module, name: str, key: str) -> None:
        _refuse_unsteerable(module, name)
        children = {part: child for part, child in module._modules.items() if child is not None}
        is_parallel = isinstance(module, nn.parallel.DistributedDataParallel)
        for part in ("module",) if is_parallel else _WRAPPED:
            if part in children:
                self._wrappers.append((key, _join(key, part)))
                self._visit(children[part], name, _join(key, part))
                return
        self.modules[name] = module
        own = {_join(name, part): parameter
               for part, parameter in module._parameters.items() if parameter is not None}
        if name and not children:
            variables = {full: self._add(full, each) for full, each in own.items()}
            kind, shape = type(module).__name__, next((each.shape for each in own.values()), ())
            self.layers.append({
                "name": name, "type": kind, "variables": variables,
                "summary": f"{kind} {'×'.join(map(str, shape))}".strip()})
            return
        for full, parameter in own.items():
            self._add_bare(full, parameter)
        for part, child in children.items():
            self._visit(child, _join(name, part), _join(key, part))

    def _add_bare(self, name: str, parameter: nn.Parameter) -> None:
        self.layers.append({"name": name, "type": "Parameter", "summary": "",
                            "variables": {name: self._add(name, parameter)}})

    def _add(self, name: str, parameter: nn.Parameter) -> int:
        if id(parameter) not in self.index:
            _refuse_unsteerable_parameter(parameter, name)
            self.index[id(parameter)] = len(self.parameters)
            self.parameters.append(parameter)
            self.names.append(name)
        return self.index[id(parameter)]


def _kinds(value: Any) -> set[str]:
    return {kind.__name__ for kind in type(value).__mro__}


def _refuse_unsteerable(module: nn.Module, name: str) -> None:
    kinds, where = _kinds(module), f"attach: {name or 'the model'}"
    if kinds & {"FullyShardedDataParallel", "FSDPModule", "DeepSpeedEngine"}:
        raise Error(f"{where} is sharded (FSDP or DeepSpeed), which fixes what trains when it "
                    "gathers the weights. Use DistributedDataParallel")
    if "DataParallel" in kinds:
        raise Error(f"{where} is a DataParallel, whose replicas are made anew in each pass, out of "
                    "reach of a freeze. Use DistributedDataParallel")
    if "ScriptModule" in kinds and hasattr(module, "running_mean"):
        raise Error(f"{where} is a batch norm in TorchScript, where its statistics cannot be held. "
                    "Attach the model that it was made from")


def _refuse_unsteerable_parameter(parameter: nn.Parameter, name: str) -> None:
    where = f"attach: {name}"
    if nn.parameter.is_lazy(parameter) or parameter.is_meta:
        raise Error(f"{where} has no values yet. Run a lazy model once, or load its weights, first")
    if "DTensor" in _kinds(parameter):
        raise Error(f"{where} is sharded (a DTensor), so no one process can record or save it. "
                    "Use DistributedDataParallel")
    if hasattr(parameter, "_in_backward_optimizers"):
        raise Error(f"{where} is updated during the backward pass, where it cannot be held")
