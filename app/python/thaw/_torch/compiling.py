"""Makes `torch.compile` notice a thaw."""

from collections.abc import Callable
from typing import Any

import torch

from thaw._torch import private


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`torch.compiler.disable`, without its cost in a script that compiles nothing."""
    disabled = torch.compiler.disable(function)

    def call(*arguments: Any, **named: Any) -> Any:
        if torch.compiler.is_compiling() or private.is_in_compiled_call():
            return disabled(*arguments, **named)
        return function(*arguments, **named)
    return call


class Compiling:
    """By default Dynamo stops checking a parameter's `requires_grad` once it has seen it, and a
    module's hooks. With the first check on, each set of trained variables compiles once."""

    _SETTINGS = ("skip_tensor_guards_with_matching_dict_tags", "recompile_limit",
                 "accumulated_recompile_limit")
    _users = 0
    _before: dict[str, int] = {}

    def __init__(self, in_use: bool) -> None:
        self._in_use = in_use
        config = private.dynamo.config
        private.require(config, "have torch.compile notice a thaw", *self._SETTINGS)
        if Compiling._users == 0:
            Compiling._before = {name: getattr(config, name) for name in self._SETTINGS}
        Compiling._users += 1
        self._plans: set[object] = set()
        config.skip_tensor_guards_with_matching_dict_tags = False
        self.forget()

    def is_in_use(self) -> bool:
        self._in_use = self._in_use or private.has_compiled()
        return self._in_use

    def forget(self) -> None:
        if private.has_compiled():
            private.dynamo.reset()

    def allow(self, plan: object) -> None:
        """Past its limit Dynamo gives up compiling, so each new plan brings its own allowance."""
        if self._plans and plan not in self._plans:
            private.dynamo.config.recompile_limit += self._before["recompile_limit"]
            private.dynamo.config.accumulated_recompile_limit += self._before["recompile_limit"]
        self._plans.add(plan)

    def close(self) -> None:
        Compiling._users -= 1
        if Compiling._users == 0:
            for name, value in self._before.items():
                setattr(private.dynamo.config, name, value)
        self.forget()
