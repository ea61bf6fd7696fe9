"""What the callbacks for Lightning and Transformers have in common."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from torch import nn

from thaw._core import Error
from thaw._run import Run
from thaw._torch.adapter import TorchAdapter
from thaw._torch.gradients import can_train
from thaw._torch.support import warn


@contextlib.contextmanager
def all_thawed(model: nn.Module) -> Iterator[None]:
    """While a trainer makes its optimizer, so that its own rules put each parameter in a group."""
    frozen = [each for each in model.parameters()
              if not nn.parameter.is_lazy(each) and not each.requires_grad and can_train(each)]
    for parameter in frozen:
        parameter.requires_grad_(True)
    try:
        yield
    finally:
        for parameter in frozen:
            parameter.requires_grad_(False)


def wrap(owner: Any, method: str, around: Callable[..., Any]) -> Callable[[], None]:
    """Has `around` called in the method's place, with the method first. Returns the way back."""
    own = vars(owner).get(method)
    setattr(owner, method, partial(around, getattr(owner, method)))
    return partial(delattr, owner, method) if own is None else partial(setattr, owner, method, own)


class Steering:
    def __init__(self, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None,
                 losses: Sequence[str] = ()) -> None:
        """The arguments are those of `thaw.attach`."""
        self._start = partial(Run, out=out, schedule=schedule, window=window, resume=resume,
                              name=name, losses=losses)
        self._run: Run | None = None
        self._unwrap: Callable[[], None] | None = None

    @property
    def run(self) -> Run:
        """For `run.loss` within a training step, `run.send` and the rest."""
        if self._run is None:
            raise Error("Steer.run: training has not begun")
        return self._run

    @property
    def _is_open(self) -> bool:
        return self._unwrap is not None

    def _open(self, model: nn.Module, optimizer: Any, backward_owner: Any, step: int) -> None:
        """Unless the script calls `run.loss` itself, what the trainer backpropagates is `loss`."""
        self._close()
        adapter = TorchAdapter(model, optimizer)
        self._run = self._start(adapter)

        def backward(original: Callable[..., Any], loss: Any, *more: Any, **named: Any) -> Any:
            if loss.numel() == 1 and not adapter.has_unused_loss():
                loss = adapter.loss({"loss": loss}, is_part=True)
            return original(loss, *more, **named)
        self._unwrap = wrap(backward_owner, "backward", backward)
        if self._run.steps_done not in (0, step) and not isinstance(optimizer, Mapping):
            warn(f"The run goes on from its step {self._run.steps_done}, with that step's weights "
                 f"and optimizer state, but the trainer counts from {step}")

    def _close(self) -> None:
        unwrap, self._unwrap = self._unwrap, None
        if unwrap is not None:
            unwrap()
            self.run.close()

    def _validation(self, metrics: Mapping[str, Any], prefixes: Sequence[str]) -> None:
        values = {}
        for name, value in metrics.items():
            if isinstance(value, (int, float)) or hasattr(value, "numel") and value.numel() == 1:
                prefix = next((each for each in prefixes if name.startswith(each)), "")
                values[name.removeprefix(prefix)] = value
        if values and self.run.steps_done:
            self.run.validation(**values)
