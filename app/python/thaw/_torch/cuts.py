"""Finds which loss reaches which variable, and what cuts the path to the others."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from thaw._adapter import Cut, Reach
from thaw._torch.hooks import ModuleHook
from thaw._torch.losses import COMPILED, upstream
from thaw._torch.tensors import Devices
from thaw._torch.tree import Tree, unwrapped

NO_GRAD = "no_grad or reentrant checkpointing"

_SHAPE_ONLY = ("_like", "_as", "new_", "size", "grad", "requires_grad_")
_COMPARISONS = {"gt", "ge", "lt", "le", "eq", "ne", "isnan", "isinf", "isfinite"}


@dataclass(frozen=True)
class _Cut:
    module: str
    cause: str
    variables: frozenset[int]
    is_inside: bool  # Of the module, and not after it.


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _behind(tree: Tree, sources: Iterable[Any]) -> tuple[set[int], set[Any]]:
    """The variables and the nodes upstream of these nodes and leaves."""
    sources = list(sources)
    leaves = [each for each in sources if isinstance(each, torch.Tensor)]
    nodes = upstream(each for each in sources if not isinstance(each, torch.Tensor))
    leaves += [node.variable for node in nodes if hasattr(node, "variable")]
    return {tree.index[id(each)] for each in leaves if id(each) in tree.index}, nodes


class _Trace(TorchFunctionMode):
    """Watches what runs, uncompiled. An operation that takes a tensor with a gradient and gives one
    without is a cut, and marks all that is computed from it. The marks on a loss are the answer."""

    def __init__(self, tree: Tree, wanted: set[int]) -> None:
        super().__init__()
        self.cuts: dict[_Cut, None] = {}  # In their order.
        self._wanted = wanted
        self._tree = tree
        self._marks = WeakIdKeyDictionary()
        self._running: list[str] = []
        self._last = ""
        self._exits = contextlib.ExitStack()
        for name, module in tree.distinct().items():
            if name and not isinstance(module, torch.jit.ScriptModule):
                self._exits.enter_context(
                    module.register_forward_pre_hook(ModuleHook(partial(self._enter, name))))
                self._exits.enter_context(
                    module.register_forward_hook(ModuleHook(self._leave), always_call=True))
        self._exits.enter_context(torch.compiler.set_stance("force_eager"))
        self._exits.enter_context(self)

    def marks_on(self, value: Any) -> set[_Cut]:
        return {cut for each in _tensors(value) for cut in self._marks.get(each, ())}

    def finish(self) -> None:
        self._exits.close()

    def __torch_function__(self, function: Callable[..., Any], types: Any,
                           arguments: tuple[Any, ...] = (),
                           named: Mapping[str, Any] | None = None) -> Any:
        inputs = list(_tensors((arguments, named)))
        sources = [each.grad_fn or each for each in inputs if each.requires_grad]
        result = function(*arguments, **(named or {}))
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = getattr(getattr(function, "__self__", None), "__name__", "")
        if name.endswith(_SHAPE_ONLY) or name.startswith(_SHAPE_ONLY):
            inputs, sources = (inputs[:1] if name.endswith("_as") else []), []
        outputs = list(_tensors(arguments[0] if name == "__setitem__" else result))
        marks = frozenset().union(*(self._marks.get(each, ()) for each in inputs))
        for output in outputs:
            own = marks
            if sources and not output.requires_grad:
                own |= self._cut(name.strip("_"), sources)
            if own:
                self._marks[output] = own
        return result

    def _cut(self, name: str, sources: list[Any]) -> set[_Cut]:
        module = self._running[-1] if self._running else self._last
        if not torch.is_grad_enabled() and not self._running:
            return set()  # An optimizer's work, or a metric.
        if not (variables := self._wanted & _behind(self._tree, sources)[0]):
            return set()
        if not torch.is_grad_enabled() and name not in ("argmax", "detach"):
            name = NO_GRAD
        name = "comparison" if name in _COMPARISONS else name
        cut = _Cut(module or self._tree.names[min(variables)],
                   name if self._running else f"{name} after it", frozenset(variables),
                   bool(self._running))
        self.cuts[cut] = None
        return {cut}

    def _enter(self, name: str, *_: object) -> None:
        self._running.append(name)

    def _leave(self, *_: object) -> None:
        self._last = self._running.pop() if self._running else self._last


class Cuts:
    """The autograd graph tells what each loss reaches. Tracing is slow, so it is done only if a
    loss misses something, for the one step after that.

    Compiled code would give other bits if it ran uncompiled. So a compiled module is traced in a
    pass of its own beside the step's, which changes nothing.
    """

    def __init__(self, tree: Tree, devices: Devices, is_alone: bool) -> None:
        self.is_asked = False
        self._tree = tree
        self._devices = devices
        self._is_alone = is_alone
        self._reached: dict[str, set[int]] = {}
        self._marks: dict[str, set[_Cut]] = {}
        self._is_compiled = False
        self._wanted: set[int] | None = None  # In the second step.
        self._trace: _Trace | None = None
        self._cuts: list[_Cut] = []
        self._at_outputs: set[_Cut] = set()
        self._hooks: list[Any] = []

    def note_losses(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items() if self.is_asked and torch.is_grad_enabled() else ():
            variables, nodes = _behind(self._tree, (
                each.grad_fn or each for each in _tensors(value) if each.requires_grad))
            self._reached.setdefault(name, set()).update(variables)
            self._is_compiled |= any(node.name() == COMPILED for node in nodes)
            if self._trace is not None:
                self._marks.setdefault(name, set()).update(self._trace.marks_on(value))

    def end_step(self, trainable: Callable[[], set[int]],
                 graded: set[int] | None) -> dict[str, Reach] | None:
        """`graded` is None if no optimizer has stepped."""
        if not self.is_asked:
            return None
        wanted, reached = self._wanted, self._reached
        marks, cuts, at_outputs = self.stop()
        if not reached:
            return None
        if graded is not None:
            # Reentrant checkpointing and sharding hide variables, and compiled code shows too many.
            hidden = graded.difference(*reached.values())
            reached = {name: (own & graded if self._is_compiled else own) | hidden
                       for name, own in reached.items()}
        missed = {index for index in trainable()
                  if any(index not in own for own in reached.values())}
        if missed and wanted is None and self._start(missed):
            return None
        self.is_asked = False
        starved = missed.difference(*reached.values())
        # A value that leaves PyTorch loses its marks, so a detach within a module comes second.
        marked = at_outputs.union(*marks.values())
        lost = starved.difference(*(cut.variables for cut in marked))
        blamed = at_outputs | {cut for cut in cuts if cut.is_inside and cut.cause == "detach"
                               and not lost.isdisjoint(cut.variables)}
        return {name: Reach(own, _named([cut for cut in cuts if cut in blamed
                                         or cut in marks.get(name, ())], own))
                for name, own in reached.items()}

    def stop(self) -> tuple[dict[str, set[_Cut]], list[_Cut], set[_Cut]]:
        if self._trace is not None:
            self._trace.finish()
            self._cuts += self._trace.cuts
        for hook in self._hooks:
            hook.remove()
        found = self._marks, self._cuts, self._at_outputs
        self._trace = self._wanted = None
        self._reached, self._marks, self._hooks = {}, {}, []
        self._cuts, self._at_outputs = [], set()
        return found

    def _start(self, wanted: set[int]) -> bool:
        if not self._is_compiled:
            self._trace = _Trace(self._tree, wanted)
        elif self._is_alone and self._tree.compiled:
            hook = ModuleHook(torch.compiler.disable(self._beside))
            self._hooks = [each.register_forward_pre_hook(hook, with_kwargs=True)
                           for each in self._tree.compiled]
        else:
            return False
        self._wanted = wanted
        return True

    def _beside(self, compiled: torch.nn.Module, arguments: Any, named: Any) -> None:
        if self._trace is not None or not torch.is_grad_enabled():
            return
        module, random = unwrapped(compiled), self._devices.random_state()
        buffers = {name: each.clone() for name, each in module.named_buffers()}
        arguments = tuple(each.clone() if torch.is_tensor(each) else each for each in arguments)
        trace = self._trace = _Trace(self._tree, self._wanted or set())
        try:
            self._at_outputs |= trace.marks_on(
                torch.func.functional_call(module, buffers, arguments, named))
        finally:
            trace.finish()
            self._trace = None
            self._devices.set_random_state(random)
        self._cuts += trace.cuts


def _named(cuts: list[_Cut], reached: set[int]) -> list[Cut]:
    """Without a gradient every later operation is a cut too, and only the first counts."""
    found: dict[tuple[str, str], set[int]] = {}
    first = next((cut.module for cut in cuts if cut.cause == NO_GRAD), "")
    for cut in cuts:
        if behind := cut.variables - reached:
            is_later = cut.cause == NO_GRAD and cut.module.split(".")[0] == first.split(".")[0]
            found.setdefault((first if is_later else cut.module, cut.cause), set()).update(behind)
    return [Cut(module, cause, variables) for (module, cause), variables in found.items()]
