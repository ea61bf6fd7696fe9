"""Finds out why a variable that should train gets no gradient."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from thaw._torch.losses import upstream
from thaw._torch.support import ModuleHook
from thaw._torch.tree import Tree

_PATIENCE = 3  # Steps, so that a layer which some batches pass by is not reported at each of them.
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


class _Trace(TorchFunctionMode):
    """Watches one step, uncompiled. An operation that takes a tensor with a gradient and gives one
    without is a cut, and marks all that is computed from it. The marks on a loss are the answer."""

    def __init__(self, tree: Tree, wanted: set[int]) -> None:
        super().__init__()
        self.wanted = wanted
        self._tree = tree
        self._marks = WeakIdKeyDictionary()
        self._cuts: list[_Cut] = []
        self._at_losses: set[_Cut] = set()
        self._running: list[str] = []
        self._last = ""
        self._exits = contextlib.ExitStack()
        for module, name in {each: name for name, each in reversed(tree.modules.items())}.items():
            if name and not isinstance(module, torch.jit.ScriptModule):
                self._exits.enter_context(
                    module.register_forward_pre_hook(ModuleHook(partial(self._enter, name))))
                self._exits.enter_context(
                    module.register_forward_hook(ModuleHook(self._leave), always_call=True))
        self._exits.enter_context(torch.compiler.set_stance("force_eager"))
        self._exits.enter_context(self)

    def note_loss(self, loss: torch.Tensor) -> None:
        self._at_losses |= self._marks.get(loss, frozenset())

    def finish(self) -> dict[int, dict[str, str]]:
        """A value that leaves PyTorch loses its marks, so any cut within a module comes second."""
        self._exits.close()
        found = {}
        for index in self.wanted:
            cuts = [cut for cut in self._cuts if index in cut.variables]
            cuts = ([cut for cut in cuts if cut in self._at_losses]
                    or [cut for cut in cuts if cut.is_inside and cut.cause == "detach"])
            found[index] = {cut.module: cut.cause for cut in reversed(cuts)}
            if any(cut.cause == "no_grad" for cut in cuts):  # Every later operation is one too.
                found[index] = {cuts[0].module: cuts[0].cause}
        return found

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
        leaves = [each for each in sources if isinstance(each, torch.Tensor)]
        nodes = upstream(each for each in sources if not isinstance(each, torch.Tensor))
        leaves += [node.variable for node in nodes if hasattr(node, "variable")]
        variables = self.wanted.intersection(self._tree.index.get(id(each)) for each in leaves)
        if not variables:
            return set()
        if not torch.is_grad_enabled() and name not in ("argmax", "detach"):
            name = "no_grad"
        name = "comparison" if name in _COMPARISONS else name
        cut = _Cut(module or self._tree.names[min(variables)],
                   name if self._running else f"{name} after it", frozenset(variables),
                   bool(self._running))
        self._cuts.append(cut)
        return {cut}

    def _enter(self, name: str, *_: object) -> None:
        self._running.append(name)

    def _leave(self, *_: object) -> None:
        self._last = self._running.pop()


class Cuts:
    """Tracing is slow, so it is done for the one step after a variable is first found wanting."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._recent: deque[set[int]] = deque(maxlen=_PATIENCE)
        self._causes: dict[int, dict[str, str]] = {}
        self._trace: _Trace | None = None
        self._said: tuple[list[int], dict[str, str]] = [], {}

    def start_afresh(self, forget_causes: bool) -> None:
        self._recent.clear()
        if forget_causes:
            self._causes.clear()

    def note_loss(self, loss: torch.Tensor) -> None:
        if self._trace is not None:
            self._trace.note_loss(loss)

    def end_step(self, missed: set[int] | None, updated: set[int],
                 trace: bool) -> tuple[list[int], dict[str, str]] | None:
        """`missed` is None if no optimizer has stepped. Returns what is new to say."""
        self.stop()
        if missed is None:
            return None
        self._recent.append(missed)
        if not (missed or self._causes or self._said[0]):
            return None
        self._causes = {index: cuts for index, cuts in self._causes.items() if index not in updated}
        ungraded = set.intersection(*self._recent)
        if trace and (unexplained := ungraded - self._causes.keys()):
            self._trace = _Trace(self._tree, unexplained)
            ungraded -= unexplained
        news = sorted(ungraded), {module: cause for index in sorted(ungraded)
                                  for module, cause in self._causes.get(index, {}).items()}
        if news == self._said:
            return None
        self._said = news
        return news

    def stop(self) -> None:
        trace, self._trace = self._trace, None
        if trace is not None:
            self._causes.update(trace.finish())
