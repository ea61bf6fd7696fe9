"""Makes a Keras model and its optimizers follow a run's plan."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._adapter import Adapter, Step
from thaw._core import Error
from thaw._keras import slots, state
from thaw._keras.flow import Flow, ancestors
from thaw._keras.function import Function
from thaw._keras.hooks import Hooks, current_graph, swapped
from thaw._keras.ledger import Ledger, Page
from thaw._keras.objective import Objective
from thaw._keras.statistics import Statistics
from thaw._keras.tree import Tree
from thaw._run import Run, RunWarning

if TYPE_CHECKING:
    from thaw._core import Outline, Plan, State

# Spares AutoGraph rewriting it, and all that it calls, at the first trace.
setattr(Run.loss, "autograph_info__", None)


@dataclass
class Seen:
    """What the script has done under one plan. A trace shows it once for all of its steps."""

    called: set[int] = field(default_factory=set)  # Objectives.
    offered: set[int] = field(default_factory=set)  # Variables given to an optimizer that may...
    graded: set[int] = field(default_factory=set)  # ...and those that came with a gradient.
    cuts: dict[str, str] = field(default_factory=dict)
    followed: bool = False  # Whether the cuts have been looked for.


class KerasAdapter(Adapter):
    def __init__(self, model: Any, optimizer: Any) -> None:
        if not isinstance(model, keras.Layer):
            raise Error(f"attach: expected a Keras model, found {type(model).__name__}")
        if tf.distribute.has_strategy() or getattr(model, "_distribute_strategy", None):
            raise Error("attach: Thaw cannot steer a Keras model under a tf.distribute strategy, "
                        "whose replicas it does not see")
        if "_get_regularization_losses" in vars(model):
            raise Error(f"attach: another run steers {model.name}. Close it first")
        named = optimizer if isinstance(optimizer, Mapping) else {"total": optimizer}
        if len({id(one) for one in named.values()}) != len(named) or not named:
            raise Error("attach: expected one optimizer of its own for each objective")
        self.name, self.model, self.tree = model.name, model, Tree(model)
        self.ledger = Ledger(len(named), len(self.tree.variables))
        self.objectives = [Objective(number, name, one, self.tree, self.ledger)
                           for number, (name, one) in enumerate(named.items())]
        self.hooks = Hooks()
        self.key: Hashable = None  # All of the plan that a trace depends on.
        self.losses_taken = 0  # How often `loss` has been called.
        self.only_shown: set[str] = set()  # Losses that are not known to be summed by `loss`.
        self._statistics = Statistics(self.tree, self.ledger)
        self._movement = state.Movement(self.tree.variables)
        self._plan: Plan | None = None
        self._resets: list[int] | None = None
        self._seen: dict[Hashable, Seen] = {}
        self._traces: list[Flow] = []
        self._eager: Flow | None = None
        self._explained: tuple[list[int], dict[str, str]] = [], {}
        self._news = False
        self._page: Page | None = None  # `intact` is asked only before `end_step` or `close`.
        self._applying = False  # Only an eager update can be interrupted halfway.
        self._usual_updates = sum(one.batches for one in self.objectives)  # In a step.
        self._iterations: list[int] = []
        self._recent: list[dict[str, Any]] = []  # By call of `loss`, the weights that it used.
        self._claimed: int | None = None  # The objective that was updated after those calls.
        self._own_losses: dict[int, set[str]] = {}  # By objective.

    def outline(self) -> Outline:
        tree = self.tree
        everything = set(range(len(tree.variables)))
        # Of several optimizers, one that was built has its own variables, and any that were frozen.
        spare = {index for index in everything if tree.frozen[index]}.difference(
            *(objective.built_for for objective in self.objectives))
        several = len(self.objectives) > 1
        return {
            "framework": f"Keras {keras.__version__} on TensorFlow {tf.__version__}",
            "variables": [{"name": name, "shape": list(one.shape), "frozen": frozen}
                          for name, one, frozen in zip(tree.names, tree.variables, tree.frozen)],
            "layers": tree.layers,
            "objectives": [{"name": one.name, "optimizer": type(one.inner).__name__,
                            "learning_rate": one.learning_rate,
                            "variables": sorted(spare.union(one.built_for)
                                                if several and one.built_for else everything)}
                           for one in self.objectives],
            "losses": []}

    def obey(self, plan: Plan) -> None:
        if self._plan is None:
            self.hook()
        self._plan = plan
        reset = [index for index, (new, old)
                 in enumerate(zip(plan["resets"], self._resets or plan["resets"])) if new > old]
        self._resets = list(plan["resets"])
        for objective, wanted in zip(self.objectives, plan["objectives"]):
            objective.enabled = wanted["enabled"]
            objective.obey(wanted["updates"], wanted["learning_rate"], plan["rate_scale"])
            if reset:
                objective.forget(reset)
        updated = [any(flags) for flags in zip(*(one.updates for one in self.objectives))]
        self.tree.set_trainable(updated)
        self._statistics.obey(plan["frozen"], updated)
        self.ledger.obey(plan["losses"])
        self.key = (tuple(bytes(one.updates) for one in self.objectives),
                    bytes(self._statistics.modes),
                    frozenset(name for name, (on, _) in plan["losses"].items() if not on))
        self._seen.setdefault(self.key, Seen())
        self._news = True
        self._watch()

    def hook(self) -> None:
        self._iterations = [int(one.inner._iterations) for one in self.objectives]
        self._statistics.hook(self.hooks)
        for objective in self.objectives:
            objective.hook(self.hooks)
            self.hooks.wrap(objective.outer, "apply", partial(self._apply, objective))
            self.hooks.wrap(objective.outer, "apply_gradients", self._apply_pairs)
            if objective.outer is getattr(self.model, "optimizer", None):
                for one in {objective.outer, objective.inner}:
                    self.hooks.wrap(one, "save_own_variables", partial(self._save, objective))
        for node in self.tree.nodes:
            penalised = [variable for index in node.below
                         if (variable := self.tree.variables[index]).regularizer is not None]
            if penalised or node.parent is None:
                # Keras leaves frozen variables out, which would make the curve jump.
                self.hooks.set(node.layer, "_get_regularization_losses",
                               lambda own=penalised: [one.regularizer(one) for one in own])

    def function(self, body: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return Function(self, getattr(body, "python_function", body), options)

    def begin_trace(self) -> None:
        if self._plan is not None and (graph := current_graph()) is not None:
            self.tree.mend()
            self._traces.append(Flow(self.tree, graph))
            self._statistics.begin_trace()

    def end_trace(self) -> None:
        if self._plan is not None and current_graph() is not None:
            self._statistics.end_trace()
            self._follow(self._traces.pop())
            self.tree.mend()

    def _require_trace(self, what: str) -> None:
        graph = current_graph()
        while getattr(graph, "is_control_flow_graph", False):
            graph = graph.outer_graph
        if graph is not (self._traces[-1].graph if self._traces else None):
            raise Error(f"{what} is called in a tf.function, which would keep the frozen set that "
                        f"it traced. Use @run.function in its place, or thaw.keras.Steer with fit")

    def loss(self, values: Mapping[str, Any]) -> Any:
        self._require_trace("run.loss")
        self.losses_taken += 1
        tensors = {}
        for name, value in values.items():
            tensor = tf.convert_to_tensor(value)
            if tensor.shape.rank and any(size != 1 for size in tensor.shape):
                raise Error(f"run.loss: expected one number as {name}, found the shape "
                            f"{tensor.shape}. Take its mean")
            tensors[name] = tensor if tensor.shape.rank == 0 else tf.reshape(tensor, [])
        kind = tf.float64 if tf.float64 in [one.dtype for one in tensors.values()] else tf.float32
        weights = {name: tf.cast(self.ledger.weight(name), kind)
                   for name in tensors if self.ledger.enabled(name)}
        terms = [weight * tf.cast(tensors[name], kind) for name, weight in weights.items()]
        total = sum(terms[1:], terms[0]) if terms else tf.zeros([], kind)
        self.ledger.note_losses(tensors, total)
        if flow := self._traces[-1] if self._traces else self._eager:
            flow.losses.append(total)
        if self._claimed is not None:
            self._recent, self._claimed = [], None
        self._recent.append(weights)
        return total

    def _apply_pairs(self, apply: Callable[..., Any], pairs: Iterable[tuple[Any, Any]]) -> Any:
        """Keras cannot unpack no pairs, which is what a script has with everything frozen."""
        return apply(list(pairs) or [(None, self.tree.variables[0])])

    def _apply(self, objective: Objective, apply: Callable[..., Any], grads: Sequence[Any],
               trainable_variables: Sequence[Any] | None = None) -> None:
        self._require_trace("The optimizer")
        if trainable_variables is None:
            trainable_variables = self._implied(objective, len(grads))
        offered = [(index, gradient) for gradient, variable in zip(grads, trainable_variables)
                   if objective.updates[index := objective.index_of(variable)]]
        gradients = {index: gradient for index, gradient in offered if gradient is not None}
        seen = self._seen[self.key]
        seen.called.add(objective.number)
        seen.offered.update(index for index, _ in offered)
        seen.graded.update(gradients)
        self._news = True
        if len(self.objectives) > 1:
            self._find_own_losses(objective.number, list(gradients.values()))
        self._applying = current_graph() is None
        self.ledger.note_update()
        if gradients:
            objective.prepare(list(gradients))
            apply(list(gradients.values()), [self.tree.variables[index] for index in gradients])
        else:
            objective.idle()
        self._statistics.note_update(gradients)
        self._applying = False

    def _implied(self, objective: Objective, count: int) -> list[Any]:
        variables = [self.tree.variables[index] for index in objective.built_for]
        if len(variables) != count:
            raise Error("optimizer.apply: give it the variables as well as the gradients, because "
                        "those that train change during a run")
        return variables

    def _find_own_losses(self, objective: int, gradients: Sequence[Any]) -> None:
        """A graph shows which losses are an objective's. Else it is those that came just before."""
        own = self._own_losses.setdefault(objective, set())
        if gradients and current_graph() is not None:
            used = ancestors(gradients)
            own.update(name for weights in self._recent for name, weight in weights.items()
                       if tf.is_symbolic_tensor(weight) and weight.op in used)
        elif self._claimed in (None, objective) or len(self._recent) == 1:
            own.update(name for weights in self._recent for name in weights)
        elif self._claimed is not None and current_graph() is None:
            self._own_losses[self._claimed].clear()  # Several losses, then several updates.
        self._claimed = objective

    def stepping(self) -> bool:
        page = self.ledger.read()
        return bool(page.updates or page.losses)

    def intact(self) -> bool:
        page = self._page = self.ledger.read()
        return not self._applying and (not page.updates or self._only_refused(page))

    def completed(self) -> bool:
        page = self.ledger.read()
        return not (self._applying or page.refused) and page.updates == self._usual_updates

    def _only_refused(self, page: Page) -> bool:
        return page.refused and [page.updates] == [one.batches for one in self.objectives]

    def end_step(self) -> Step:
        if current_graph() is not None:
            raise Error("run.step() is called in a compiled function. Call it after that")
        self._statistics.settle()
        self._recent.clear()
        page, self._page = self._page or self.ledger.read(), None
        if page.refused:
            self._refuse(page)
        self.ledger.clear()
        self._usual_updates = page.updates or self._usual_updates
        if self.tree.mend():
            warnings.warn("The script has set `trainable`, which a run takes back. Use "
                          "run.send('freeze = [...]') or 'unfreeze' instead", RunWarning)
        if self._iterations:
            self._require_hooks(page)
        values = []
        for objective in self.objectives:
            own = self._own_losses.get(objective.number, ())
            losses = {name: value for name, value in page.losses.items()
                      if name in own or (len(self.objectives) == 1 and name not in self.only_shown)}
            values.append(self.ledger.weighted_sum(losses)
                          if losses and objective.enabled else math.nan)
        return Step(page.losses, values, page.norms, self._explain(), self._movement.after_step())

    def _require_hooks(self, page: Page) -> None:
        if page.updates:
            self._iterations = []
        elif self._iterations != [int(one.inner._iterations) for one in self.objectives]:
            raise Error("The step is a tf.function that was traced before attach, so Thaw cannot "
                        "steer it. Use @run.function in its place")

    def _refuse(self, page: Page) -> None:
        """The update was left out. Unless another came before it, no step has begun."""
        if self._only_refused(page):
            self.objectives[0].inner._iterations.assign_sub(page.updates)
            self.ledger.clear()
        losses = [f"the loss {name} is {value}" for name, value in page.losses.items()
                  if self.ledger.enabled(name) and not math.isfinite(value)]
        gradients = [f"the gradient of {name} is not finite" for norms in page.norms
                     for name, norm in zip(self.tree.names, norms) if not math.isfinite(norm)]
        cause = " and ".join(losses[:1] + gradients[-1:]) or "the sum of the losses is not finite"
        raise Error(f"The update was left out, because {cause}")

    def _ungraded(self) -> list[int]:
        seen = self._seen[self.key]
        idle = [one for one in self.objectives if one.number not in seen.called]
        return [index for index in range(len(self.tree.variables)) if index not in seen.graded
                and (index in seen.offered or any(one.updates[index] for one in self.objectives)
                     and not any(one.updates[index] for one in idle))]

    def _follow(self, flow: Flow) -> None:
        flow.stop()
        if ungraded := self._ungraded():
            self._seen[self.key].cuts.update(flow.cuts(ungraded))
            self._seen[self.key].followed = True

    def _watch(self) -> bool:
        """An eager step leaves no graph to look for cuts in, so the next one is watched."""
        if self._eager is None and not self._seen[self.key].followed and self._ungraded():
            self._eager = Flow(self.tree, None)
        return self._eager is not None

    def _explain(self) -> tuple[list[int], dict[str, str]] | None:
        if self._eager is not None:
            self._follow(self._eager)
            self._eager = None
        elif not self._news:
            return None
        self._news = False
        if self._watch():
            return None
        ungraded = self._ungraded()
        found = ungraded, dict(self._seen[self.key].cuts) if ungraded else {}
        if found == self._explained:
            return None
        self._explained = found
        return found

    def _other_state(self) -> dict[str, Any]:
        known = {id(weight) for weight in self.model.weights}
        seeds = {id(one): one for one in self.model.variables if id(one) not in known}
        found = {f"random/{number}": seed for number, seed in enumerate(seeds.values())}
        found.update({f"exact/{number}": weight
                      for number, weight in enumerate(self.tree.weights().values())
                      if not state.is_exact(weight) and weight.dtype != "string"})
        for objective in self.objectives:
            found.update(objective.state())
        return found

    def notes(self) -> dict[str, Any]:
        return {"resets": self._resets, "weights": list(self.tree.weights()),
                "objectives": {one.name: {"base": one.base, "known": one.known()}
                               for one in self.objectives}}

    def capture(self) -> State:
        return {"weights": {name: state.as_numbers(weight) for name, weight
                            in self.tree.weights().items() if weight.dtype != "string"},
                "others": {name: state.as_bits(one) for name, one in self._other_state().items()},
                "text": json.dumps(self.notes())}

    def restore(self, saved: State) -> None:
        notes = json.loads(saved["text"])
        for objective in self.objectives:
            objective.base = notes["objectives"][objective.name]["base"]
            objective.prepare(notes["objectives"][objective.name]["known"])
            # What a step has left in an optimizer since then must go.
            objective.forget(range(len(self.tree.variables)))
        weights = self.tree.weights()
        if len(notes["weights"]) == len(weights):  # A path begins with models' automatic names.
            weights = dict(zip(notes["weights"], weights.values()))
        others = {name: variable for name, variable in self._other_state().items()
                  if name in saved["others"] or not name.startswith("optimizer/")}
        state.assign({name: one for name, one in weights.items() if state.is_exact(one)} | others,
                     {**saved["weights"], **saved["others"]})
        self._resets = notes["resets"] or [0] * len(self.tree.variables)

    def _save(self, objective: Objective, save: Callable[..., Any], store: Any) -> None:
        with swapped(objective.inner, _variables=self._loadable(objective)):
            save(store)

    def _loadable(self, objective: Objective) -> list[Any]:
        variables = self.tree.trainable_when_loaded()
        objective.prepare([objective.index_of(variable) for variable in variables])
        return slots.as_if_built_for(objective.inner, variables)

    def close(self) -> None:
        if self._eager is not None:
            self._eager.stop()
        self.hooks.remove()
        plan, self._plan, self.key = self._plan, None, None
        if plan is not None:
            self.tree.set_trainable([not frozen for frozen in plan["frozen"]])
            for objective in self.objectives:
                if objective.outer is getattr(self.model, "optimizer", None):
                    vars(objective.inner)["_variables"] = self._loadable(objective)
                objective.close()
