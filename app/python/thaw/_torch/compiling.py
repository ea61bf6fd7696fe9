"""Makes `torch.compile` notice a thaw."""

import torch._dynamo

from thaw._torch.support import require


class Compiling:
    """By default Dynamo stops checking a parameter's `requires_grad` once it has seen it, and a
    module's hooks. With the first check on, each set of trained variables compiles once."""

    _SETTINGS = ("skip_tensor_guards_with_matching_dict_tags", "recompile_limit",
                 "accumulated_recompile_limit")
    _users = 0
    _before: dict[str, int] = {}

    def __init__(self) -> None:
        config = torch._dynamo.config
        require(config, "have torch.compile notice a thaw", *self._SETTINGS)
        if Compiling._users == 0:
            Compiling._before = {name: getattr(config, name) for name in self._SETTINGS}
        Compiling._users += 1
        self._plans: set[object] = set()
        config.skip_tensor_guards_with_matching_dict_tags = False
        torch._dynamo.reset()

    def allow(self, plan: object) -> None:
        """Past its limit Dynamo gives up compiling, so each new plan brings its own allowance."""
        if self._plans and plan not in self._plans:
            torch._dynamo.config.recompile_limit += self._before["recompile_limit"]
            torch._dynamo.config.accumulated_recompile_limit += self._before["recompile_limit"]
        self._plans.add(plan)

    def close(self) -> None:
        Compiling._users -= 1
        if Compiling._users == 0:
            for name, value in self._before.items():
                setattr(torch._dynamo.config, name, value)
        torch._dynamo.reset()
