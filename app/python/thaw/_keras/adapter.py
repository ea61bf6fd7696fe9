"""Makes a Keras model and its optimizers follow a run's plan."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._adapter import Adapter, NotFinite, Reach, Step
from thaw._core import Error
from thaw._keras import private, slots, stale, state, trials
from thaw._keras.files import Files
from thaw._keras.flags import Flags
from thaw._keras.flow import Flow
from thaw._keras.function import Function, Trace
from thaw._keras.hooks import Hooks, current_graph, function_graph, swapped
from thaw._keras.ledger import Ledger, Page
from thaw._keras.losses import Losses, as_scalars
from thaw._keras.movement import Movement
from thaw._keras.objective import Objective
from thaw._keras.passes import Passes, Scope
from thaw._keras.tree import Tree
from thaw._run import Run
from thaw._state import State

if TYPE_CHECKING:
    from thaw._core import Outline, Plan

private.spare_autograph(Run.loss)  # And with it all that it calls.


def refuse_strategy(model: Any) -> None:
    if tf.distribute.has_strategy() or getattr(
            model, "distribute_strategy", None) not in (None, tf.distribute.get_strategy()):
        raise Error("attach: Thaw cannot steer a Keras model under a tf.distribute strategy, "
                    "whose replicas it does not see")


def _either(one: Sequence[bool] | None, other: Sequence[bool]) -> Sequence[bool]:
    return other if one is None or one is other else tuple(map(max, one, other))


class KerasAdapter(Adapter):
    def __init__(self, model: Any, optimizer: Any) -> None:
        if not isinstance(model, keras.Layer):
            raise Error(f"attach: expected a Keras model, found {type(model).__name__}")
        refuse_strategy(model)
        named = optimizer if isinstance(optimizer, Mapping) else {"total": optimizer}
        if len({id(one) for one in named.values()}) != len(named) or not named:
            raise Error("attach: expected one optimizer of its own for each objective")
        self.name, self.model, self.tree = model.name, model, Tree(model)
        if any("assign" in vars(one) for one in self.tree.backings):
            raise Error(f"attach: another run steers a part of {model.name}. Close it first")
        self.flags = Flags(self.tree)
        self.flags_at_first, self.wished_at_first = self.flags.own(), self.flags.wished
        self.ledger = Ledger(len(named), len(self.tree.variables))
        self.objectives = [Objective(number, name, one, self.tree, self.ledger)
                           for number, (name, one) in enumerate(named.items())]
        self.losses = Losses(self.ledger, len(named))
        self.passes = Passes(self.tree, self.flags, self._on_pass)
        self.files = Files(self)
        self.movement = Movement(self.tree.variables)
        self.hooks = Hooks()
        self.traces: dict[Hashable, Trace] = {}
        self.plan: Plan | None = None
        self.resets: list[int] | None = None
        self.probing = False
        self._listed = self._list_variables()
        self._stale = stale.StaleTraces(self.tree, self.flags, self.ledger)
        self._key: Hashable = None  # All that a trace depends on.
        self._mastered: Collection[int] = ()
        self._called: list[Trace] = []  # In this step.
        self._compiled = False  # Whether the last step was.
        self._wants_reach = False
        self._told_wished: Sequence[bool] | None = None
        self._page: Page | None = None  # `intact` is asked only before `end_step` or `close`.
        self._applying = False  # Only an eager update can be interrupted halfway.
        self._usual_updates = sum(one.batches for one in self.objectives)  # In a step.
        self._iterations: list[int] = []  # Until an update has been seen.
        self._before_step: list[Callable[[], None]] = []
        self._owes_sequel = False

    def _list_variables(self) -> list[Collection[int]]:
        """Of several optimizers, one that was built has its own variables, and any frozen ones."""
        known = [{*one.slots.known(), *one.slots.beside} for one in self.objectives]
        everything = set(range(len(self.tree.variables)))
        spare = {index for index in everything if self.flags.frozen[index]}.difference(*known)
        return [own | spare if own and len(known) > 1 else everything for own in known]

    def outline(self) -> Outline:
        self.notice()
        variables = [one.copy() for one in self.tree.described]
        for one, frozen in zip(variables, self.flags.frozen):
            one["frozen"] = frozen
        return {
            "framework": f"Keras {keras.__version__} on TensorFlow {tf.__version__}",
            "variables": variables,
            "layers": self.tree.layers,
            "aliases": self.tree.aliases,
            "objectives": [{"name": one.name, "optimizer": type(one.inner).__name__,
                            "learning_rate": one.rate.present() if self.plan else one.rate.at_first,
                            "settings": one.settings(), "variables": sorted(listed)}
                           for one, listed in zip(self.objectives, self._listed)],
            "losses": []}

    def obey(self, plan: Plan) -> None:
        if self.plan is None:
            self.hook()
        self.plan = plan
        reset = [index for index, (new, old)
                 in enumerate(zip(plan["resets"], self.resets or plan["resets"])) if new > old]
        self.resets = list(plan["resets"])
        self.flags.obey(plan, set().union(*self._listed))
        self.ledger.obey(plan["losses"])
        for objective, own, listed in zip(self.objectives, plan["objectives"], self._listed):
            objective.obey(own, plan["rate_scale"])
            objective.slots.set_apart([*reset, *(
                index for index, said in enumerate(plan["commanded"])
                if said or self.ledger.disabled or (index in listed) != own["allowed"][index])])
            if reset:
                objective.slots.forget(reset)
        self.follow()

    def notice(self) -> None:
        """Looks whether the script has set a flag."""
        if self.flags.notice():
            self.follow()

    def follow(self) -> None:
        flags = self.flags
        self._mastered = frozenset(
            index for index, one in enumerate(self.tree.variables)
            if flags.commanded[index] and flags.trains[index]
            and self.tree.backings[index].dtype in (tf.float16, tf.bfloat16)
            and (not self.wished_at_first[index] or slots.has_master(one)))
        # With several optimizers, a command changes which passes move a part's statistics.
        exact = bytes(any(flags.commanded[index] for index in node.owners)
                      for node in self.tree.distinct if node.statistics
                      ) if len(self.objectives) > 1 else b""
        self._key = (bytes(flags.written), *map(bytes, flags.allowed), exact, self._mastered,
                     self.ledger.disabled, self.probing)
        self.passes.follow()
        self._stale.follow(function_graph())

    def own_flags(self) -> Sequence[bool]:
        self.notice()
        return [not wished for wished in self.flags.wished]

    def hook(self) -> None:
        self._iterations = self._counted()
        self.passes.hook(self.hooks)
        self.files.hook(self.hooks)
        for objective in self.objectives:
            self.hooks.wrap(objective.outer, "apply", partial(self._apply, objective))
            self.hooks.wrap(objective.outer, "apply_gradients", self._apply_pairs)
            if objective.inner.use_ema:
                self.hooks.wrap(objective.inner, "finalize_variable_values",
                                partial(self._finalize, objective))

    def _counted(self) -> list[int]:
        return [int(one.inner._iterations) for one in self.objectives]

    def note_loading(self) -> None:
        """The optimizers' state has been set, with the counts of their variables."""
        self._iterations = self._iterations and self._counted()
        self.movement.forget()

    def _before_first_update(self) -> None:
        """The script may have restored a checkpoint of its own since attach."""
        if self._iterations and tf.executing_eagerly() and not self.ledger.read().updates:
            for objective, was, now in zip(self.objectives, self._iterations, self._counted()):
                if was != now:
                    objective.slots.count_as_optimizer()
            self.note_loading()

    def _finalize(self, objective: Objective, finalize: Callable[..., None], given: Any) -> None:
        with self.passes.writing():
            objective.finalize(finalize, given, self.flags.frozen)

    # Compiled steps.

    def function(self, body: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return Function(self, getattr(body, "python_function", body), options)

    def trace_of(self, owner: Hashable, make: Callable[[Trace], Any]) -> Trace:
        """The owner's compiled function for what trains now."""
        self.notice()
        self._before_first_update()
        eager = tf.executing_eagerly()
        trace = self.traces.get(key := (owner, eager, self._key, self.passes.released))
        if self._before_step and eager and (trace is None or trace.wished):
            self.begin_step()
            return self.trace_of(owner, make)
        if trace is None:
            trace = self.traces[key] = Trace(eager)
            self.ledger.unwatched |= function_graph() is not self.passes.scopes[-1].graph
            trace.function = make(trace)
        return trace

    def note_call(self, trace: Trace, cells: Any) -> None:
        self.ledger.take(cells)
        scope = self.passes.scopes[-1]
        if trace.rewritten:
            scope.rewritten.update(trace.rewritten)
        if trace.wished is not None:
            scope.wished = _either(scope.wished, trace.wished)
            if trace not in self._called:
                self._called.append(trace)

    def begin_trace(self) -> None:
        if self.plan is not None and (graph := current_graph()) is not None:
            self.passes.scopes.append(Scope(graph, Flow(self.tree, graph)))

    def end_trace(self, trace: Trace) -> None:
        if self.plan is not None and current_graph() is not None:
            scope = self.passes.scopes.pop()
            trace.flow, trace.wished, trace.rewritten = scope.flow, scope.wished, scope.rewritten

    def before_next_step(self, call: Callable[[], None]) -> bool:
        if self._compiled:
            self._before_step.append(call)
        return self._compiled

    def begin_step(self) -> None:
        while self._before_step:
            self._before_step.pop(0)()

    def _require_trace(self, what: str) -> None:
        if function_graph() is not self.passes.scopes[-1].graph:
            raise Error(f"{what} is called in a tf.function, which would keep the frozen set that "
                        f"it traced. {stale.ADVICE}")

    # Within a step.

    def _on_pass(self) -> None:
        if not private.tape_is_recording():
            return self.notice()
        scope, graph = self.observe(), function_graph()
        self._stale.note_tape(None if graph is scope.graph else graph)

    def observe(self) -> Scope:
        """A script may switch a flag within its step, as for a GAN. It counts if it was ever on."""
        self.notice()
        scope = self.passes.scopes[-1]
        scope.wished = _either(scope.wished, self.flags.wished)
        return scope

    def loss(self, values: Mapping[str, Any]) -> Any:
        return self.weigh(as_scalars(values))[0]

    def weigh(self, tensors: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._require_trace("run.loss")
        if flow := self.observe().flow:
            flow.note_losses(tensors)
        if private.tape_is_recording():
            self._stale.note_tape(None)
        return self.losses.weigh(tensors)

    def _apply_pairs(self, apply: Callable[..., Any], pairs: Iterable[tuple[Any, Any]]) -> Any:
        """Keras cannot unpack no pairs, which is what a script has with everything frozen."""
        return apply(list(pairs) or [(None, self.tree.variables[0])])

    def _apply(self, objective: Objective, apply: Callable[..., Any], grads: Sequence[Any],
               trainable_variables: Sequence[Any] | None = None) -> None:
        self._require_trace("The optimizer")
        self._before_first_update()
        scope, flags = self.observe(), self.flags
        wished, scope.updates = scope.wished or (), True
        if self._stale.ran_eagerly():
            self.abandon_step()
            raise Error(stale.REFUSAL)
        indices = self._implied(objective, len(grads)) if trainable_variables is None else list(
            map(self.tree.index_of, trainable_variables))
        offered = [(index, gradient) for index, gradient in zip(indices, grads)
                   if flags.allowed[objective.number][index]
                   and (flags.commanded[index] or wished[index])]
        graded = {index: gradient for index, gradient in offered if gradient is not None}
        self.losses.claim(objective.number, list(graded.values()))
        self._applying = current_graph() is None
        self.ledger.note_update()
        if graded and self.probing:
            objective.measure(list(graded), list(graded.values()),
                              objective.outer.scale_loss(tf.constant(1.0)))
        elif graded:
            if any(flags.steered):  # It is built as the script would have built it.
                indices = [index for index in (indices if len(self.objectives) > 1 else range(
                    len(wished))) if self.wished_at_first[index]]
            objective.slots.build(indices)
            with self.passes.writing():
                objective.update(apply, offered, self._mastered, self.passes.undo)
        elif objective.slots.apart.any():
            objective.idle()
        self.passes.settle(graded, lambda index: bool(self.ledger.disabled) or (
            len(self.objectives) > 1 and flags.commanded[index]))
        self._applying = False

    def _implied(self, objective: Objective, count: int) -> list[int]:
        """Gradients without variables are for those that the optimizer was built for."""
        known = list(objective.slots.known())
        trained = [index for index, trains in enumerate(self.flags.trains) if trains]
        if len(known) != count or (any(self.flags.steered) and len(trained) == count
                                   and set(trained) != set(known)):
            raise Error("optimizer.apply: give it the variables as well as the gradients, because "
                        "those that train change during a run")
        return known

    # At the end of a step.

    def stepping(self) -> bool:
        page = self.ledger.read()
        return bool(page.updates or page.losses)

    def intact(self) -> bool:
        page = self._page = self.ledger.read()
        return not self._applying and (not page.updates or page.refused and page.updates == 1)

    def completed(self) -> bool:
        page = self.ledger.read()
        return not (self._applying or page.refused) and page.updates == self._usual_updates

    def trace_next_step(self) -> None:
        self._wants_reach, eager = True, self.passes.scopes[0]
        if eager.flow is None and not self._compiled:
            eager.flow = Flow(self.tree, None)

    def end_step(self) -> Step:
        if current_graph() is not None:
            raise Error("run.step() is called in a compiled function. Call it after that")
        page, self._page = self._page or self.ledger.read(), None
        wished, reach = self.passes.scopes[0].wished or self.flags.wished, self._reach()
        rewritten = self.abandon_step()
        if page.refused:
            raise Error(stale.REFUSAL) if page.stale else NotFinite(
                self.ledger.why_refused(page, self.tree.names))
        if page.updates:
            self._usual_updates, self._iterations = page.updates, []
        else:
            self._require_no_other_update(page, rewritten)
        frozen = None if wished is self._told_wished else [not on for on in wished]
        self._told_wished, sequel, self._owes_sequel = wished, self._owes_sequel, False
        return Step(page.losses,
                    self.losses.end_step(page.losses, [one.enabled for one in self.objectives]),
                    page.norms, measure=self.movement.after_step(), frozen=frozen, reach=reach,
                    rates=[one.rate.used(own) if own >= 0 else math.nan
                           for one, own in zip(self.objectives, page.rates)],
                    sequel=json.dumps(page.rates) if sequel else None)

    def abandon_step(self) -> Collection[int]:
        """Forgets what has been seen of it. Returns the variables that the script rewrote."""
        eager = self.passes.scopes[0]
        if eager.flow is not None:
            eager.flow.stop()
        self._compiled, self._called = bool(self._called), []
        eager.flow = eager.wished = None
        self._applying = False
        self.ledger.clear()
        return self.passes.end_step()

    def tell_flags_again(self) -> None:
        self._told_wished = None

    def _reach(self) -> dict[str, Reach] | None:
        if not self._wants_reach:
            return None
        self._wants_reach = False
        flows = [self.passes.scopes[0].flow, *(trace.flow for trace in self._called)]
        return {name: reach for flow in flows if flow for name, reach in flow.reach().items()}

    def _require_no_other_update(self, page: Page, rewritten: Collection[int]) -> None:
        if self._iterations not in ([], self._counted()):
            raise Error(f"An optimizer ran in a tf.function that was traced before attach, which "
                        f"Thaw cannot steer. {stale.ADVICE}")
        if moved := [index for index in rewritten if page.losses and self.flags.trains[index]
                     and any(index in one.slots.known() or not one.outer.built
                             for one in self.objectives)]:
            raise Error(f"{self.tree.names[moved[0]]} was updated by an optimizer that attach was "
                        f"not given, so no command would hold. Give attach every optimizer")

    # State and trials.

    def capture(self) -> State:
        self._owes_sequel = True
        return state.capture(self)

    def restore(self, saved: State, only_weights: bool = False) -> None:
        with self.passes.writing():
            state.restore(self, saved, only_weights)
        self.note_loading()
        for objective, rate in zip(self.objectives, json.loads(saved.sequel or "[]")):
            if rate >= 0 and objective.rate.variable is not None:
                objective.rate.variable.assign(rate)

    def pause(self) -> Hooks:
        """Until these are removed, steps are a trial's, and settle nothing that the run awaits."""
        return swapped(self, _before_step=[], _wants_reach=False, _owes_sequel=False,
                       _compiled=self._compiled, _iterations=[], _usual_updates=self._usual_updates)

    def set_aside(self, variables: Sequence[int]) -> Callable[[], None]:
        return trials.set_aside(self)

    def probe(self, variables: Sequence[int], step: Callable[[], object]) -> Mapping[int, float]:
        return trials.probe(self, variables, step)

    def seed(self, seed: int) -> None:
        trials.seed(self, seed)

    def close(self) -> None:
        self.abandon_step()
        self.hooks.remove()
        if self.plan is not None:
            self.flags.release()
            self.files.close()
            for objective in self.objectives:
                objective.close()
        self.plan, self._key, self.traces = None, None, {}
